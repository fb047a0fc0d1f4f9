"""Handing a wake to a runner, with a token for that run alone."""

from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from typing import Annotated, Any

from msgspec import UNSET, Meta, UnsetType

from commands.abilities.cards import close_overdue
from commands.action import Wait, command, shown_once
from commands.fields import Command, WaitSeconds, about
from commands.log.batch import Later, Tx
from commands.tasks.shared import leased_task
from commands.tokens import mint
from commands.wakes.raising import alarm, tell_owner
from commands.wakes.runs import RUNNER, close_run, finish
from domain.agents import CHAT_RUN, Agent
from domain.alerts import AlarmRaised
from domain.people import Person
from domain.projects import Project
from domain.refusals import Refusal
from domain.tasks.state import Task
from domain.threads import Thread
from domain.tokens import Run
from domain.wakes import CHAT_LASTS, Wake, WakeLeased, hindrance
from projections.presence import runner_key
from projections.reader import Reply
from projections.wakes import LEASED, PENDING, QUEUE, RUNS, WakeInfo, describe

GRACE = timedelta(minutes=1)  # for a run that is being stopped to save a checkpoint


class NextWake(Command):
    wait_seconds: WaitSeconds = 0
    lease_seconds: (
        Annotated[int, Meta(ge=1, le=86_400), about("How long a silent run keeps it. By default, as for a task.")]
        | None
    ) = None


class Delivered(WakeInfo):
    token: str | None
    next: str | UnsetType = UNSET


class NoWake(Reply):
    wake: None
    agent: str
    reason: str
    retry_at: datetime | None  # when that may change with no event to say so


def _awaited(reply: Any) -> list[str] | None:
    return [reply.agent] if isinstance(reply, NoWake) else None


@command(
    "wake_next",
    RUNNER,
    rare=True,
    wait=Wait(_awaited),
    replay=shown_once(Delivered, "token", "Finish this wake as interrupted, and it is delivered again."),
)
def next_wake(tx: Tx, args: NextWake) -> Delivered | NoWake:
    """Lease this agent's oldest wake, with a token for that run. wake is null if none comes in time."""
    agent = tx.caller.agent
    if agent is None:
        raise Refusal("access.capability", "Only agents are woken.", "Use the agent's token.")
    tx.seen.append(runner_key(agent.id))
    if any(wake.raised.agent == agent.id for wake in tx.changed(Wake).values()):
        raise Later
    projects = ",".join(key for key in tx.caller.projects() or () if tx.caller.works_in(key))
    today = tx.now.date()
    tx.prefetch([(LEASED, (agent.id, projects)), (PENDING, (agent.id, projects, "")), (RUNS, (agent.id, str(today)))])
    leased = tx.known_all(Wake, tx.ask(LEASED, agent.id, projects))
    overdue, card_ends = close_overdue(tx, agent.id)
    overdue = [wake for wake in overdue if tx.caller.works_in(wake.project)]
    running = [wake for wake in leased if wake.running(tx.now)]
    busy = {wake.task for wake in running if wake.task}  # an agent has one run at a time on a task
    pending = tx.ask(PENDING, agent.id, projects, "")
    if busy and len(pending) == QUEUE:
        pending = tx.ask(PENDING, agent.id, projects, ",".join(sorted(busy)))
    wake = next(_wanted(tx, agent, [*leased, *tx.known_all(Wake, pending), *overdue], busy), None)
    if wake is None and len(pending) == QUEUE:
        return NoWake(None, agent.id, f"{QUEUE} outdated wakes were dropped. Call again for the rest.", tx.now)
    if wake is None:
        ends = [each.lease.lease_until for each in running if each.lease] + card_ends
        return NoWake(None, agent.id, "Nothing is waiting.", min(ends, default=None))
    if (tx.ask(RUNS, agent.id, str(today)) or 0) >= agent.runs_per_day:
        alarm(
            tx,
            f"budget/{agent.id}/{today}",
            AlarmRaised("budget", agent.owner, agent.id, wake.raised.place),
            wake.project,
        )
        tomorrow = datetime.combine(today + timedelta(days=1), time(), UTC)
        return NoWake(None, agent.id, f"It has had its {agent.runs_per_day} runs for today (UTC).", tomorrow)
    return _deliver(tx, agent, wake, args)


def _wanted(tx: Tx, agent: Agent, wakes: list[Wake], busy: set[str]) -> Iterator[Wake]:
    """Those worth a run now. Any that never will be are ended on the way."""
    for index, wake in enumerate(wakes):
        if wake.abandoned(tx.now):
            finish(tx, wake, "abandoned")
        elif wake.deliverable(tx.now) and wake.task not in busy:
            if wake.task and not tx.at_hand(Task, wake.task):  # together, not one by one
                tx.get_many(*((kind, each.task) for each in wakes[index:] if each.task for kind in (Task, Thread)))
            if _outdated(tx, wake) or _hindered(tx, agent, wake):
                finish(tx, wake, "dropped")
            else:
                yield wake


def _outdated(tx: Tx, wake: Wake) -> bool:
    if wake.answered or wake.stop_requested:
        return True
    return wake.overtaken(leased_task(tx, wake.task), tx.now) if wake.task else tx.now > wake.raised_at + CHAT_LASTS


def _hindered(tx: Tx, agent: Agent, wake: Wake) -> bool:
    """Access is judged again at delivery. Work that was waiting for this run is then stuck, so the owner is told."""
    raised = wake.raised
    why = hindrance(agent, tx.caller.person, raised.kind, wake.project, tx.known(Person, raised.requester))
    if why and wake.task and raised.kind != "comment_mention":
        tell_owner(tx, agent, raised.cause, wake.task)
    return bool(why)


def _deliver(tx: Tx, agent: Agent, wake: Wake, args: NextWake) -> Delivered:
    close_run(tx, wake)  # whatever an abandoned delivery left behind
    raised, runner = wake.raised, tx.caller.token
    deadline = tx.now + timedelta(minutes=agent.minutes_per_run)
    expires_at = min(deadline + GRACE, runner.grant.expires_at or deadline + GRACE)
    chat = raised.run == "chat"
    minted = mint(
        tx,
        agent.id,
        raised.requester,  # as its minter, they bound what it can do
        for_agent=True,
        purpose="run",
        projects=(wake.project,),
        scopes=tuple(scope for scope in tx.caller.scopes if scope != "wakes:run" and (not chat or scope in CHAT_RUN)),
        expires_at=expires_at,
        parent=runner.id,
        run=Run(wake.id, raised.place, chat),
    )
    seconds = args.lease_seconds or tx.known(Project, wake.project).lease_seconds
    until = min(tx.now + timedelta(seconds=seconds), expires_at)
    wake = tx.emit(wake, WakeLeased(minted.token_id, agent.owner, seconds, until, deadline), wake.project)
    return describe(Delivered, wake, tx.now, token=minted.token, position=tx.position)
