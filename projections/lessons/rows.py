"""The rows of lessons and playbooks, and what the writer asks of them."""

from collections.abc import Iterator

from domain.events import Change
from domain.lessons.learnings import Learning
from domain.lessons.playbooks import Playbook
from domain.text import Text
from projections.lookups import Lookup, keys
from projections.tables import Row

# A draft's shelf is its keeper's key, which has a slash.
PUBLISHED, IN_FORCE, GONE = "lessons", "playbooks", ""


class LessonRow(Row):
    TABLE = "views.lessons"
    KEY = ("id",)
    id: str
    project: str
    shelf: str
    position: int
    task: str
    current: bool
    written_with: str | None
    texts: tuple[Text, ...]
    doc: Learning | Playbook


def project_learning(change: Change, it: Learning) -> Iterator[Row]:
    shelf = GONE if it.deleted else PUBLISHED if it.copy else it.keeper.key
    texts = it.wording.parts if shelf else ()
    yield LessonRow(
        it.id, it.project, shelf, change.entry.position, it.source.task, it.current, it.written_with, texts, it
    )


def project_playbook(change: Change, it: Playbook) -> Iterator[Row]:
    shelf, adopted = IN_FORCE if it.status == "active" else GONE, it.adopted
    texts = (*adopted.wording.parts, *adopted.steps) if shelf else ()
    yield LessonRow(it.id, it.project, shelf, change.entry.position, adopted.task, True, None, texts, it)


# Asked on every claim, and nearly always answered from memory. Every playbook has a published lesson.
ANY_PUBLISHED: Lookup[bool] = Lookup(
    bool,
    f"""EXISTS (SELECT FROM views.lessons
                WHERE team = %(team)s AND project = arg ->> 0 AND shelf = '{PUBLISHED}' AND current)""",
    kept_until=Learning,
)
FROM_TASK = keys(
    f"""SELECT id FROM views.lessons
        WHERE team = %(team)s AND task = arg ->> 0 AND current AND shelf NOT IN ('{IN_FORCE}', '{GONE}') ORDER BY id"""
)
# The events of a stream whose text is not yet erased.
WITH_TEXT: Lookup[list[int]] = Lookup(
    list[int],
    """ARRAY(SELECT position FROM crewlog.events e WHERE team = %(team)s AND stream = arg ->> 0
               AND EXISTS (SELECT FROM crewlog.texts WHERE team = e.team AND position = e.position OFFSET 0)
             ORDER BY version)""",
)
