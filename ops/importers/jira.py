"""Jira's CSV export, in which a header repeats for each value."""

import re

from ops.importers.dates import set_due
from ops.importers.records import Backlog, Reading, Record
from ops.importers.tables import Row, read_table
from ops.importers.words import STATES, criteria_in, folded, set_priority, set_state, whole

_OTHER_LINKS = [f"{way} issue link ({kind})" for way in ("inward", "outward") for kind in ("relates", "duplicate")]
_COLUMNS = {
    **{name: name for name in ("description", "environment", "status", "status category", "priority", "labels")},
    **{name: name for name in ("resolution", "resolved", "comment", "parent key", *_OTHER_LINKS)},
    "title": "summary",
    "id": "issue key|key",
    "number": "issue id",
    "parent": "parent|parent id",
    "epic": "custom field (epic link)",
    "criteria": "custom field (acceptance criteria)|acceptance criteria",
    "due": "due date",
    "blocked by": "inward issue link (blocks)",
    "blocks": "outward issue link (blocks)",
}


def read(content: str, reading: Reading) -> Backlog:
    table = read_table(content, _COLUMNS, "Export from Jira with your language set to English, or check --from.")
    pairs = [(_issue(row), row) for row in table.rows]
    named = {name: record for record, row in reversed(pairs) for name in (_number(row["number"]), record.id) if name}

    def key(name: str) -> str:
        return found.id if (found := named.get(name) or named.get(_number(name))) else name

    for record, row in pairs:
        record.parent = key(row["parent key"] or row["parent"] or row["epic"])
        record.blocked_by += map(key, row.all("blocked by"))
        for other in row.all("blocks"):
            if other in named:
                named[other].blocked_by.append(record.id)
            else:
                record.left_out.append((f"blocks {other}", "It is not in the file."))
    set_due([(record, row["due"]) for record, row in pairs], reading)
    return Backlog([record for record, _ in pairs], notes=table.notes)


def _number(cell: str) -> str:
    """An issue id has no fraction, so a mark before three digits groups thousands."""
    return whole(re.sub(r"(?<=\d)[\s,.'](?=\d{3}(?![\deE]))", "", cell))


def _issue(row: Row) -> Record:
    record = row.record()
    record.id = record.id or _number(row["number"])
    record.add("Environment", row.prose("environment"))
    record.criteria = criteria_in(row.prose("criteria"))
    record.labels = [label for cell in row.all("labels") for label in cell.split()]
    set_state(record, row["status category"], row["status"], row["resolved"] and "resolved")
    if record.state == "done" and "cancelled" in (STATES.get(folded(row[name])) for name in ("resolution", "status")):
        record.state = "cancelled"
    set_priority(record, row["priority"])
    for cell in row.all("comment"):
        match cell.split(";", 2):
            case [at, author, body] if len(at) < 40 and ":" in at:
                record.comment(body, author, at)
            case _:
                record.comment(cell)
    for kind in _OTHER_LINKS:
        for other in row.all(kind):
            record.unrelated(kind, other)
    return record
