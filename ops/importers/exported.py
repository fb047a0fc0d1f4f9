"""Crewlog's own export, in both forms: writing it, and reading it back."""

import json
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import IO, Any

from ops.client.manifest import Json
from ops.client.sheets import pieces, sheet
from ops.importers.dates import set_due
from ops.importers.documents import Doc, entries, field, many, no_object, text
from ops.importers.formats import MARK
from ops.importers.records import Backlog, Reading, Record, unreadable
from ops.importers.tables import read_table
from ops.importers.words import listed, set_priority, set_state

_LISTS = ("criteria", "labels", "dependencies", "comments")  # in a table, JSON
_FIELDS = (MARK, "source", "title", "state", "priority", "milestone", "due", "parent", "description", *_LISTS)


def write_jsonl(file: IO[bytes], tasks: Iterable[Json]) -> None:
    file.writelines(_json({name: task[name] for name in _FIELDS}).encode() + b"\n" for task in tasks)


def write_csv(file: IO[bytes], tasks: Iterable[Json]) -> None:
    """What is too long for a cell goes on in the next row, which has the same key and no source."""
    write = sheet(file, _FIELDS)
    for task in tasks:
        for row in zip_longest(*(_cells(task[name]) for name in _FIELDS[1:])):
            write((task[MARK], *row))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _cells(value: Any) -> list[Any]:
    value = (_json(value) if value else None) if isinstance(value, list) else value
    return pieces(value) if isinstance(value, str) else [value]


def read(content: str, reading: Reading) -> Backlog:
    notes: list[str] = []
    docs = list(entries(content) if content.lstrip()[0] in "{[" else _rows(content, notes))
    records = [_task(where, doc) if isinstance(doc, dict) else no_object(where) for where, doc in docs]
    if docs and not any(field(doc, MARK) for _, doc in docs):
        raise unreadable("The file was not written by `crewlog export`.", "Say what it is with --from.")
    set_due([(record, text(field(doc, "due"))) for record, (_, doc) in zip(records, docs, strict=True)], reading)
    return Backlog(records, notes=notes)


def _rows(content: str, notes: list[str]) -> Iterator[tuple[str, Doc]]:
    table = read_table(content, {name: name for name in _FIELDS}, "Say what the file is with --from.")
    notes += table.notes
    tasks: list[tuple[str, dict[str, list[str]]]] = []
    for row in table.rows:
        cells = {name: "".join(row.raw(name)[:1]).removeprefix("'") for name in _FIELDS}
        goes_on = tasks and not cells["source"] and not cells["title"] and [cells[MARK]] == tasks[-1][1][MARK]
        if not goes_on:
            tasks.append((row.where, {name: [] for name in (*_FIELDS, "fault")} | {MARK: [cells[MARK]]}))
        for name, cell in (*list(cells.items())[1:], ("fault", row.fault)):
            tasks[-1][1][name].append(cell)
    for where, parts in tasks:
        doc = {name: "".join(each) for name, each in parts.items()}
        yield where, doc | {name: _list(name, doc[name], where) for name in _LISTS}


def _list(name: str, cell: str, where: str) -> Any:
    if not cell.lstrip().startswith("["):  # typed by hand
        return listed(cell) if name in ("labels", "dependencies") else cell
    try:
        return json.loads(cell, strict=False)
    except (ValueError, RecursionError):
        raise unreadable(f"The {name} on {where} are not a JSON list.", "Correct that cell.") from None


def _exact(value: Any) -> str:
    return value if isinstance(value, str) else text(value)


def _task(where: str, doc: Doc) -> Record:
    record = Record(where, text(doc.get(MARK)), _exact(doc.get("title")), _exact(doc.get("description")))
    record.source, record.skip = text(doc.get("source")), text(doc.get("fault"))
    record.parent, record.milestone = text(doc.get("parent")), text(doc.get("milestone"))
    record.criteria, record.labels, record.blocked_by = (list(map(_exact, many(doc.get(name)))) for name in _LISTS[:3])
    set_state(record, text(doc.get("state")))
    set_priority(record, text(doc.get("priority")))
    for each in many(doc.get("comments")):
        body = each.get("text") if isinstance(each, dict) else each
        record.comment(_exact(body), text(field(each, "author")), text(field(each, "at")))
    return record
