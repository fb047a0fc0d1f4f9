"""Raising wakes, and the guards that keep agents from waking each other for ever."""

from collections.abc import Iterable
from dataclasses import dataclass

from commands.log.batch import Tx
from commands.tasks.shared import waiting_on
from domain.agents import Agent
from domain.alerts import Alarm, AlarmRaised
from domain.deeds import Deed
from domain.events import Change
from domain.people import Person
from domain.tasks.events import TaskApproved, TaskCancelled
from domain.tasks.state import Task, project_of
from domain.threads import Question
from domain.tokens import Token
from domain.wakes import CHAIN_LASTS, DEEPEST, Kind, Wake, WakeDeferred, WakeDue, WakeFinished, WakeRaised, hindrance
from projections.wakes import ANY_WAITING, LATEST, QUEUED_FOR, WAITING_ON

Woken = tuple[list[str], dict[str, str]]  # who was, and why each of the others was not

_TOO_DEEP = f"Agents have woken each other {DEEPEST} times in a row. A person has been told; stop here."


@dataclass(frozen=True)
class _Chain:
    """Where the request being made stands in a run of agents waking agents."""

    cause: int
    root: int
    depth: int
    people: tuple[Person, ...]  # all who are behind it; the run is for the last


def wake_all(tx: Tx, handles: Iterable[str], kind: Kind, project: str, place: str, *, waiting: bool = False) -> Woken:
    """Wake the agents among `handles` for the event just emitted."""
    agents = [agent for agent in tx.get_all(Agent, handles) if agent and agent.id != tx.caller.handle]
    if not agents:
        return [], {}
    chain = _chain(tx)
    return _sorted({agent.id: _wake(tx, agent, chain, kind, project, place, waiting=waiting) for agent in agents})


def wake_back(tx: Tx, agent: Agent, kind: Kind, task: Task, people: tuple[Person, ...], question: str | None) -> Woken:
    """A person's reply to an agent's own work. The work is stuck if that cannot wake it, so its owner is told."""
    cause = tx.position
    why = _wake(tx, agent, _Chain(cause, cause, 0, people), kind, task.project, task.id, question=question)
    if why and "wakes:run" in agent.capabilities:
        tell_owner(tx, agent, cause, task.id)
    return _sorted({agent.id: why})


def tell_owner(tx: Tx, agent: Agent, cause: int, task: str) -> None:
    alarm(tx, f"not_woken/{cause}", AlarmRaised("not_woken", agent.owner, agent.id, task), project_of(task))


def wake_asker(tx: Tx, task: Task, question: Question) -> Woken:
    agent = tx.get(Agent, question.by)
    if agent is None:
        return [], {}
    # An answer from someone whom the agent asked carries on the request that it was serving.
    requester, answerer = tx.known(Person, question.asked.requester), tx.caller.person
    people = (requester,) if answerer.id in question.asked.people and requester.works_in(task.project) else (answerer,)
    return wake_back(tx, agent, "answer", task, people, question.id)


def wake_for_card(tx: Tx, deed: Deed) -> None:
    """The run is for the person who was being served, never for whoever decided. A decision starts a new chain."""
    request, cause = deed.request, tx.position
    run = tx.known(Token, request.token_id).grant.run
    before = tx.known(Wake, run.wake).raised if run and not deed.decided_by else None
    people = (tx.known(Person, request.person),)
    chain = _Chain(cause, before.root, before.depth + 1, people) if before else _Chain(cause, cause, 0, people)
    _wake(tx, tx.known(Agent, request.agent), chain, "approval", deed.project, request.place, approval=deed.id)


def alarm(tx: Tx, id: str, event: AlarmRaised, project: str) -> None:
    if tx.get(Alarm, id) is None:
        tx.create(Alarm, id, event, project, event.agent)


def _sorted(reasons: dict[str, str | None]) -> Woken:
    return [handle for handle, why in reasons.items() if not why], {h: why for h, why in reasons.items() if why}


