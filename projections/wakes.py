"""Wakes: the queue that a runner takes from, and the record of runs."""

from collections.abc import Iterator
from datetime import date, datetime
from typing import Any, TypeVar

from msgspec import Struct

from domain.events import Change
from domain.refusals import Refusal
from domain.wakes import MOST_DELIVERIES, Kind, Wake, WakeLeased
from projections.alerts import AlertRow, alert
from projections.lookups import Lookup, keys
from projections.reader import Page, Reader, View
from projections.tables import Row
from projections.talk.messages import Posted, messages, where

CONTEXT = 50
QUEUE = 100


class WakeRow(Row):
    TABLE = "views.wakes"
    KEY = ("id",)
    KEEPS = ("position",)
    id: str
    agent: str
    project: str
    place: str
    position: int
    stage: str
    deliveries: int
    lease_until: datetime | None
    doc: Wake


class RunsRow(Row):
    TABLE = "views.runs"
    KEY = ("agent", "day")
    ADDS = ("runs",)
    agent: str
    day: date
    runs: int


def project(change: Change, wake: Wake) -> Iterator[Row]:
    entry, raised, lease = change.entry, wake.raised, wake.lease
    until = lease.lease_until if lease and wake.stage == "leased" else None
    yield WakeRow(
        wake.id, raised.agent, wake.project, raised.place, entry.position, wake.stage, wake.deliveries, until, wake
    )
    if isinstance(entry.event, WakeLeased):
        yield RunsRow(raised.agent, entry.at.date(), 1)
    if lease is None:
        return
    failed = alert(entry, lease.owner, wake.id, "run_failed", raised.place)
    failed.by = raised.agent
    if wake.stage == "finished":
        if wake.outcome not in ("failed", "interrupted", "over_budget", "abandoned"):
            yield AlertRow(lease.owner, wake.id)
        elif not (isinstance(change.before, Wake) and change.before.abandoned(entry.at)):
            yield failed  # an abandoned one has been told already, and may have been dismissed
    elif wake.deliveries >= MOST_DELIVERIES:
        failed.since = lease.lease_until  # it shows if this last lease runs out, with no sweeper to say so
        yield failed


# `arg` is the agent, and the projects that its runner reaches, joined by commas.
_TO_RUN = """SELECT id FROM views.wakes WHERE team = %(team)s AND agent = arg ->> 0
               AND project = ANY(string_to_array(arg ->> 1, ',')) AND stage = """
# A third argument names the tasks to pass over.
PENDING = keys(f"{_TO_RUN} 'pending' AND place <> ALL(string_to_array(arg ->> 2, ',')) ORDER BY position LIMIT {QUEUE}")
LEASED = keys(f"{_TO_RUN} 'leased' ORDER BY position")
ANSWERS = keys(
    """SELECT id FROM views.wakes WHERE team = %(team)s AND agent = arg ->> 0 AND stage = 'pending'
         AND place = arg ->> 1 AND doc -> 'raised' ->> 'kind' = 'answer'"""
)
RUNS: Lookup[int | None] = Lookup(
    int | None, "SELECT runs FROM views.runs WHERE team = %(team)s AND agent = arg ->> 0 AND day = (arg ->> 1)::date"
)
LATEST = keys("SELECT id FROM views.wakes WHERE team = %(team)s AND agent = arg ->> 0 ORDER BY position DESC LIMIT 1")
_WAITING = "FROM views.wakes w WHERE w.team = %(team)s AND w.project = arg ->> 0 AND w.stage = 'waiting'"
# Asked on every approval, and nearly always answered from memory.
ANY_WAITING: Lookup[bool] = Lookup(bool, f"EXISTS (SELECT {_WAITING})", kept_until=Wake)
WAITING_ON = keys(
    f"""SELECT id {_WAITING} AND place IN (
            SELECT task FROM views.waits WHERE team = %(team)s AND dependency = arg ->> 1 UNION SELECT arg ->> 1)
        ORDER BY position"""
)
QUEUED_FOR = keys(
    """SELECT id FROM views.wakes WHERE team = %(team)s AND project = arg ->> 0 AND place = arg ->> 1
         AND stage IN ('waiting', 'pending') ORDER BY position"""
)


