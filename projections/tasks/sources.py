"""Which task each imported source id became."""

from collections.abc import Iterator

from msgspec import Struct

from domain.events import Change
from domain.tasks.events import TaskCreated
from domain.tasks.state import Task
from domain.text import Text
from projections.lookups import Lookup
from projections.tables import Row


class SourceRow(Row):
    TABLE = "views.sources"
    project: str
    source: str
    task: str
    title: Text


def project(change: Change, task: Task) -> Iterator[Row]:
    if change.before is None and isinstance(event := change.entry.event, TaskCreated) and event.source:
        yield SourceRow(task.project, event.source, task.id, event.title)


# What an export calls the task `t` if it was made here. Another server may have the same team and key, but not hash.
OWN_SOURCE = """'crewlog:' || t.key || '@' || (SELECT left(hash, 16) FROM crewlog.events
    WHERE team = %(team)s AND position = (t.doc ->> 'created_position')::bigint)"""


class Known(Struct):
    source: str
    task: str
    state: str
    titles: list[str]  # SHA-256 of its title as imported and as it is now; none if it was made here, or is erased
    comments: int  # that were imported
    comment_count: int  # that its import announced


def _hash(text: str) -> str:
    return f"""(SELECT encode(sha256(convert_to(body, 'UTF8')), 'hex') FROM crewlog.texts x WHERE x.team = %(team)s
                AND x.position = ({text} ->> 'position')::bigint AND x.index = ({text} ->> 'index')::integer)"""


# By project and source.
KNOWN: Lookup[Known | None] = Lookup(
    Known | None,
    f"""SELECT json_build_object(
            'source', arg ->> 1, 'task', t.key, 'state', t.stage,
            'titles', CASE WHEN {_hash("s.title")} IS NULL THEN '{{}}'
                           ELSE array_remove(ARRAY[{_hash("s.title")}, {_hash("t.title")}], NULL) END,
            'comments', coalesce(
                (SELECT (doc ->> 'imported')::integer FROM views.threads WHERE team = %(team)s AND task = t.key), 0),
            'comment_count', coalesce((t.doc ->> 'source_comments')::integer, 0))
        FROM (SELECT) one
        LEFT JOIN LATERAL (SELECT * FROM views.sources
                           WHERE team = %(team)s AND project = arg ->> 0 AND source = arg ->> 1 LIMIT 1) s ON true,
        LATERAL (SELECT * FROM views.tasks WHERE team = %(team)s
                 AND key = coalesce(s.task, split_part(substr(arg ->> 1, length('crewlog:') + 1), '@', 1)) LIMIT 1) t
        WHERE t.project = arg ->> 0 AND (s.task IS NOT NULL OR arg ->> 1 = {OWN_SOURCE})""",
)
