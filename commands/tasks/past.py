"""A task or the board as it was, folded from the log by the code that the writer uses."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, TypeVar

from msgspec import Meta

from commands.arguments import moment
from commands.fields import about
from commands.log.sql import HISTORY
from commands.log.store import Store
from domain.access import Caller
from domain.agents import Agent
from domain.events import State
from domain.people import Person
from domain.planning.tags import Tag, tags_of
from domain.projects import Project
from domain.refusals import Refusal, invalid
from domain.tasks.state import Stage, Task, project_of
from domain.threads import Thread
from projections.people import EVERYONE, reviewers_among
from projections.planning.outline import FULL_ROWS, ROWS, SubtaskRow
from projections.planning.rows import EVER_UNDER
from projections.reader import Page, Reader
from projections.tasks import board as view
from projections.tasks.packet import Found, Packet, packet_of
from projections.tasks.past import Past, closed_by, counts, locate, placed
from projections.tasks.rows import rank_of

S = TypeVar("S", bound=State)

AsOf = Annotated[str, Meta(max_length=50), about("A past log position or time.")]

MOST_EXAMINED = 2000  # tasks that one page may fold, to judge `claimable`
_AT_ONCE = 250


def _parse(as_of: str) -> int | datetime:
    if as_of.isascii() and as_of.isdigit():
        return int(as_of)
    try:
        return moment(as_of, "as_of")
    except Refusal:
        raise invalid("as_of", "must be a position, a date, or a time such as 2027-01-31T09:30:00Z") from None


async def _states(reader: Reader, past: Past, kind: type[S], ids: Iterable[str]) -> list[S]:
    """Those that existed."""
    store, streams = Store(), [f"{kind.KIND}:{id}" for id in ids]
    await store.facts.load(reader.conn, reader.team, past.position, [(HISTORY, (stream,)) for stream in streams])
    return [state for state in map(store.get, streams) if isinstance(state, kind)]


async def _tasks(reader: Reader, past: Past, keys: Sequence[str]) -> list[tuple[Task, Thread, list[str]]]:
    """Each with its thread, and the dependencies that it waited on."""
    tasks = await _states(reader, past, Task, keys)
    threads = await _states(reader, past, Thread, (task.id for task in tasks))
    closed = await closed_by(reader, past.position, {key for task in tasks for key in task.dependencies})
    return [
        (task, thread, [] if task.closed else [key for key in task.dependencies if key not in closed])
        for task, thread in zip(tasks, threads, strict=True)
    ]


async def _tags(reader: Reader, past: Past, tasks: Iterable[Task]) -> set[str]:
    ids = {id for task in tasks for id in tags_of(task)}
    return {tag.id for tag in await _states(reader, past, Tag, ids) if tag.exists}


async def _subtasks(reader: Reader, past: Past, key: str, most: int) -> list[SubtaskRow]:
    """Its own, and none below them."""
    tasks = await _states(reader, past, Task, await reader.ask(EVER_UNDER, key, past.position, FULL_ROWS))
    under = sorted((task for task in tasks if task.parent == key), key=rank_of)
    return [
        SubtaskRow(task.id, key, task.stage, task.hold.by if task.hold else None, task.title) for task in under[:most]
    ]


async def packet(reader: Reader, key: str, as_of: str, *, full: bool) -> Packet:
    past = await locate(reader, _parse(as_of))
    if not (tasks := await _tasks(reader, past, [key])):
        reason = f"There was no task {key} at position {past.position}."
        raise Refusal("task.not_found", reason, "Give a later `as_of`, or find it on the `board`.")
    [(task, thread, waiting_on)] = tasks
    [project] = await _states(reader, past, Project, [project_of(key)])
    agents = await _states(reader, past, Agent, task.agents)
    people = await _states(reader, past, Person, await reader.ask(EVERYONE))
    tags = list(await _tags(reader, past, [task]))
    found = Found(task, thread, project, waiting_on, agents, reviewers_among(people, project.id), tags)
    tree = await _subtasks(reader, past, key, FULL_ROWS if full else ROWS) if thread.subtasks else []
    reply = await packet_of(reader, found, tree, past.now, full=full)
    reply.position = past.position
    return reply


async def board(
    reader: Reader,
    as_of: str,
    project: str | None,
    state: Stage | None,
    claimable: bool | None,
    holder: str | None,
    page: Page,
) -> view.Board:
    past, projects = await locate(reader, _parse(as_of)), await reader.projects(project)
    stages = list(dict.fromkeys(stage for stage, _ in view.columns_for(state, claimable, holder)))
    rows: list[view.CardRow] = []
    after, examined, most = (page.numbers() or [0])[0], 0, page.fetch
    while True:
        found = await placed(reader, past.position, projects, stages, holder, after, most)
        tasks = await _tasks(reader, past, [each.key for each in found])
        tags = await _tags(reader, past, (task for task, *_ in tasks))
        cards = (_card(reader.caller, past, each.rank, tags, *task) for each, task in zip(found, tasks, strict=True))
        rows += (card for card in cards if claimable in (None, card.claimable))
        if len(rows) >= page.fetch or len(found) < most:
            break
        after, examined, most = found[-1].rank, examined + most, _AT_ONCE
        if examined >= MOST_EXAMINED:
            problem = f"leaves out too much of the past: a page may pass over {MOST_EXAMINED:,} tasks at most"
            raise invalid("claimable", problem, "Narrow it by `state` or `project`, or leave `claimable` out.")
    reply = await view.board_of(
        reader, rows[: page.fetch], await counts(reader, past.position, projects), past.now, page
    )
    reply.position = past.position
    return reply


def _card(
    caller: Caller, past: Past, rank: int, tags: set[str], task: Task, thread: Thread, waiting_on: list[str]
) -> view.CardRow:
    task = thread.leased(task)
    holder, assignee = task.hold.by if task.hold else None, task.assignee or ""
    lapsed = task.stale(past.now) and (task.stage != "review" or holder == caller.handle)
    free = not waiting_on if task.stage == "ready" else lapsed
    return view.CardRow(
        task.id,
        rank,
        task.version,
        task.stage,
        task.title,
        task.priority,
        holder,
        assignee,
        thread.status_of(task),
        task.lease_until,
        free and assignee in ("", *caller.names),
        sorted(waiting_on)[: view.MOST_WAITS],
        task.parent,
        [id for id in tags_of(task) if id in tags],
        task.due,
        thread.ticked,
        thread.subtasks,
    )