class WakeInfo(View):
    wake: str
    agent: str
    kind: Kind
    run: str
    state: str
    project: str
    task: str | None
    channel: str | None
    to: str | None
    message: int | None
    question: str | None
    approval: str | None
    requester: str
    depth: int
    raised_at: datetime
    delivery: int
    lease_until: datetime | None
    deadline: datetime | None


W = TypeVar("W", bound=WakeInfo)


def describe(shape: type[W], wake: Wake, now: datetime, **more: Any) -> W:
    """Ids only, so that all of it is safe in a prompt."""
    raised, lease = wake.raised, wake.lease if wake.stage == "leased" else None
    at = where(wake.project, raised.place, raised.agent)
    return shape(
        wake=wake.id,
        agent=raised.agent,
        kind=raised.kind,
        run=raised.run,
        state=_state(wake, now),
        project=wake.project,
        task=wake.task,
        channel=at.channel,
        to=at.to,
        message=raised.cause if raised.run == "chat" or raised.kind == "comment_mention" else None,
        question=raised.question,
        approval=raised.approval,
        requester=raised.requester,
        depth=raised.depth,
        raised_at=wake.raised_at,
        delivery=wake.deliveries,
        lease_until=lease.lease_until if lease else None,
        deadline=lease.deadline if lease else None,
        **more,
    )


def _state(wake: Wake, now: datetime) -> str:
    if wake.stage != "leased":
        return wake.outcome if wake.stage == "finished" and wake.outcome else wake.stage
    if wake.running(now):
        return "stopping" if wake.stop_requested else "running"
    return "pending" if wake.deliverable(now) else "abandoned"


def wake_not_found(id: str) -> Refusal:
    return Refusal("wake.not_found", f"There is no wake {id} of yours.", "List them with `wakes`.")


class Context(WakeInfo):
    messages: list[Posted]


async def context(reader: Reader, id: str) -> Context:
    caller, run = reader.caller, reader.caller.token.grant.run
    found = await reader.docs(Wake, "SELECT doc FROM views.wakes WHERE team = %(team)s AND id = %(id)s", id=id)
    wake = found[0] if found else None
    if not wake or wake.raised.agent != caller.handle or not caller.role_in(wake.project) or (run and run.wake != id):
        raise wake_not_found(id)
    posts: list[Posted] = []
    if wake.raised.run == "chat":
        upto = Page(CONTEXT, str(wake.raised.cause + 1))
        posts, _ = await messages(reader, wake.project, wake.raised.place, upto, full=False)
    return describe(Context, wake, reader.now, messages=posts)


class Wakes(View):
    wakes: list[WakeInfo]
    cursor: str | None


class _Listed(Struct):
    position: int
    doc: Wake


async def wakes(
    reader: Reader, project: str | None, agent: str | None, task: str | None, page: Page, *, live: bool
) -> Wakes:
    found = await reader.rows(
        _Listed,
        f"""SELECT w.* FROM unnest(%(projects)s::text[]) AS p (project), LATERAL (
                SELECT position, doc FROM views.wakes
                WHERE team = %(team)s AND project = p.project AND position < %(before)s
                  {"AND agent = %(agent)s" if agent else ""} {"AND place = %(task)s" if task else ""}
                  {"AND stage <> 'finished'" if live else ""}
                  AND (place NOT LIKE '@%%' OR %(me)s = ANY(string_to_array(substr(place, 2), '+'))
                       OR %(me)s = (SELECT owner FROM views.agents WHERE team = %(team)s AND handle = agent))
                ORDER BY position DESC LIMIT %(fetch)s) w
            ORDER BY position DESC LIMIT %(fetch)s""",
        projects=await reader.projects(project),
        agent=agent,
        task=task,
        me=reader.caller.handle,
        before=page.before,
        fetch=page.fetch,
    )
    items = [describe(WakeInfo, row.doc, reader.now, position=row.position) for row in found]
    return Wakes(*page.of(items, [row.position for row in found]))
