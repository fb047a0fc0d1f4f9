"""The board."""

from datetime import date, datetime

from msgspec import Struct

from domain.planning.plans import Progress
from domain.planning.tags import names_among, tag_id
from domain.tasks.state import HELD, STAGES, Stage
from domain.text import Text
from projections.planning.outline import TAGS_ON
from projections.reader import Page, Reader, View
from projections.text import Said

MOST_WAITS = 5


class Card(Struct, omit_defaults=True):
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
    parent: str | None = None
    labels: list[str] = []
    milestone: str | None = None
    due: date | None = None
    checklist_progress: Progress | None = None
    subtask_progress: Progress | None = None


class Shelf(Struct, frozen=True):
    """The part of the board that planning picks out."""

    milestone: str | None = None
    label: str | None = None
    archived: bool = False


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
    parent: str | None
    tags: list[str]
    due: date | None
    ticked: Progress | None
    subtasks: Progress | None

    @property
    def parked(self) -> bool:
        return bool(self.holder and self.assignee)


class Count(Struct):
    stage: Stage
    tasks: int


_CLAIMABLE = """CASE WHEN assignee <> ALL(%(names)s) THEN false
                     WHEN c.stage = 'ready' THEN NOT c.waiting
                     ELSE coalesce(lease_until <= %(now)s AND (c.stage <> 'review' OR holder = %(me)s), false) END"""

_ALL = "views.tasks WHERE team = %(team)s AND project = p.project AND stage = c.stage"
# From the tag's own index, which has the same order. A second tag is checked task by task.
_TAGGED = """(SELECT task, rank FROM views.tagged
              WHERE team = %(team)s AND tag = p.project || %(tag)s AND stage = c.stage
                AND (SELECT present FROM views.tags WHERE team = %(team)s AND tag = p.project || %(tag)s)) g,
             LATERAL (SELECT key, version, stage, title, priority, holder, assignee, attempt, lease_until, parent, doc,
                             waiting, archived
                      FROM views.tasks WHERE team = %(team)s AND key = g.task LIMIT 1) one
             WHERE (%(also)s::text IS NULL OR p.project || %(also)s = ANY({}))""".format(TAGS_ON.format(task="one.key"))


# The index is in rank order within one project, stage and `waiting`, so a page reads a page of each and merges.
def _cards(source: str) -> str:
    return f"""
    SELECT key, rank, version, stage, title, priority, holder, assignee, lease_until, claimable, parent,
           page.doc -> 'due' AS due, {TAGS_ON.format(task="page.key")} AS tags,
           ARRAY(SELECT dependency FROM views.waits WHERE team = %(team)s AND task = page.key
                 ORDER BY dependency LIMIT {MOST_WAITS}) AS waiting_on,
           CASE WHEN (thread.status ->> 'attempt_number')::int = page.attempt THEN thread.status -> 'status' END
               AS status, thread.ticked, thread.subtasks
    FROM (
        SELECT t.* FROM unnest(%(projects)s::text[]) AS p (project),
                        unnest(%(stages)s::text[], %(waits)s::bool[]) AS c (stage, waiting), LATERAL (
            SELECT key, rank, version, stage, title, priority, holder, assignee, attempt, lease_until, parent, doc,
                   {_CLAIMABLE} AS claimable
            FROM {source} AND waiting = c.waiting AND archived = %(archived)s AND rank > %(after)s
              AND (%(holder)s::text IS NULL OR holder = %(holder)s)
              AND (%(claimable)s::bool IS NULL OR {_CLAIMABLE} = %(claimable)s)
            ORDER BY rank LIMIT %(fetch)s) t
        ORDER BY rank LIMIT %(fetch)s) page
    LEFT JOIN LATERAL (
        SELECT parts.* FROM views.threads, json_to_record(doc) AS parts (status json, ticked json, subtasks json)
        WHERE team = %(team)s AND task = page.key LIMIT 1) thread ON true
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
    shelf: Shelf,
) -> Board:
    projects, columns = await reader.projects(project), columns_for(state, claimable, holder)
    milestone = shelf.milestone and tag_id("", "milestone", shelf.milestone)
    label = shelf.label and tag_id("", "label", shelf.label)
    found = await reader.rows(
        CardRow,
        _cards(_TAGGED if milestone or label else _ALL),
        tag=milestone or label,
        also=milestone and label,
        archived=shelf.archived,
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
        f"""SELECT stage, sum({"archived" if shelf.archived else "tasks - archived"}) AS tasks FROM views.task_counts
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
            row.parent,
            names_among(row.tags, "label"),
            next(iter(names_among(row.tags, "milestone")), None),
            row.due,
            row.ticked,
            row.subtasks,
        )
        for row in found
    ]
    counts = dict.fromkeys(STAGES, 0) | {count.stage: count.tasks for count in counted}
    return Board(counts, *page.of(cards, [row.rank for row in found]))
