"""Any table with a column of titles."""

from ops.importers.dates import set_due
from ops.importers.records import Backlog, Reading, Record
from ops.importers.tables import Row, read_table
from ops.importers.words import criteria_in, listed, set_priority, set_state, whole

_COLUMNS = {
    "id": "id|key|task id|issue id|source id|number",
    "title": "title|summary|name|task name|task|subject",
    "description": "description|body|details|notes",
    "criteria": "criteria|acceptance criteria|acceptance",
    "status": "status|state",
    "priority": "priority",
    "labels": "labels|label|tags",
    "milestone": "milestone",
    "due": "due|due date|deadline",
    "parent": "parent|parent id",
    "blocked by": "blocked by|depends on|dependencies",
    "comments": "comments|comment",
}


def read(content: str, reading: Reading) -> Backlog:
    table = read_table(content, _COLUMNS, "Add such a row, or check --from.")
    records = [_task(row) for row in table.rows]
    set_due([(record, row["due"]) for record, row in zip(records, table.rows, strict=True)], reading)
    return Backlog(records, local_ids=True, notes=table.notes)


def _task(row: Row) -> Record:
    record = row.record()
    record.id, record.parent, record.milestone = _id(record.id), _id(row["parent"]), row["milestone"]
    record.criteria = criteria_in(row.prose("criteria"))
    record.labels = [label for cell in row.all("labels") for label in listed(cell)]
    record.blocked_by = [_id(id) for cell in row.all("blocked by") for id in listed(cell)]
    record.comments = row.all("comments")
    set_state(record, row["status"])
    set_priority(record, row["priority"])
    return record


def _id(text: str) -> str:
    return whole(text.removeprefix("#"))
