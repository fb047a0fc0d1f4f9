"""Claiming a task, by name or as the next in line."""

import secrets
from datetime import datetime, timedelta
from typing import Annotated, Any

import msgspec

from commands.action import Replay, command
from commands.fields import Command, ProjectKey, SessionRef, Title, about
from commands.lessons.reading import any_to_carry, carry
from commands.log.batch import Later, Tx
from commands.planning.links import settle_subtasks
from commands.planning.paths import Overlap, Paths, named, overlaps
from commands.tasks.shared import WORK, OnTask, load, new_lease, panel, thread_of, waiting_on
from domain.planning.tags import Tag, tags_of
from domain.refusals import Refusal, listed
from domain.tasks.events import TaskClaimed
from domain.tasks.holding import Ask, may_claim, refusal
from domain.tasks.state import Task
from domain.threads import Thread
from projections.planning.outline import ROWS, TREE, Outline
from projections.reader import Reply
from projections.tasks.packet import Packet, packet, texts_in, visible
from projections.tasks.rows import CANDIDATES, CLAIMABLE, HELD_UNTIL, WAITING, urgency
from projections.text import PACKET_CUT

# Sessions that share a token may well pick the same key, so a claim is repeated only while it looks like a retry.
REPLAY_WINDOW = timedelta(minutes=2)
_LOAD_AHEAD = 8

Label = Annotated[Title, about("Your model or client, for people to see.")]
Session = Annotated[SessionRef, about("Your session's id.")]


class Claimed(Packet):
    attempt: str = ""
    overlaps: list[Overlap] | msgspec.UnsetType = msgspec.UNSET


class NothingToClaim(Reply):
    task: None
    reason: str
    next: str
    stale: list[str]
    waiting: list[str]
    checked_at: datetime


def _claimed(tx: Tx, task: Task) -> Claimed:
    assert task.hold
    has_lessons = any_to_carry(tx, task.project)
    reviewers, thread = panel(tx, task), visible(thread_of(tx, task), tx.caller)
    outline = _outline(tx, task, thread)
    texts = tx.texts(texts_in(task, thread, reviewers.project, outline), PACKET_CUT)
    reply = packet(Claimed, thread.leased(task), thread, [], reviewers, texts, tx.now, outline)
    if task.paths:
        reply.overlaps = overlaps(tx, task)
    if has_lessons:
        carry(tx, reply, task, texts)
    reply.attempt, reply.position = task.hold.attempt, tx.position
    return reply


def _outline(tx: Tx, task: Task, thread: Thread) -> Outline:
    tags = [tag.id for tag in tx.known_all(Tag, ids) if tag.exists] if (ids := tags_of(task)) else []
    if thread.subtasks is None:
        return Outline(tags)
    settle_subtasks(tx)
    return Outline(tags, tx.ask(TREE, task.id, ROWS))


def _keep(reply: Claimed | NothingToClaim) -> object:
    return {"task": reply.task, "attempt": reply.attempt} if isinstance(reply, Claimed) else reply


def _restore(tx: Tx, kept: dict[str, Any]) -> Reply:
    if kept["task"] is None:
        return _still_nothing(tx, msgspec.convert(kept, NothingToClaim))
    task = tx.known(Task, kept["task"])
    hold = task.hold
    fresh = tx.now < task.attempts[-1].started_at + REPLAY_WINDOW
    if hold and hold.attempt == kept["attempt"] and fresh and not hold.has_written:
        return _claimed(tx, task)
    raise refusal(
        task,
        "task.claimed" if hold else "attempt.superseded",
        f"This `idempotency_key` already claimed {task.id}, and that attempt is not given out again.",
        "Use a new key. To get your own task back, claim it with `takeover`.",
    )


def _still_nothing(tx: Tx, first: NothingToClaim) -> NothingToClaim:
    if tx.now < first.checked_at + REPLAY_WINDOW:
        return first
    raise Refusal(
        "idempotency.mismatch",
        "This `idempotency_key` found nothing to claim over two minutes ago, and that may have changed.",
        "Call again with a new key.",
    )


