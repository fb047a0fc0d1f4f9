"""Which tasks were where at any position, without replaying the log."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec import Struct

from domain.events import Change
from domain.refusals import invalid
from domain.tasks.review import CLOCK_SKEW
from domain.tasks.state import Stage, Task
from projections.audit import last_before
from projections.lookups import Lookup
from projections.reader import Reader
from projections.tables import Row
from projections.tasks.board import Count
from projections.tasks.rows import ranks_by, urgency

BLOCK = 2048  # positions; a past count sums whole blocks, and reads the moves of the last one


class StayRow(Row):
    TABLE = "views.stays"
    until: int
    since: int
    fork: int
    project: str
    key: str
    stage: Stage
    next_stage: Stage
    rank: int
    holder: str | None


class CountChangeRow(Row):
    TABLE = "views.count_changes"
    KEY = ("project", "block", "stage")
    ADDS = ("tasks",)
    project: str
    block: int
    stage: Stage
    tasks: int


def project(change: Change, task: Task) -> Iterator[Row]:
    position, before = change.entry.position, change.before
    if task.since_position != position:
        return
    key, block = task.project, position // BLOCK
    yield CountChangeRow(key, block, task.stage, 1)
    if isinstance(before, Task):
        since, holder = before.since_position, before.hold.by if before.hold else None
        yield CountChangeRow(key, block, before.stage, -1)
        yield StayRow(
            position, since, _fork(since, position - 1), key, task.id, before.stage, task.stage, urgency(before), holder
        )


def _fork(first: int, last: int) -> int:
    """The position in a range that has the most trailing zero bits: its node in a binary tree of all positions."""
    shift = ((first - 1) ^ last).bit_length() - 1
    return last >> shift << shift


def _forks_over(position: int, head: int) -> list[int]:
    """The nodes from the root down to a position. Any range that holds it is at one of them."""
    lowest = (position & -position).bit_length() - 1
    return [(position >> shift | 1) << shift for shift in range(lowest, head.bit_length())]


class Past(Struct, frozen=True):
    position: int
    now: datetime  # what leases are judged against


_TIME_OF: Lookup[datetime] = Lookup(
    datetime, "SELECT at FROM crewlog.events WHERE team = %(team)s AND position = (arg ->> 0)::bigint"
)


async def locate(reader: Reader, as_of: int | datetime) -> Past:
    if isinstance(as_of, int):
        if not 1 <= as_of <= reader.position:
            raise invalid("as_of", f"is not a position in the log, which runs from 1 to {reader.position}")
        return Past(as_of, await reader.ask(_TIME_OF, as_of))
    if as_of > reader.now + CLOCK_SKEW:
        raise invalid("as_of", "is in the future", "Leave it out to mean now.")
    position = await last_before(reader, as_of + timedelta(microseconds=1))
    if not position:
        raise invalid("as_of", "is before the team began")
    return Past(position, min(as_of, reader.now))


class Placed(Struct):
    key: str
    rank: int


_PLACED = """
    SELECT t.* FROM unnest(%(projects)s::text[]) AS p (project),
                    unnest(%(range_stages)s::text[], %(waits)s::bool[], %(lows)s::bigint[], %(highs)s::bigint[])
                        AS c (stage, waiting, low, high),
                    (VALUES (false), (true)) AS a (archived), LATERAL (
        SELECT key, rank FROM views.tasks
        WHERE team = %(team)s AND project = p.project AND stage = c.stage AND waiting = c.waiting
          AND archived = a.archived AND rank > c.low AND rank <= c.high AND since_position <= %(position)s
          AND (%(holder)s::text IS NULL OR holder = %(holder)s)
        ORDER BY rank LIMIT %(fetch)s) t
    UNION ALL
    SELECT t.* FROM unnest(%(projects)s::text[]) AS p (project), unnest(%(stages)s::text[]) AS c (stage),
                    unnest(%(forks)s::bigint[]) AS f (fork), LATERAL (
        SELECT key, rank FROM views.stays
        WHERE team = %(team)s AND project = p.project AND stage = c.stage AND fork = f.fork
          AND rank > %(after)s AND since <= %(position)s AND until > %(position)s
          AND (%(holder)s::text IS NULL OR holder = %(holder)s)
        ORDER BY rank LIMIT %(fetch)s) t
    ORDER BY rank LIMIT %(fetch)s"""


async def placed(
    reader: Reader, position: int, projects: list[str], stages: list[Stage], holder: str | None, after: int, most: int
) -> list[Placed]:
    """The tasks that were in these stages, in the board's order: those that still are, and those that have moved."""
    ranges = [
        (stage, waiting, max(low, after), high)
        for stage in stages
        for waiting in ((False, True) if stage == "ready" else (False,))
        for low, high in ranks_by(stage, position)
    ]
    return await reader.rows(
        Placed,
        _PLACED,
        position=position,
        projects=projects,
        stages=stages,
        forks=_forks_over(position, reader.position),
        holder=holder,
        after=after,
        fetch=most,
        range_stages=[stage for stage, *_ in ranges],
        waits=[waiting for _, waiting, *_ in ranges],
        lows=[low for *_, low, _ in ranges],
        highs=[high for *_, high in ranges],
    )


_COUNTS = """
    SELECT stage, sum(tasks) AS tasks FROM (
        SELECT project, stage, tasks FROM views.count_changes
        WHERE team = %(team)s AND project = ANY(%(projects)s) AND block < %(block)s
        UNION ALL
        SELECT project, move.* FROM (
            SELECT * FROM views.stays WHERE team = %(team)s AND until BETWEEN %(start)s AND %(position)s OFFSET 0) s,
            LATERAL (VALUES (stage, -1), (next_stage, 1)) move
        UNION ALL
        (SELECT project, 'ready', 1 FROM crewlog.events
         WHERE team = %(team)s AND type = 'task.created' AND position BETWEEN %(start)s AND %(position)s OFFSET 0)) c
    WHERE project = ANY(%(projects)s) GROUP BY stage"""


async def counts(reader: Reader, position: int, projects: list[str]) -> list[Count]:
    block = position // BLOCK
    return await reader.rows(Count, _COUNTS, projects=projects, block=block, start=block * BLOCK, position=position)


class _Key(Struct):
    key: str


async def closed_by(reader: Reader, position: int, keys: set[str]) -> set[str]:
    """Closing is final, so today's rows tell."""
    sql = """SELECT t.key FROM unnest(%(keys)s::text[]) AS k (key), LATERAL (
                 SELECT * FROM views.tasks WHERE team = %(team)s AND key = k.key LIMIT 1) t
             WHERE stage IN ('done', 'cancelled') AND since_position <= %(position)s"""
    return {row.key for row in await reader.rows(_Key, sql, keys=list(keys), position=position)} if keys else set()
