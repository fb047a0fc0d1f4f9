"""Reading the files that users hand to a command."""

import contextlib
import json
import sys
from pathlib import Path
from typing import Any

from ops.client.failure import Failure, failure
from ops.client.manifest import largest_request


def too_large(what: str) -> Failure:
    reason = f"{what} is over {largest_request() // 1024 // 1024} MiB."
    return failure("input.too_large", reason, "Send less: link to long output instead of pasting it.")


def read_text(path: str) -> str:
    """`-` is standard input."""
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
            data: bytes = file.read(largest_request() + 1)
        if len(data) > largest_request():
            raise too_large(_named(path))
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise _unreadable(path, f"cannot be read: {error.strerror}", "Check the path.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise _unreadable(path, "is not UTF-8 text", "Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: str) -> Any:
    return parse_json(read_text(path), _named(path))


def parse_json(text: str, source: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_once_each)
    except (ValueError, RecursionError) as error:
        problem = error if text.strip() else "it is empty"
        raise failure("client.input", f"{source} is not valid JSON: {problem}.", "Correct it.") from None


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"{name[:40]!r} is given twice")
        found[name] = value
    return found


def _named(path: str) -> str:
    return "Standard input" if path == "-" else path


def _unreadable(path: str, problem: str, next: str) -> Failure:
    return failure("client.input", f"{_named(path)} {problem}.", next)
