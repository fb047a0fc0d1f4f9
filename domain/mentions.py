"""Finding `@handle` in text, outside code. It runs in the writer, so it is linear in the text's length."""

import re
from collections.abc import Iterator

MOST_MENTIONS = 50

_FENCE = re.compile(r"(?:[ \t>]|(?:[-*+]|[0-9]{1,9}[.)])[ \t])*(`{3,}(?=[^`]*$)|~{3,})")
_TICKS = re.compile(r"`+")
_WORD = "A-Za-z0-9_\u00c0-\u052f"  # not \w, since Chinese and Japanese put no space around a name
_MENTION = re.compile(rf"(?<![{_WORD}@/\\.+=-])@([A-Za-z0-9][A-Za-z0-9._-]{{0,60}})(?![{_WORD}/@.-])")
_BREAK = "\0"  # no caller's text holds one


def mentions(text: str) -> list[str]:
    if "@" not in text:
        return []
    paragraphs = "\n".join(_outside_fences(text)).split(_BREAK)
    names = (name for each in paragraphs for prose in _outside_spans(each) for name in _MENTION.findall(prose))
    return list(dict.fromkeys(name.lower().rstrip(".") for name in names))[:MOST_MENTIONS]


def _outside_fences(text: str) -> Iterator[str]:
    fence = ""
    for line in text.splitlines():
        marker = _FENCE.match(line)
        if not fence:
            fence = marker[1] if marker else ""
            yield _BREAK if marker or not line.strip() else line
        elif marker and marker[1].startswith(fence) and line.strip(" \t>") == marker[1]:
            fence = ""


def _outside_spans(paragraph: str) -> Iterator[str]:
    """A run of backticks opens a span only if a later run of the same length closes it."""
    runs = list(_TICKS.finditer(paragraph))
    last = {len(run[0]): run.start() for run in runs}
    start, opened = 0, 0
    for run in runs:
        length = len(run[0])
        if opened == length:
            start, opened = run.end(), 0
        elif not opened and last[length] > run.start():
            yield paragraph[start : run.start()]
            opened = length
    yield paragraph[start:]
