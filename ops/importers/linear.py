"""Linear's CSV export."""

from ops.importers.dates import set_due
from ops.importers.records import Backlog, Reading, Record
from ops.importers.tables import Row, read_table
from ops.importers.words import listed, set_priority, set_state

_COLUMNS = {
    **{name: name for name in ("id", "title", "description", "status", "priority", "labels")},
    **{name: name for name in ("completed", "archived", "blocked by", "related to", "duplicate of")},
    "canceled": "canceled|cancelled",
    "due": "due date",
    "parent": "parent issue",
    "milestone": "project milestone",
}


def read(content: str, reading: Reading) -> Backlog:
    table = read_table(content, _COLUMNS, "Give Linear's CSV export, or check --from.")
    records = [_issue(row) for row in table.rows]
    set_due([(record, row["due"]) for record, row in zip(records, table.rows, strict=True)], reading)
    return Backlog(records, notes=table.notes)


def _issue(row: Row) -> Record:
    record = row.record()
    if row["archived"]:
        record.skip = "It is archived."
    # Teams name their own statuses, so the dates come first.
    set_state(record, row["canceled"] and "canceled", row["completed"] and "completed", row["status"])
    set_priority(record, row["priority"])
    record.labels, record.milestone, record.parent = listed(row["labels"]), row["milestone"], row["parent"]
    record.blocked_by = [id for part in listed(row["blocked by"]) for id in part.split()]
    for kind in ("related to", "duplicate of"):
        for other in listed(row[kind]):
            record.unrelated(kind, other)
    return record
