"""What `gh issue list --json` prints."""

import re
from typing import Any

from ops.importers.documents import Doc, entries, field, many, no_object, text
from ops.importers.records import Backlog, Reading, Record
from ops.importers.words import STATES, folded, set_state

_ADDRESS = re.compile(r"https?://(?:www\.)?(?:github\.com/)?(.+?)/(?:issues|pull)/(\d+)")
_EDGES = ("blockedBy", "blocking", "subIssues")
_DEFAULT_LIMIT = 30


def read(content: str, reading: Reading) -> Backlog:
    docs = list(entries(content))
    records = [_issue(where, doc) if isinstance(doc, dict) else no_object(where) for where, doc in docs]
    by_id = {record.id: record for record in reversed(records)}
    for record, (_, doc) in zip(records, docs, strict=True):
        _edges_from_the_other_end(record, doc, by_id)
    backlog = Backlog(records, local_ids=any(record.id.startswith("#") for record in records))
    if len(records) == _DEFAULT_LIMIT:
        backlog.notes.append("gh lists 30 open issues unless it is given --state all --limit 10000.")
    return backlog


def _id(issue: Any, beside: str = "") -> str:
    """With its repository, where the file says which that is."""
    if (address := _ADDRESS.match(text(field(issue, "url")))) and not beside.startswith("#"):
        return f"{address[1].lower()}#{address[2]}"
    number = text(issue, "number")
    return number and f"{beside.partition('#')[0]}#{number}"


def _issue(where: str, doc: Doc) -> Record:
    record = Record(where, _id(doc), text(doc.get("title")), text(doc.get("body")))
    set_state(record, text(doc.get("state")), "closed" if doc.get("closed") is True or doc.get("closedAt") else "")
    if record.state == "done":
        record.state = "cancelled" if STATES.get(folded(text(doc.get("stateReason")))) == "cancelled" else "done"
    record.labels = [text(label, "name") for label in many(doc.get("labels"))]
    record.milestone = text(doc.get("milestone"), "title")
    record.parent = _id(doc.get("parent"), record.id)
    record.blocked_by = [_id(other, record.id) for other in many(doc.get("blockedBy"))]
    for each in many(doc.get("comments")):
        record.comment(text(each, "body"), text(field(each, "author"), "login"), text(field(each, "createdAt")))
    for name in _EDGES:
        total, given = text(field(doc.get(name), "totalCount")), len(many(doc.get(name)))
        if total.isdecimal() and int(total[:9]) > given:
            record.left_out.append((name, f"The file lists only {given} of its {total}."))
    return record


def _edges_from_the_other_end(record: Record, doc: Any, by_id: dict[str, Record]) -> None:
    for name in ("blocking", "subIssues"):
        for id in (_id(other, record.id) for other in many(field(doc, name))):
            if id not in by_id:
                record.left_out.append((f"{name} {id}", "It is not in the file."))
            elif name == "blocking":
                by_id[id].blocked_by.append(record.id)
            else:
                by_id[id].parent = by_id[id].parent or record.id
