"""JSON, in which any value may be missing or of another type than the format says."""

import json
from collections.abc import Iterator
from typing import Any

from ops.importers.records import Record, unreadable
from ops.importers.words import whole

Doc = dict[str, Any]

_DECODER = json.JSONDecoder(parse_float=whole, strict=False)  # the id 1.10 is not 1.1


def values(content: str) -> Iterator[tuple[str, Any]]:
    """Each value in the file and where it starts, whether there is one in all or one a line."""
    at, line, counted = 0, 1, 0
    while True:
        while at < len(content) and content[at] in " \t\n\ufeff":
            at += 1
        if at == len(content):
            return
        line, counted = line + content.count("\n", counted, at), at
        try:
            value, at = _DECODER.raw_decode(content, at)
        except (ValueError, RecursionError) as error:
            problem = f"{error.msg} (line {error.lineno})" if isinstance(error, json.JSONDecodeError) else "too large"
            reason = f"What starts on line {line} is not valid JSON: {problem}."
            raise unreadable(reason, "Check --from. If the file was cut short or edited, export it again.") from None
        yield f"line {line}", value


def entries(content: str) -> Iterator[tuple[str, Any]]:
    """Those of an array, or of JSON Lines."""
    count = 0
    for where, value in values(content):
        if isinstance(value, list):
            yield from ((f"item {number}", each) for number, each in enumerate(value, count + 1))
            count += len(value)
        else:
            yield where, value


def no_object(where: str) -> Record:
    return Record(where, skip="It is not a JSON object.")


def text(value: Any, *names: str) -> str:
    """A value as text. For an object, the first of these fields that it has."""
    if isinstance(value, dict) and names:
        return next(filter(None, (text(value.get(name)) for name in names)), "")
    if isinstance(value, list):
        return "\n".join(map(text, value))
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value).strip()


def many(value: Any) -> list[Any]:
    if isinstance(value, dict) and "nodes" in value:
        value = value["nodes"]
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None