def _chain(tx: Tx) -> _Chain:
    caller, cause = tx.caller, tx.position
    people = (caller.person, caller.requester)
    if caller.agent is None:
        return _Chain(cause, cause, 0, people)
    run = caller.token.grant.run
    before = tx.known(Wake, run.wake) if run else _latest_wake(tx, caller.handle)
    if before is None:
        return _Chain(cause, cause, 1, people)
    return _Chain(cause, before.raised.root, before.raised.depth + 1, people)


def _latest_wake(tx: Tx, agent: str) -> Wake | None:
    changed = [wake for wake in tx.changed(Wake).values() if wake.raised.agent == agent]
    wakes = (*tx.known_all(Wake, tx.ask(LATEST, agent)), *changed)
    recent = [wake for wake in wakes if tx.now < wake.raised_at + CHAIN_LASTS]
    return max(recent, key=lambda wake: wake.raised.cause, default=None)


def _wake(
    tx: Tx,
    agent: Agent,
    chain: _Chain,
    kind: Kind,
    project: str,
    place: str,
    *,
    waiting: bool = False,
    question: str | None = None,
    approval: str | None = None,
) -> str | None:
    """Why it was not woken, if it was not."""
    requester = chain.people[-1].id
    if why := hindrance(agent, tx.known(Person, agent.owner), kind, project, *chain.people):
        return why
    if chain.depth > DEEPEST:
        alarm(tx, f"loop/{chain.root}", AlarmRaised("loop", requester, agent.id, place), project)
        return _TOO_DEEP
    event = WakeRaised(
        agent.id, kind, place, chain.cause, requester, chain.root, chain.depth, waiting, question, approval
    )
    tx.create(Wake, f"wake_{tx.position + 1}", event, project, agent.id)
    return None


def when_claimable(tx: Tx, change: Change) -> None:
    """An assignment's wake waits for the task's last dependency, or ends with the task."""
    if not isinstance(change.entry.event, TaskApproved | TaskCancelled):
        return
    closed = change.after.id
    project = project_of(closed)
    ids = _waiting_for(tx, project, closed) if tx.ask(ANY_WAITING, project) else []
    ids = list(dict.fromkeys([*ids, *(id for id, wake in tx.changed(Wake).items() if wake.stage == "waiting")]))
    wakes = [wake for wake in tx.known_all(Wake, ids) if wake.stage == "waiting"]
    for wake, task in zip(wakes, tx.known_all(Task, [wake.raised.place for wake in wakes]), strict=True):
        if task.closed:
            tx.emit(wake, WakeFinished("dropped"), wake.project)
        elif not waiting_on(tx, task):
            tx.emit(wake, WakeDue(), wake.project)


def _waiting_for(tx: Tx, project: str, closed: str) -> list[str]:
    # An edit in this batch may have made a dependency that the view does not show.
    keys = [closed, *(task.id for task in tx.changed(Task).values() if closed in task.dependencies)]
    tx.prefetch((WAITING_ON, (project, key)) for key in keys)
    return [id for key in keys for id in tx.ask(WAITING_ON, project, key)]


def follow_dependencies(tx: Tx, before: Task, task: Task) -> None:
    """An edit that frees an assigned task, or makes it wait, does the same to its wake."""
    if task.assignee is None or (waits := bool(waiting_on(tx, task))) == bool(waiting_on(tx, before)):
        return
    ids = dict.fromkeys((*tx.ask(QUEUED_FOR, task.project, task.id), *tx.changed(Wake)))
    wakes = [
        wake
        for wake in tx.known_all(Wake, list(ids))
        if (wake.task, wake.raised.agent, wake.stage) == (task.id, task.assignee, "pending" if waits else "waiting")
        and wake.raised.kind in ("assignment", "changes_requested")
    ]
    if waits and not wakes:  # its run has begun or ended, and cannot claim the task now
        wake_all(tx, [task.assignee], "assignment", task.project, task.id, waiting=True)
    for wake in wakes:
        tx.emit(wake, WakeDeferred() if waits else WakeDue(), wake.project)
