"""A run under way: keeping it alive, stopping it and clearing up after it."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from msgspec import Meta

from commands.action import Wait, command, query
from commands.fields import Command, Handle, Input, Paged, ProjectKey, TaskKey, WaitSeconds, about, shaped
from commands.log.batch import Tx
from commands.tasks.shared import held_by, keep_alive, leased_task, thread_of
from commands.tokens import end
from commands.wakes.unclaimed import tell_if_unclaimed
from domain.access import Access, check
from domain.agents import Agent
from domain.refusals import Refusal, invalid
from domain.tasks.events import TaskParked, TaskReleased
from domain.tasks.state import Task, project_of
from domain.tokens import Token
from domain.wakes import Ending, Outcome, Stop, Wake, WakeFinished, WakeLeased, WakeRenewed, WakeStopped
from projections import wakes as view
from projections.presence import runner_key
from projections.reader import Reader, Reply

RUNNER = Access(scopes=("wakes:run",))
STOPPER = Access(person_only=True, role="member")

WakeId = Annotated[str, shaped("^[A-Za-z0-9_]{1,40}$", "a wake id such as wake_512", "lower")]


class OnWake(Command):
    wake: WakeId
    delivery: (
        Annotated[int, Meta(ge=1, le=100), about("From wake_next, so that a late runner ends no later run.")] | None
    ) = None


def _own(tx: Tx, id: str) -> Wake:
    wake = tx.get(Wake, id)
    if wake is None or wake.raised.agent != tx.caller.handle or not tx.caller.lists(wake.project):
        raise view.wake_not_found(id)
    return wake


def _claims(tx: Tx, wake: Wake) -> list[Task]:
    """What this run holds, as opposed to the agent's other sessions."""
    token_id = wake.lease.token_id if wake.lease and wake.stage == "leased" and wake.task else None
    tasks = held_by(tx, wake.raised.agent) if token_id else []
    return [task for task in tasks if task.attempts[-1].token_id == token_id]


def _awaits_a_run(tx: Tx, wake: Wake, task: Task) -> bool:
    """Whether the agent has a question open on this task, or an answer that no run has yet been woken for."""
    agent = wake.raised.agent
    thread = thread_of(tx, task)
    if any(question.by == agent for question in thread.open_questions):
        return True
    if not thread.answered:
        return False
    wakes = tx.known_all(Wake, [wake.id, *tx.ask(view.ANSWERS, agent, task.id), *tx.changed(Wake)])
    answers = [each for each in wakes if (each.subject, each.task, each.raised.kind) == (agent, task.id, "answer")]
    return any(each.stage == "pending" for each in answers)


def close_run(tx: Tx, wake: Wake) -> dict[str, str]:
    """End a delivery's token and its unsubmitted claims, and say what became of each."""
    outcomes = {}
    for task in _claims(tx, wake):
        if task.stage == "review":
            continue
        if _awaits_a_run(tx, wake, task):
            tx.emit(task, TaskParked(), task.project)
            outcomes[task.id] = "blocked"
            continue
        _release(tx, task)
        outcomes[task.id] = "ready"
    if wake.lease:
        end(tx, [wake.lease.token_id], "run_ended")
    return outcomes


def _release(tx: Tx, task: Task) -> None:
    left_one = task.checkpoint is not None and task.checkpoint.position > task.attempts[-1].position
    tx.emit(task, TaskReleased("run_ended" if left_one else "run_ended_without_checkpoint"), task.project)


def finish(tx: Tx, wake: Wake, outcome: Ending) -> dict[str, str]:
    outcomes = close_run(tx, wake)
    tx.emit(wake, WakeFinished(outcome), wake.project)
    if wake.raised.kind == "answer" and wake.lease:
        # If its run never took the task up again, nothing else would end the reservation.
        task = leased_task(tx, wake.raised.place)
        if task.parked and task.assignee == wake.subject and not _awaits_a_run(tx, wake, task):
            _release(tx, task)
            outcomes[task.id] = "ready"
    return outcomes


class Finish(OnWake):
    outcome: Annotated[Outcome, about("failed tells the owner; interrupted has it delivered again.")] = "done"


class Finished(Reply):
    wake: str
    state: str
    tasks: dict[str, str]


@command("wake_finish", RUNNER, positional=("wake",), rare=True)
def finish_wake(tx: Tx, args: Finish) -> Finished:
    """End a wake and its token. Its run's unsubmitted claim is released, or kept for it while its question is open."""
    wake = _own(tx, args.wake)
    if wake.stage == "finished" or (args.delivery and (args.delivery != wake.deliveries or wake.stage != "leased")):
        raise Refusal("wake.superseded", f"That run of {wake.id} is already over.", "Do nothing more for it.")
    late = args.outcome == "stopped" and not wake.stop_requested and wake.lease and wake.lease.deadline <= tx.now
    tasks = finish(tx, wake, "over_budget" if late else args.outcome)
    if args.outcome == "done" and not wake.stop_requested:
        tell_if_unclaimed(tx, wake)
    return Finished(wake.id, tx.known(Wake, wake.id).stage, tasks)


