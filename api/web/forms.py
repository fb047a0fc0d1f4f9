"""A posted form, as an action's arguments, and what came of it.

A name that starts with `_` is for the page, not the action. `NAME:lines` is a list with an item a line, `NAME:list`
a list that may be empty, and `NAME:as` a copy of the field that it names. `LIST.0.NAME` is a field of a list's item,
and `MAP[KEY].NAME` of a mapping's entry.
`NAME:items` is a list of objects with a line each as `text`, and `NAME:emptied` the blank fields of those it names.
"""

import re
import secrets
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs, quote

from commands.catalog import CATALOG
from domain.refusals import Refusal, invalid
from projections.abilities.cards import Card
from projections.reader import Reply

Fields = dict[str, list[str]]

MOST_FIELDS = 2500
_ITEM = re.compile(r"(\w+)\.([0-9]{1,4})\.(\w+)")
_ENTRY = re.compile(r"(\w+)\[([\w:]+)\]\.(\w+)")


def new_key() -> str:
    return "web-" + secrets.token_hex(12)


def read_fields(body: bytes | Refusal) -> Fields | Refusal:
    """Bytes that are not UTF-8 become lone surrogates, which the gate refuses by field."""
    if isinstance(body, Refusal):
        return body
    try:
        text = body.decode(errors="surrogateescape")
        given = parse_qs(text, keep_blank_values=True, errors="surrogateescape", max_num_fields=MOST_FIELDS)
    except ValueError:
        return invalid("body", f"has more than {MOST_FIELDS:,} fields")
    # Browsers send every line break as CRLF, whatever was typed.
    return {name: [value.replace("\r\n", "\n") for value in values] for name, values in given.items()}


def first(fields: Fields, name: str) -> str:
    return fields.get(name, [""])[0]


def arguments(fields: Fields) -> dict[str, Any]:
    args: dict[str, Any] = {}
    lists: dict[str, dict[int, dict[str, Any]]] = {}
    maps: dict[str, dict[str, dict[str, Any]]] = {}
    for given, values in fields.items():
        name, _, shape = given.partition(":")
        if entry := _ENTRY.fullmatch(given):
            maps.setdefault(entry[1], {}).setdefault(entry[2], {})[entry[3]] = values[0]
        elif item := _ITEM.fullmatch(name):
            lists.setdefault(item[1], {}).setdefault(int(item[2]), {})[item[3]] = _value(fields, values, shape)
        elif not name.startswith("_"):
            args[name] = _value(fields, values, shape)
    return args | maps | {name: [items[index] for index in sorted(items)] for name, items in lists.items()}


def _value(fields: Fields, values: list[str], shape: str) -> str | list[str] | list[dict[str, str]]:
    match shape:
        case "lines":
            return [line.strip() for line in values[0].split("\n") if line.strip()]
        case "list":
            return [value for value in values if value]
        case "items":
            return [{"text": line.strip()} for line in values[0].split("\n") if line.strip()]
        case "emptied":
            return [name for name in values if not first(fields, name).strip()]
        case "as":
            return first(fields, values[0])[:500]  # or many copies would be a way round the limit on size
    return values[0] if len(values) == 1 else values


@dataclass
class Sent:
    """A form that was posted, for the page that answers it."""

    action: str
    fields: Fields = field(default_factory=dict)
    refusal: Refusal | None = None
    reply: Reply | None = None
    placed: bool = False  # the refusal has been shown beside its form

    def get(self, name: str) -> str:
        return first(self.fields, name)

    def place(self) -> str:
        self.placed = True
        return ""

    @property
    def retry_key(self) -> str:
        """A refusal is remembered under its key, but after an outage only the same key is sure to write once."""
        unsettled = self.refusal is not None and self.refusal.status in (401, 429, 500, 503)
        return (unsettled and self.get("idempotency_key")) or new_key()

    @property
    def typed(self) -> dict[str, str]:
        """The free text, to hand back if its form has gone from the page."""
        known = CATALOG[self.action].schema["properties"] if self.action in CATALOG else {}
        named = {name.partition(":")[0]: values[0] for name, values in self.fields.items() if values[0].strip()}
        return {
            name: text
            for name, text in named.items()
            if name in known and known[name].get("items", known[name]).get("x-text")
        }

    @property
    def secrets(self) -> dict[str, str]:
        """What is shown once: the fields of the reply that a replay would leave out."""
        reply = self.reply
        if reply is None or not (replay := CATALOG[self.action].replay):
            return {}
        kept = replay.keep(reply)
        given = {name: getattr(reply, name) for name in reply.__struct_fields__}
        return {name: value for name, value in given.items() if value and getattr(kept, name, value) is None}

    @property
    def advice(self) -> str | None:
        """Such as how to replace a secret that is not shown again. A card's `next` is for its agent."""
        advice = getattr(self.reply, "next", None)
        return advice if isinstance(advice, str) and not isinstance(self.reply, Card) else None

    @property
    def woken(self) -> bool:
        """Whether the reply names agents that were woken, or could not be. A redirect would lose that."""
        return bool(getattr(self.reply, "woke", None) or getattr(self.reply, "not_woken", None))

    @property
    def next(self) -> str:
        """Where the form asked to go. It may name the reply's `{task}` or another of its ids."""
        return re.sub(
            r"\{(task|project|handle|learning)\}",
            lambda name: quote(str(getattr(self.reply, name[1], ""))),
            self.get("_next"),
        )
