"""Single values as text that is safe to print."""

import json
import re
import unicodedata
from typing import Any

from ops.client.manifest import Json

# Controls, bidi marks, and invisible characters that can hide words. Joiners stay, since scripts and emoji need them.
HIDDEN = (
    "\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ud800-\udfff\ufeff\ufff9-\ufffb\U000e0000-\U000e007f"
)

_UNPRINTABLE = re.compile(f"[\0-\x1f{HIDDEN}]")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(\.\d+)?(Z|\+00:00)")


def lines_of(text: str) -> list[str]:
    return [_UNPRINTABLE.sub("", line.expandtabs(4)) for line in text.splitlines()]


def one_line(text: object) -> str:
    return " ".join(lines_of(str(text)))


def width_of(text: str) -> int:
    """The columns that it takes on a terminal that joins nothing."""
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in spacing)


def is_said(value: Any) -> bool:
    """Whether it is free text, which is always shown with its mark."""
    return isinstance(value, dict) and value.get("kind") in ("human_text", "agent_text") and "text" in value


def is_empty(value: Any) -> bool:
    return value is None or value in ([], {})


def label(name: str) -> str:
    return one_line(name).replace("_", " ")


def mark(said: Json) -> str:
    facts = [f"{said['kind']} by {cell(said.get('by'))}", cell(said["at"]) if said.get("at") else None]
    facts += ["cut short" if said.get("truncated") else None, "erased" if said.get("erased") else None]
    return f"[{', '.join(filter(None, facts))}]"


def cell(value: Any) -> str:
    """Any value on one line. Free text is quoted and escaped, so that it cannot pass for the next cell or row."""
    if is_said(value):
        quoted = json.dumps("\n".join(lines_of(str(value["text"]))), ensure_ascii=False)
        return f"{value['kind']}({cell(value.get('by'))}) {'erased' if value.get('erased') else quoted}"
    if is_empty(value):
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(_nested, value))
    if isinstance(value, dict):
        return ", ".join(f"{one_line(name)} {_nested(item)}" for name, item in value.items() if not is_empty(item))
    moment = _MOMENT.fullmatch(str(value))
    return f"{moment[1]} {moment[2]}Z" if moment else one_line(value)


def _nested(value: Any) -> str:
    return f"({cell(value)})" if isinstance(value, dict) and not is_said(value) else cell(value)
