"""What is searched. A row here only points at texts: a trigger reads them, and keeps the index."""

from collections.abc import Iterable, Iterator

from domain.agents import Scope
from domain.events import Change
from domain.lessons.learnings import Learning
from domain.redactions import Redaction
from domain.tasks.events import TaskEdited
from domain.tasks.state import Task, project_of
from domain.text import Text
from domain.threads import CommentCreated, Thread
from projections.tables import Row

# Each kind of document, and the scope that reads it. Whoever has that scope in a project finds all of its kind.
KINDS: dict[str, Scope] = {"task": "tasks:read", "comment": "comments:read", "lesson": "lessons:read"}


class DocumentRow(Row):
    TABLE = "views.documents"
    KEY = ("kind", "id")
    kind: str
    id: str
    project: str
    task: str
    position: int
    title: list[Text]
    body: list[Text]


class ErasureRow(Row):
    TABLE = "views.erasures"
    position: int


class _IndexRow(Row):
    """Only the trigger writes it. It is declared so that a rebuild empties it."""

    TABLE = "views.search"


def document(
    change: Change, kind: str, id: str, task: str, title: Text | None = None, body: Iterable[Text | None] = ()
) -> DocumentRow:
    """It replaces any earlier one of that kind and id. With no text, or only private text, it is withdrawn."""
    return DocumentRow(kind, id, project_of(task), task, change.entry.position, _public([title]), _public(body))


def _public(texts: Iterable[Text | None]) -> list[Text]:
    return [text for text in texts if text and not text.private]


def project_task(change: Change, task: Task) -> Iterator[Row]:
    event = change.entry.event
    reworded = type(event) is TaskEdited and (
        event.title or event.description or event.criteria or "description" in event.cleared
    )
    if change.before is None or reworded:
        yield document(change, "task", task.id, task.id, task.title, (task.description, *task.criteria))


def project_thread(change: Change, thread: Thread) -> Iterator[Row]:
    if isinstance(event := change.entry.event, CommentCreated):
        yield document(change, "comment", str(change.entry.position), thread.id, body=[event.text])


def project_learning(change: Change, learning: Learning) -> Iterator[Row]:
    if learning.copy or (isinstance(change.before, Learning) and change.before.copy):
        shown = learning.copy.parts if learning.copy and learning.current else ()
        yield document(change, "lesson", learning.id, learning.source.task, body=shown)


def project_redaction(change: Change, redaction: Redaction) -> Iterator[Row]:
    yield ErasureRow(int(redaction.id))
