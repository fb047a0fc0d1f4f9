"""beads' `issues.jsonl`."""

from typing import Any

from ops.importers.dates import set_due
from ops.importers.documents import Doc, entries, field, many, no_object, text
from ops.importers.records import Backlog, Reading, Record, quoted
from ops.importers.words import criteria_in, folded, set_priority, set_state

_SECTIONS = {"design": "Design", "notes": "Notes", "close_reason": "Why it was closed", "external_ref": "Reference"}


def read(content: str, reading: Reading) -> Backlog:
    docs = [(where, doc) for where, doc in entries(content) if field(doc, "_schema") is None]
    records = [_issue(where, doc) if isinstance(doc, dict) else no_object(where) for where, doc in docs]
    set_due([(record, text(field(doc, "due_at"))) for record, (_, doc) in zip(records, docs, strict=True)], reading)
    return Backlog(records)


def _issue(where: str, doc: Doc) -> Record:
    record = Record(where, text(doc.get("id")), text(doc.get("title")), text(doc.get("description")))
    if (kind := text(doc.get("_type"))) not in ("", "issue"):
        record.skip = f"It is a {quoted(kind)}, not an issue."
    elif folded(text(doc.get("status"))) == "tombstone":
        record.skip = "It was deleted."
    for name, heading in _SECTIONS.items():
        record.add(heading, text(doc.get(name)))
    record.criteria = criteria_in(text(doc.get("acceptance_criteria")))
    record.labels = [text(label, "name") for label in many(doc.get("labels"))]
    set_state(record, text(doc.get("status")), "closed" if doc.get("closed_at") else "")
    set_priority(record, text(doc.get("priority")))
    for edge in many(doc.get("dependencies")):
        _edge(record, edge)
    for each in many(doc.get("comments")):
        record.comment(text(each, "text"), text(field(each, "author")), text(field(each, "created_at")))
    return record


def _edge(record: Record, edge: Any) -> None:
    other, kind = text(edge, "depends_on_id", "id"), text(field(edge, "type")).lower() or "blocks"
    if folded(kind) in ("blocks", "waitsfor"):
        record.blocked_by.append(other)
    elif folded(kind) != "parentchild":
        record.unrelated(kind, other)
    elif record.parent in ("", other):
        record.parent = other
    else:
        record.left_out.append((f"parent {other}", "A task has one parent."))
