"""Raw arguments, as models, shells and forms really send them, made into an action's input."""

import contextlib
import difflib
import json
import math
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl, urlsplit

import msgspec

from commands.fields import LARGEST_REQUEST
from commands.schemas import Schema
from domain.refusals import Refusal, invalid
from domain.tokens import PREFIX, SECRET

T = TypeVar("T")
Tidy = Callable[[Any, str], Any]  # (value, its field's path)

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_DEEPEST = 32
_QUOTABLE = re.compile(r"[A-Za-z0-9_.:-]{1,40}")
_CREDENTIAL = re.compile(r"(^|[_-])(token|secret|password|passwd|signature|sig|credential|api_?key|auth)$", re.I)
_TYPES = {
    "str": "text",
    "int": "a whole number",
    "bool": "true or false",
    "array": "a list",
    "object": "an object",
}


def too_large() -> Refusal:
    return Refusal(
        "input.too_large",
        f"The request is over {LARGEST_REQUEST // 1024 // 1024} MiB.",
        "Send less: link to long output instead of pasting it.",
    )


def decode(body: bytes) -> Any:
    # Not msgspec, which refuses a lone surrogate without saying which field holds it.
    try:
        return _embedded(json.loads(body), "{") if body.strip() else {}
    except (ValueError, RecursionError) as error:
        where = f" (line {error.lineno}, column {error.colno})" if isinstance(error, json.JSONDecodeError) else ""
        raise invalid("body", f"is not valid JSON in UTF-8{where}", "Send one JSON object of arguments.") from None


def nearest(name: str, known: Iterable[str]) -> str | None:
    matches = difflib.get_close_matches(name[:64].lower(), list(known), n=1, cutoff=0.4)
    return matches[0] if matches else None


def quotable(name: str) -> str:
    """A name that the caller made up, if it is too plain to be prose or a secret."""
    return name if _QUOTABLE.fullmatch(name) else "(unprintable name)"


class Parser(Generic[T]):
    def __init__(self, kind: type[T], schema: Schema) -> None:
        self._kind = kind
        self._tidy = _tidier(schema)

    def __call__(self, raw: Any) -> T:
        try:
            return msgspec.convert(self._tidy(raw, ""), self._kind, strict=False)
        except msgspec.ValidationError as error:
            raise _explain(str(error)) from None


def _explain(message: str) -> Refusal:
    problem, _, path = message.partition(" - at `$.")
    problem = re.sub(r"`(\w+)( \| null)?`", lambda word: _TYPES.get(word[1], word[1]), problem)
    return invalid(path.rstrip("`") or "arguments", f"is not valid: {problem[0].lower()}{problem[1:]}")


def _tidier(schema: Schema) -> Tidy:
    if "enum" in schema:
        return _choice(schema["enum"])
    if schema.get("format") == "date-time":
        return moment
    match schema["type"]:
        case "object" if "properties" in schema:
            return _object(schema)
        case "object":
            return _free
        case "array":
            return _array(schema)
        case "string":
            return _string(schema)
    return _scalar


def _scalar(value: Any, path: str) -> Any:
    if not isinstance(value, str):
        return value
    if _UNSTORABLE.search(value):
        raise _unstorable(path)
    return value.strip()


def _unstorable(path: str) -> Refusal:
    return invalid(path, "holds a NUL character or a lone surrogate")


def _holds_token(path: str) -> Refusal:
    return Refusal(
        "input.secret",
        f"`{path}` holds a Crewlog token, which others would be able to read.",
        "Take the token out and call again. If it has leaked elsewhere, have it revoked.",
        field=path,
    )


def _free(value: Any, path: str) -> dict[str, Any]:
    """An object whose fields are the caller's to choose."""
    if not isinstance(value := _embedded(value, "{"), dict):
        raise invalid(path, "must be a JSON object")
    level: list[Any] = [value]
    for _ in range(_DEEPEST):
        for each in level:
            if isinstance(each, str) and (_UNSTORABLE.search(each) or SECRET.search(each)):
                raise _holds_token(path) if SECRET.search(each) else _unstorable(path)
            if isinstance(each, float) and not math.isfinite(each):
                raise invalid(path, "holds a number that JSON does not have")
        objects = [[*each, *each.values()] for each in level if isinstance(each, dict)]
        level = [inner for each in (*objects, *level) if isinstance(each, list) for inner in each]
    if level:
        raise invalid(path, f"is nested over {_DEEPEST} deep")
    return value