def _claim(tx: Tx, task: Task, ask: Ask, args: "Claim | ClaimNext", takeover: bool = False) -> Claimed:
    replaces = may_claim(task, ask, waiting_on(tx, task), takeover=takeover, session_ref=args.session_ref)
    attempt, label = "att_" + secrets.token_hex(8), tx.optional_text(args.agent)
    event = TaskClaimed(attempt, new_lease(tx, task), label, args.session_ref, replaces, named(tx, args.paths))
    return _claimed(tx, tx.emit(task, event, task.project))


class Claim(OnTask):
    agent: Label | None = None
    session_ref: Session | None = None
    paths: Paths | None = None
    takeover: Annotated[bool, about("Replace your own lost attempt; repeat its session_ref.")] = False


@command("task_claim", WORK, positional=("task",), replay=Replay(_keep, _restore))
def claim(tx: Tx, args: Claim) -> Claimed:
    """Take a ready or stale task under a lease. Returns its packet, and the attempt that your writes need."""
    task, ask = load(tx, args)
    return _claim(tx, task, ask, args, args.takeover)


class ClaimNext(Command):
    project: ProjectKey | None = None
    agent: Label | None = None
    session_ref: Session | None = None
    paths: Paths | None = None


@command("task_claim_next", WORK, positional=("project",), replay=Replay(_keep, _restore))
def claim_next(tx: Tx, args: ClaimNext) -> Claimed | NothingToClaim:
    """Claim the most urgent ready task, your assignments first, as task_claim does. task is null if there is none."""
    assert args.project
    task = _next_in_line(tx, args.project)
    if task is None:
        return _nothing(tx, args.project)
    return _claim(tx, task, Ask(tx.caller, tx.now, task.version), args)


def _next_in_line(tx: Tx, project: str) -> Task | None:
    changed = {key: task for key, task in tx.changed(Task).items() if task.project == project}
    if any(task.stage == "done" for task in changed.values()):
        raise Later  # it may have freed tasks that the view still shows as waiting
    queues = (*tx.caller.names, "")
    tx.prefetch((CLAIMABLE, (project, assignee)) for assignee in queues)
    return next(filter(None, (_first_for(tx, project, assignee, changed) for assignee in queues)), None)


def _first_for(tx: Tx, project: str, assignee: str, changed: dict[str, Task]) -> Task | None:
    keys = tx.ask(CLAIMABLE, project, assignee)
    untouched = [key for key in keys if key not in changed]
    if not untouched and len(keys) == CANDIDATES:
        raise Later
    if untouched and not tx.at_hand(Task, untouched[0]):
        # For the claimers behind this one too.
        tx.get_many(*((kind, key) for key in untouched[:_LOAD_AHEAD] for kind in (Task, Thread)))
    candidates = [*tx.known_all(Task, untouched[:1]), *changed.values()]
    theirs = [task for task in candidates if task.stage == "ready" and (task.assignee or "") == assignee]
    ready = [task for task in theirs if not waiting_on(tx, task)]
    return min(ready, key=urgency, default=None)


def _nothing(tx: Tx, project: str) -> NothingToClaim:
    if any(task.project == project for task in tx.changed(Task).values()):
        raise Later
    tx.prefetch([(HELD_UNTIL, (project,)), (WAITING, (project,))])
    stale = [key for key, until in tx.ask(HELD_UNTIL, project) if until <= tx.now]
    waiting = tx.ask(WAITING, project)
    reason, next = f"No task in {project} is ready to claim.", "Stop, or try again later."
    if waiting:
        reason += f" Waiting on dependencies: {listed(waiting)}."
    if stale:
        reason += f" Stale: {listed(stale)}."
        next = "Read a stale task with `task_get`, and take it on with `task_claim`."
    return NothingToClaim(None, reason, next, stale, waiting, tx.now)
