"""The task views' rows, and what the writer asks of them."""

from collections.abc import Iterator
from datetime import datetime

from domain.events import Change
from domain.tasks.events import TaskCreated
from domain.tasks.state import Stage, Task
from domain.text import Text
from projections.lookups import Lookup, keys
from projections.tables import Row

_BAND = 10**15  # more positions than any log will hold
_CLOSED = 10 * _BAND
_PRIORITIES = range(5)


class TaskRow(Row):
    TABLE = "views.tasks"
    KEY = ("key",)
    KEEPS = ("waiting",)  # from then on the end_waits trigger keeps it
    key: str
    project: str
    stage: Stage
    rank: int
    waiting: bool
    version: int
    priority: int
    title: Text
    owner: str | None
    holder: str | None
    attempt: int | None
    assignee: str
    lease_until: datetime | None
    since: datetime
    since_position: int
    parent: str | None
    paths: Text | None
    doc: Task


class CountRow(Row):
    TABLE = "views.task_counts"
    KEY = ("project", "stage")
    ADDS = ("tasks", "archived")
    project: str
    stage: Stage
    tasks: int
    archived: int = 0


class WaitRow(Row):
    TABLE = "views.waits"
    task: str
    dependency: str


def urgency(task: Task) -> int:
    """Lowest first: by priority, then oldest."""
    return task.priority * _BAND + task.created_position


def rank_of(task: Task) -> int:
    """Closed tasks come after open ones, the most recently closed first."""
    return _CLOSED - task.since_position if task.closed else urgency(task)


def ranks_by(stage: Stage, position: int) -> list[tuple[int, int]]:
    """The ranges (low, high] of the ranks that a stage had given out by a position."""
    if stage in ("done", "cancelled"):
        return [(_CLOSED - position - 1, _CLOSED)]
    return [(priority * _BAND, priority * _BAND + position) for priority in _PRIORITIES]


def project(change: Change, task: Task) -> Iterator[Row]:
    event, before, hold, key = change.entry.event, change.before, task.hold, task.project
    waiting_on = event.waiting_on if isinstance(event, TaskCreated) else ()
    yield TaskRow(
        task.id,
        key,
        task.stage,
        rank_of(task),
        bool(waiting_on),
        task.version,
        task.priority,
        task.title,
        task.owner,
        hold.by if hold else None,
        task.attempts[-1].number if hold else None,
        task.assignee or "",
        task.lease_until,
        task.since,
        task.since_position,
        task.parent,
        task.paths,
        task,
    )
    for dependency in waiting_on:
        yield WaitRow(task.id, dependency)
    was = before.stage if isinstance(before, Task) else None
    if was != task.stage:
        yield CountRow(key, task.stage, 1)
        if was:
            yield CountRow(key, was, -1)


CANDIDATES = 64
EXAMPLES = 5
_IN_PROJECT = "FROM views.tasks WHERE team = %(team)s AND project = arg ->> 0"

# Tasks are never deleted, so a project's count is also its last number.
TASK_COUNT: Lookup[int] = Lookup(
    int, "SELECT coalesce(sum(tasks), 0) FROM views.task_counts WHERE team = %(team)s AND project = arg ->> 0"
)
EXISTS: Lookup[bool] = Lookup(bool, "EXISTS (SELECT FROM views.tasks WHERE team = %(team)s AND key = arg ->> 0)")
# The second argument is an assignee, or empty for tasks that have none.
CLAIMABLE = keys(
    f"""SELECT key {_IN_PROJECT} AND stage = 'ready' AND NOT waiting AND assignee = arg ->> 1
        ORDER BY rank LIMIT {CANDIDATES}"""
)
WAITING = keys(
    f"SELECT key {_IN_PROJECT} AND stage = 'ready' AND waiting AND NOT archived ORDER BY rank LIMIT {EXAMPLES}"
)
# The leases that end first, of work that anyone may claim once it is stale.
HELD_UNTIL: Lookup[list[tuple[str, datetime]]] = Lookup(
    list[tuple[str, datetime]],
    f"""ARRAY(SELECT json_build_array(key, lease_until) {_IN_PROJECT} AND stage IN ('active', 'blocked')
              AND assignee = '' ORDER BY lease_until LIMIT {EXAMPLES})""",
)
DEPENDENTS = keys(
    f"SELECT task FROM views.waits WHERE team = %(team)s AND dependency = arg ->> 0 ORDER BY task LIMIT {CANDIDATES}"
)
# Open tasks that a person owns, or that they or their agents hold or are assigned.
TASKS_OF_PERSON = keys(
    f"""SELECT key {_IN_PROJECT} AND stage IN ('ready', 'active', 'blocked', 'review')
          AND (arg ->> 1 IN (owner, holder, assignee) OR coalesce(holder, assignee) IN (
               SELECT handle FROM views.agents WHERE team = %(team)s AND owner = arg ->> 1))
        ORDER BY rank"""
)
HELD_BY = keys(
    """SELECT t.key FROM views.projects p JOIN views.tasks t ON t.team = p.team AND t.project = p.key
       WHERE p.team = %(team)s AND stage IN ('active', 'blocked', 'review') AND holder = arg ->> 0
       ORDER BY rank"""
)