def _embedded(value: Any, opener: str) -> Any:
    """Some clients send arrays and objects as JSON in a string."""
    if isinstance(value, str) and value.lstrip().startswith(opener):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _object(schema: Schema) -> Tidy:
    fields = {name: _tidier(field) for name, field in schema["properties"].items()}
    required = schema.get("required", ())
    texts = {name for name, field in schema["properties"].items() if field.get("x-text")}

    def tidy(value: Any, path: str) -> dict[str, Any]:
        value, prefix, tidied = _embedded(value, "{"), path and path + ".", {}
        if not isinstance(value, dict):
            raise invalid(path or "arguments", "must be a JSON object")
        for name, given in value.items():
            if name not in fields:
                near = nearest(name, fields)
                next = f"Did you mean `{near}`?" if near else f"It takes: {', '.join(fields) or 'nothing'}."
                raise invalid(prefix + quotable(name), "is not an argument of this action", next)
            # Models fill options that they do not use with null, "" or "null".
            blank = given is None or (isinstance(given, str) and (not given or given.isspace()))
            if not blank and (given != "null" or name in required or name in texts):
                tidied[name] = fields[name](given, prefix + name)
        for name in required:
            if name not in tidied:
                raise invalid(prefix + name, "is required", f"Add `{name}` and call again.")
        return tidied

    return tidy


def _array(schema: Schema) -> Tidy:
    items, most = schema["items"], schema.get("maxItems", LARGEST_REQUEST)
    tidy_item, splits = _tidier(items), "enum" in items or "pattern" in items

    def tidy(value: Any, path: str) -> list[Any]:
        value = _embedded(value, "[")
        if not isinstance(value, list):
            value = value.split(",") if splits and isinstance(value, str) else [value]
        if len(value) > most:
            raise invalid(path, f"has {len(value):,} items, and the limit is {most:,}")
        if len(value) < schema.get("minItems", 0):
            raise invalid(path, "needs at least one item")
        return [tidy_item(item, f"{path}[{index}]") for index, item in enumerate(value)]

    return tidy


def _string(schema: Schema) -> Tidy:
    pattern = re.compile(schema["pattern"]) if "pattern" in schema else None
    fold = {"upper": str.upper, "lower": str.lower}.get(schema.get("x-case", ""))
    longest, is_text = schema.get("maxLength", LARGEST_REQUEST), schema.get("x-text")

    def tidy(value: Any, path: str) -> str:
        if type(value) is int:  # an all-digit revision or title, sent as a number
            value = str(value)
        if not isinstance(value, str):
            raise invalid(path, "must be text")
        if len(value) > longest:
            raise invalid(path, f"has {len(value):,} characters, and the limit is {longest:,}")
        if _UNSTORABLE.search(value):
            raise _unstorable(path)
        if PREFIX in value and SECRET.search(value) and not schema.get("x-secret"):
            raise _holds_token(path)
        stripped = value.strip()
        if not stripped:
            raise invalid(path, "is empty")
        if is_text:
            return value
        if pattern and not pattern.match(stripped):
            raise invalid(path, f"must be {schema['x-looks']}")
        if schema.get("x-address") and _has_credential(stripped):
            raise invalid(path, "holds what looks like a credential", "Send the address without it.")
        return fold(stripped) if fold else stripped

    return tidy


def _has_credential(address: str) -> bool:
    parts = urlsplit(address)
    return any(_CREDENTIAL.search(name) for name, _ in parse_qsl(f"{parts.query}&{parts.fragment}"))


def _choice(choices: list[str]) -> Tidy:
    def tidy(value: Any, path: str) -> str:
        if isinstance(value, str) and (choice := value.strip().lower()) in choices:
            return choice
        raise invalid(path, f"must be one of: {', '.join(choices)}")

    return tidy


def moment(value: Any, path: str) -> datetime:
    with contextlib.suppress(ValueError, OverflowError, AttributeError):
        text = value.strip().upper()
        parsed = datetime.fromisoformat(text + "T00:00Z" if len(text) == len("2027-01-31") else text)
        if parsed.tzinfo:
            return parsed.astimezone(UTC)
    raise invalid(path, "must be a date, or a time with its zone, such as 2027-01-31T09:30:00Z")
