"""The planning views' rows, and what the writer asks of them."""

from collections.abc import Iterator
from datetime import date, datetime

from msgspec import Struct

from domain.events import Change
from domain.planning.plans import TaskArchived
from domain.planning.tags import Tag, tags_of
from domain.tasks.events import TaskEdited
from domain.tasks.state import Stage, Task, project_of
from domain.text import Text
from domain.threads import Thread
from projections.lookups import Lookup, keys
from projections.tables import Row
from projections.tasks.rows import CountRow, rank_of


class TagRow(Row):
    TABLE = "views.tags"
    KEY = ("tag",)
    tag: str
    project: str
    kind: str
    name: str
    present: bool
    description: Text | None
    due: date | None


class TaggedRow(Row):
    TABLE = "views.tagged"
    KEY = ("task", "tag")
    task: str
    tag: str
    stage: Stage | None = None
    rank: int | None = None


class TagCountRow(Row):
    TABLE = "views.tag_counts"
    KEY = ("tag", "stage")
    ADDS = ("tasks",)
    tag: str
    stage: Stage
    tasks: int


class RewiredRow(Row):
    TABLE = "views.rewired"
    KEY = ("task",)
    task: str
    position: int


class ArchiveRow(Row):
    TABLE = "views.archive"
    KEY = ("task",)
    task: str
    archived: bool


def project_tag(change: Change, tag: Tag) -> Iterator[Row]:
    project, kind, name = tag.id.split("/", 2)
    yield TagRow(tag.id, project, kind, name, tag.exists, tag.description, tag.due)


def project_task(change: Change, task: Task) -> Iterator[Row]:
    event, position, before = change.entry.event, change.entry.position, change.before
    if type(event) is TaskEdited:
        if event.dependencies is not None:
            yield RewiredRow(task.id, position)
    elif task.since_position != position or not (task.labels or task.milestone):
        return
    if isinstance(before, Task):
        for tag in tags_of(before):
            yield from (TaggedRow(task.id, tag), TagCountRow(tag, before.stage, -1))
    for tag in tags_of(task):
        yield from (TaggedRow(task.id, tag, task.stage, rank_of(task)), TagCountRow(tag, task.stage, 1))


def project_thread(change: Change, thread: Thread) -> Iterator[Row]:
    if type(event := change.entry.event) is TaskArchived:
        yield ArchiveRow(thread.id, event.archived)
        yield CountRow(project_of(thread.id), event.stage, 0, 1 if event.archived else -1)


class Above(Struct, array_like=True, gc=False):
    """A task, and those that cannot finish before it does."""

    task: str
    parent: str | None
    dependents: list[str]


def _above(key: str) -> str:
    return f"""{key}, (SELECT parent FROM views.tasks WHERE team = %(team)s AND key = {key}
                         AND stage NOT IN ('done', 'cancelled')),
               ARRAY(SELECT task FROM views.waits WHERE team = %(team)s AND dependency = {key})"""


# Everything that waits for a task, however indirectly.
ABOVE: Lookup[list[Above]] = Lookup(
    list[Above],
    f"""WITH RECURSIVE up (key, parent, dependents) AS (
            SELECT {_above('(arg ->> 0) COLLATE "C"')}
            UNION
            SELECT {_above("n.next")} FROM up, unnest(up.dependents || up.parent) AS n (next) WHERE n.next IS NOT NULL)
        SELECT json_agg(json_build_array(key, parent, dependents)) FROM up""",
)
# A task, then its parent, and so on.
ANCESTORS = keys(
    """WITH RECURSIVE up (key) AS (
           SELECT (arg ->> 0) COLLATE "C"
           UNION
           SELECT (SELECT parent FROM views.tasks WHERE team = %(team)s AND key = up.key) FROM up)
       SELECT key FROM up WHERE key IS NOT NULL"""
)
OPEN_SUBTASKS = keys(
    """SELECT key FROM (SELECT key, stage FROM views.tasks WHERE team = %(team)s AND parent = arg ->> 0
                        ORDER BY rank LIMIT 6) first WHERE stage NOT IN ('done', 'cancelled')"""
)
# The tasks that had been a task's subtasks by a position.
EVER_UNDER = keys(
    """SELECT DISTINCT task FROM (
           SELECT data ->> 'task' AS task FROM crewlog.events
           WHERE team = %(team)s AND stream = 'thread:' || (arg ->> 0) AND type || '' = 'subtasks.changed'
             AND position + 0 <= (arg ->> 1)::bigint
           ORDER BY version DESC LIMIT 2 * (arg ->> 2)::int) latest"""
)


class Touching(Struct, array_like=True):
    task: str
    holder: str
    until: datetime
    paths: Text


MOST_COMPARED = 100
TOUCHING: Lookup[list[Touching]] = Lookup(
    list[Touching],
    f"""ARRAY(SELECT json_build_array(key, holder, lease_until, paths) FROM views.tasks
              WHERE team = %(team)s AND project = arg ->> 0 AND paths IS NOT NULL
              ORDER BY lease_until DESC LIMIT {MOST_COMPARED})""",
)
