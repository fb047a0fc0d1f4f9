"""Making a record's text fit the server's limits. Whatever is too long moves, and nothing is cut."""

import json
import re
from functools import cache

from ops.client.manifest import actions, largest_request
from ops.client.sheets import pieces
from ops.importers.records import Record, without_tokens

_FIELDS = actions()["task_import"]["schema"]["properties"]["items"]["items"]["properties"]
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")

ROOM = largest_request() - 50_000  # for a request's items
_ROOM_FOR_CRITERIA = ROOM // 4


def most(field: str) -> int:
    """The characters or items that a field takes."""
    return int(_FIELDS[field].get("maxLength") or _FIELDS[field]["maxItems"])


def size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode())


def fit(record: Record) -> None:
    _clean(record)
    _fit_title(record)
    _fit_criteria(record)
    _fit_tags(record)
    longest = most("description")
    if any(len(text) > longest for text in (record.description, *record.comments)):
        record.notes.append(f"Text over {longest:,} characters goes on in a further comment.")
        record.description, *rest = pieces(record.description, longest)
        record.comments = [part for text in (*rest, *record.comments) for part in pieces(text, longest)]
    record.comments = [text for text in record.comments if text.strip()]


def _clean(record: Record) -> None:
    notes: dict[str, None] = {}

    def clean(text: str) -> str:
        if (safe := without_tokens(text)) != text:
            notes["A Crewlog token was taken out of its text. Have it revoked."] = None
        safe, count = _UNSTORABLE.subn("\ufffd", safe)
        if count:
            notes["A NUL character or a lone surrogate was replaced with U+FFFD."] = None
        return safe

    record.title, record.description, record.milestone = map(
        clean, (record.title, record.description, record.milestone)
    )
    for texts in (record.criteria, record.comments, record.labels):
        texts[:] = [clean(text) for text in texts if text.strip()]
    record.notes += notes


def _fit_title(record: Record) -> None:
    if len(record.title) > (longest := most("title")):
        record.notes.append(f"The title is over {longest} characters, so the whole of it is in the description.")
        record.add("Title", record.title)
        record.title = record.title[: longest - 1] + "…"


def _fit_criteria(record: Record) -> None:
    criteria = record.criteria
    if len(criteria) > most("criteria") or sum(map(len, criteria)) > most("description") or _too_heavy(criteria):
        record.notes.append("The criteria are too many or too long, so they are in the description.")
        record.add("Criteria", "\n".join(f"- {text}" for text in criteria))
        record.criteria = ["Everything under Criteria in the description holds."]


def _too_heavy(criteria: list[str]) -> bool:
    return bool(criteria) and size(criteria) > _ROOM_FOR_CRITERIA


def _fit_tags(record: Record) -> None:
    given, labels = [*record.labels, record.milestone], list(dict.fromkeys(filter(None, map(_name, record.labels))))
    record.labels, record.milestone = labels[: most("labels")], _name(record.milestone)
    kept = {*record.labels, record.milestone}
    if misfits := [name for name in given if " ".join(name.split()) not in kept]:
        record.notes.append("A label or milestone was respelled, or is one too many. The description has it as it was.")
        record.add("Labels and milestone", "\n".join(f"- {name}" for name in misfits))


@cache
def _name(text: str) -> str:
    allowed = re.compile(_FIELDS["milestone"]["pattern"]).fullmatch
    name = " ".join("".join(char if allowed(char) else " " for char in text[:1000]).split())
    while name and not allowed(name):
        name = name[:-1].rstrip()
    return name
