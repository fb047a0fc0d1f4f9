"""The board."""

from datetime import datetime

from msgspec import Struct

from domain.tasks.state import HELD, STAGES, Stage
from domain.text import Text
from projections.reader import Page, Reader, View
from projections.text import Said

MOST_WAITS = 5


class Card(Struct):
    task: str
    version: int
    state: Stage
    title: Said
    priority: int
    holder: str | None
    assignee: str | None
    status: Said | None
    lease_until: datetime | None
    stale: bool
    parked: bool
    claimable: bool
    waiting_on: list[str]


class Board(View):
    counts: dict[Stage, int]
    tasks: list[Card]
    cursor: str | None


class CardRow(Struct):
    key: str
    rank: int
    version: int
    stage: Stage
    title: Text
    priority: int
    holder: str | None
    assignee: str
    status: Text | None
    lease_until: datetime | None
    claimable: bool
    waiting_on: list[str]

    @property
    def parked(self) -> bool:
        return bool(self.holder and self.assignee)


class Count(Struct):
    stage: Stage
    tasks: int


_CLAIMABLE = """CASE WHEN assignee <> ALL(%(names)s) THEN false
                     WHEN c.stage = 'ready' THEN NOT c.waiting
                     ELSE coalesce(lease_until <= %(now)s AND (c.stage <> 'review' OR holder = %(me)s), false) END"""

# The index is in rank order within one project, stage and `waiting`, so a page reads a page of each and merges.
_CARDS = f"""
    SELECT page.*, ARRAY(SELECT dependency FROM views.waits WHERE team = %(team)s AND task = page.key
                         ORDER BY dependency LIMIT {MOST_WAITS}) AS waiting_on,
           (SELECT doc -> 'status' -> 'status' FROM views.threads
            WHERE team = %(team)s AND task = page.key AND page.attempt IS NOT NULL
              AND (doc -> 'status' ->> 'attempt_number')::int = page.attempt) AS status
    FROM (
        SELECT t.* FROM unnest(%(projects)s::text[]) AS p (project),
                        unnest(%(stages)s::text[], %(waits)s::bool[]) AS c (stage, waiting), LATERAL (
            SELECT key, rank, version, stage, title, priority, holder, assignee, attempt, lease_until,
                   {_CLAIMABLE} AS claimable
            FROM views.tasks
            WHERE team = %(team)s AND project = p.project AND stage = c.stage AND waiting = c.waiting
              AND NOT archived AND rank > %(after)s
              AND (%(holder)s::text IS NULL OR holder = %(holder)s)
              AND (%(claimable)s::bool IS NULL OR {_CLAIMABLE} = %(claimable)s)
            ORDER BY rank LIMIT %(fetch)s) t
        ORDER BY rank LIMIT %(fetch)s) page
    ORDER BY rank"""


def columns_for(state: Stage | None, claimable: bool | None, holder: str | None) -> list[tuple[Stage, bool]]:
    """The (stage, waiting) ranges that can hold a match, so that a filter never scans one in vain."""
    ranges: list[tuple[Stage, bool]] = [("ready", True), *((stage, False) for stage in STAGES)]
    return [
        (stage, waiting)
        for stage, waiting in ranges
        if state in (None, stage)
        and (stage in HELD or (holder is None and (not claimable or (stage == "ready" and not waiting))))
    ]


async def board(
    reader: Reader,
    project: str | None,
    state: Stage | None,
    claimable: bool | None,
    holder: str | None,
    page: Page,
) -> Board:
    projects, columns = await reader.projects(project), columns_for(state, claimable, holder)
    found = await reader.rows(
        CardRow,
        _CARDS,
        projects=projects,
        stages=[stage for stage, _ in columns],
        waits=[waiting for _, waiting in columns],
        holder=holder,
        claimable=claimable,
        names=["", *reader.caller.names],
        me=reader.caller.handle,
        after=(page.numbers() or [0])[0],
        fetch=page.fetch,
    )
    counted = await reader.rows(
        Count,
        """SELECT stage, sum(tasks) AS tasks FROM views.task_counts
           WHERE team = %(team)s AND project = ANY(%(projects)s) GROUP BY stage""",
        projects=projects,
    )
    return await board_of(reader, found, counted, reader.now, page)


async def board_of(reader: Reader, found: list[CardRow], counted: list[Count], now: datetime, page: Page) -> Board:
    texts = await reader.texts(text for row in found for text in (row.title, row.status))
    cards = [
        Card(
            row.key,
            row.version,
            row.stage,
            texts.said(row.title),
            row.priority,
            row.holder,
            row.assignee or None,
            texts.said(row.status),
            row.lease_until,
            row.lease_until is not None and row.lease_until <= now and not row.parked,
            row.parked,
            row.claimable,
            row.waiting_on,
        )
        for row in found
    ]
    counts = dict.fromkeys(STAGES, 0) | {count.stage: count.tasks for count in counted}
    return Board(counts, *page.of(cards, [row.rank for row in found]))