class Renew(OnWake):
    wait_seconds: Annotated[WaitSeconds, about("Up to 50, to hear at once if the run must stop.")] = 0


class Renewed(Reply):
    wake: str
    agent: str
    task: str | None
    stop: Stop | None
    retry_at: datetime | None  # when to renew again at the latest


def _watched(reply: Any) -> list[str] | None:
    return None if reply.stop else [reply.agent, reply.task or reply.agent]


@command("wake_renew", RUNNER, positional=("wake",), rare=True, wait=Wait(_watched))
def renew_wake(tx: Tx, args: Renew) -> Renewed:
    """Say that a run is still going, which renews its wake and its claims. stop says why it must end, if it must."""
    wake = _own(tx, args.wake)
    agent, lease = wake.raised.agent, wake.lease
    tx.seen.append(runner_key(agent))
    if lease is None or wake.stage != "leased" or args.delivery not in (None, wake.deliveries):
        return Renewed(wake.id, agent, wake.task, "superseded", None)
    if stop := _why_stop(tx, wake, lease):
        return Renewed(wake.id, agent, wake.task, stop, None)
    # Renewing only once a third has gone keeps a run's heartbeat from filling the log.
    span = timedelta(seconds=lease.lease_seconds)
    due = lease.lease_until - span * 2 / 3
    if due <= tx.now:
        tx.emit(wake, WakeRenewed(tx.now + span), wake.project)
        due = tx.now + span / 3
    dues = [keep_alive(tx, task) for task in _claims(tx, wake)]
    return Renewed(wake.id, agent, wake.task, None, min(due, lease.deadline, *filter(None, dues)))


def _why_stop(tx: Tx, wake: Wake, lease: WakeLeased) -> Stop | None:
    if wake.stop_requested or tx.known(Token, lease.token_id).ended:
        return "stopped"
    if lease.deadline <= tx.now:
        return "budget"
    if wake.task is None:
        return None
    task = leased_task(tx, wake.task)
    if task.stage == "cancelled" and task.since >= wake.raised_at:
        return "cancelled"
    ours = [attempt for attempt in task.attempts if attempt.token_id == lease.token_id]
    return "taken_over" if ours and ours[-1].outcome in ("expired", "taken_over", "forced", "access_lost") else None


class StopWake(Command):
    wake: WakeId


class Stopping(Reply):
    wake: str
    state: Literal["stopping", "stopped"]


@command("wake_stop", STOPPER, positional=("wake",), destructive=True)
def stop_wake(tx: Tx, args: StopWake) -> Stopping:
    """Stop a run, or call off one that has not begun. For its requester, the agent's owner or a maintainer."""
    wake, caller = tx.get(Wake, args.wake), tx.caller
    if wake is None or not caller.role_in(wake.project):
        raise view.wake_not_found(args.wake)
    check(caller, STOPPER, wake.project)
    entitled = (wake.raised.requester, tx.known(Agent, wake.raised.agent).owner)
    if caller.handle not in entitled and caller.role_in(wake.project) != "maintainer":
        raise Refusal("access.role", "Only its requester, the agent's owner or a maintainer stops a run.", "Ask one.")
    if wake.stage == "finished":
        raise Refusal("wake.superseded", f"{wake.id} is already over.", "There is nothing to stop.")
    if not wake.running(tx.now):
        finish(tx, wake, "stopped")
        return Stopping(wake.id, "stopped")
    close_run(tx, wake)  # at once, so that stopping does not depend on the runner obeying
    tx.emit(wake, WakeStopped(), wake.project)
    return Stopping(wake.id, "stopping")


class GetWake(Input):
    wake: Annotated[WakeId, about("By default, the one that this run serves.")] | None = None


@query("wake_get", Access(scopes=("chat:read",)), positional=("wake",), rare=True)
async def get_wake(reader: Reader, args: GetWake) -> view.Context:
    """Read why you were woken. For a chat reply it holds the last 50 messages, ending with the one to answer."""
    run = reader.caller.token.grant.run
    if not (id := args.wake or (run.wake if run else None)):
        raise invalid("wake", "is required, because this is not a run's token")
    return await view.context(reader, id)


class ListWakes(Paged):
    project: ProjectKey | None = None
    agent: Handle | None = None
    task: TaskKey | None = None
    live: Annotated[bool, about("Only those that are not over.")] = False


@query("wakes", Access(person_only=True, role="viewer"), positional=("agent",))
async def wakes(reader: Reader, args: ListWakes) -> view.Wakes:
    """List wakes and their runs, newest first. A direct message's is shown only to its sender and the agent's owner."""
    project = project_of(args.task) if args.task else args.project
    return await view.wakes(reader, project, args.agent, args.task, args.page, live=args.live)
