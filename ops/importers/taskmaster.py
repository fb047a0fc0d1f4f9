"""Task Master's `tasks.json`. A task's id here is its tag and its number, such as master#3.2."""

from collections.abc import Iterator
from typing import Any

from ops.importers.documents import Doc, field, many, no_object, text, values
from ops.importers.records import Backlog, Reading, Record, unreadable
from ops.importers.words import criteria_in, set_priority, set_state


def read(content: str, reading: Reading) -> Backlog:
    tags = [tag for _, value in values(content) for tag in _tags(value)]
    if not tags:
        raise unreadable("The file has no list of `tasks`.", "Give .taskmaster/tasks/tasks.json, or check --from.")
    return Backlog([record for tag, tasks in tags for record in _tasks(tag, tasks)], local_ids=True)


def _tags(value: Any) -> list[tuple[str, list[Any]]]:
    tagged = {"master": value} | (value if isinstance(value, dict) else {})
    return [(tag, tasks) for tag, each in tagged.items() if isinstance(tasks := field(each, "tasks"), list)]


def _tasks(tag: str, tasks: list[Any]) -> Iterator[Record]:
    for number, doc in enumerate(tasks, 1):
        where = f"task {number} of {tag}"
        parent = _task(where, doc, tag) if isinstance(doc, dict) else no_object(where)
        yield parent
        subtasks = many(field(doc, "subtasks"))
        siblings = {text(field(each, "id")).rpartition(".")[2] for each in subtasks}
        for index, each in enumerate(subtasks, 1):
            at = f"subtask {index} of {where}"
            yield _subtask(at, each, tag, parent, siblings) if isinstance(each, dict) else no_object(at)


def _task(where: str, doc: Doc, tag: str, priority: int = 2) -> Record:
    id = text(doc.get("id"))
    record = Record(where, id and f"{tag}#{id}", text(doc.get("title")), text(doc.get("description")))
    record.add("Details", text(doc.get("details")))
    record.criteria = [*criteria_in(text(doc.get("acceptanceCriteria"))), *criteria_in(text(doc.get("testStrategy")))]
    record.priority = priority
    record.blocked_by = [f"{tag}#{text(other)}" for other in many(doc.get("dependencies"))]
    set_state(record, text(doc.get("status")))
    set_priority(record, text(doc.get("priority")))
    return record


def _subtask(where: str, doc: Doc, tag: str, parent: Record, siblings: set[str]) -> Record:
    record, own = _task(where, doc, tag, parent.priority), text(doc.get("id")).rpartition(".")[2]
    record.id, record.parent = own and parent.id and f"{parent.id}.{own}", parent.id
    others = map(text, many(doc.get("dependencies")))
    record.blocked_by = [f"{parent.id}.{other}" if other in siblings else f"{tag}#{other}" for other in others]
    return record
