"""Rules about who holds a task. Each checks state and holder before version, to give the best reason."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from domain.access import Caller, require_person
from domain.refusals import Refusal, invalid, listed
from domain.tasks.state import Hold, Task


class Ask(Struct, frozen=True):
    """A caller's request to change a task that it read at `version`."""

    caller: Caller
    now: datetime
    version: int
    attempt: str | None = None


def refusal(task: Task, rule: str, reason: str, next: str, **facts: object) -> Refusal:
    """A refusal with the facts that a caller needs to carry on without another read."""
    if task.hold:
        facts = {"holder": task.hold.by, "lease_until": task.hold.lease_until, **facts}
    return Refusal(rule, reason, next, task=task.id, version=task.version, state=task.stage, **facts)


def require_open(task: Task) -> None:
    if task.closed:
        raise refusal(
            task,
            "task.closed",
            f"{task.id} is {task.stage}, which is final.",
            "Create a task for further work.",
        )


def require_version(task: Task, ask: Ask) -> None:
    if ask.version != task.version:
        raise refusal(
            task,
            "version.stale",
            f"{task.id} is at version {task.version}, not {ask.version}.",
            "Read it again with `task_get`, and repeat the call with its version if it still applies.",
        )


def require_holder(task: Task, ask: Ask, *, even_stale: bool = False) -> None:
    require_open(task)
    hold = task.hold
    if ask.attempt and task.attempts and (hold is None or hold.attempt != ask.attempt):
        raise refusal(
            task,
            "attempt.superseded",
            f"That attempt does not hold {task.id}: it was released, replaced or never given out.",
            "Stop working on it. Read it with `task_get`, and claim it again only if it is free.",
        )
    if hold is None:
        raise refusal(task, "task.state", f"Nobody holds {task.id}.", "Claim it first with `task_claim`.")
    if hold.by != ask.caller.handle:
        raise _held(task, hold, ask.now)
    # A browser is one person's one session, so it has no sibling to be told apart from.
    if ask.attempt is None and ask.caller.via != "web":
        raise invalid(
            "attempt",
            "is required",
            "Send the `attempt` that your claim returned. If it is lost, claim again with `takeover`.",
        )
    if task.stale(ask.now) and not even_stale:
        raise refusal(
            task,
            "lease.expired",
            f"Your lease on {task.id} has run out.",
            "Claim it again with `task_claim`, which keeps the checkpoint, and use the new `attempt`.",
        )
    require_version(task, ask)


def may_claim(
    task: Task, ask: Ask, waiting_on: Sequence[str], *, takeover: bool, session_ref: str | None
) -> Literal["expired", "taken_over"] | None:
    """Refuse the claim, or say what becomes of the attempt that it replaces."""
    require_open(task)
    hold, stale = task.hold, task.stale(ask.now)
    if hold and hold.by != ask.caller.handle:
        if not stale or task.stage == "review":
            raise _held(task, hold, ask.now)
    elif hold and not stale and not (takeover and _same_session(task, hold, session_ref)):
        raise refusal(
            task,
            "task.claimed",
            f"A session of {hold.by} holds {task.id} until {_moment(hold.lease_until)}.",
            "Pick another task. If that session is yours and lost its `attempt`, claim with `takeover` "
            "and the `session_ref` that it claimed with.",
        )
    _spare_other_sessions(task, ask)
    if task.reserved and task.assignee not in (ask.caller.handle, ask.caller.person.id):
        raise refusal(
            task,
            "task.assigned",
            f"{task.id} is reserved for {task.assignee}.",
            "Pick another task. A member can change that with `task_assign`.",
            assignee=task.assignee,
        )
    if waiting_on:
        raise refusal(
            task,
            "task.dependencies",
            f"{task.id} waits on {listed(waiting_on)}.",
            "Work on those first, or call `task_claim_next`.",
            waiting_on=list(waiting_on),
        )
    require_version(task, ask)
    return None if hold is None else "expired" if stale else "taken_over"


def _spare_other_sessions(task: Task, ask: Ask) -> None:
    """A run shares its agent's name, but may be for another person, who must not undo the agent's other work."""
    token = ask.caller.token
    run = token.grant.run
    if run is None or task.hold is None or task.attempts[-1].token_id == token.id:
        return
    if task.stage == "review":
        raise refusal(
            task,
            "access.run",
            f"{task.id} is in review, and claiming it would withdraw a submission that this run did not make.",
            "Answer with `comment_create`. A maintainer reopens the work with `task_request_changes`.",
        )
    if task.id != run.place and not task.stale(ask.now):
        raise _held(task, task.hold, ask.now, f"Another session is working on it. Keep to {run.place}.")


def may_release(task: Task, ask: Ask) -> None:
    require_holder(task, ask)
    if task.checkpoint_by != ask.caller.handle:
        raise refusal(
            task,
            "task.no_checkpoint",
            f"You have left no checkpoint on {task.id} for whoever comes next.",
            "Call `task_checkpoint`, then release it.",
        )


def may_force_release(task: Task, ask: Ask, holders_person: str | None) -> None:
    caller = ask.caller
    require_person(caller)
    require_open(task)
    if task.hold is None:
        raise refusal(task, "task.state", f"Nobody holds {task.id}.", "There is nothing to release.")
    if caller.handle != holders_person:
        if caller.role_in(task.project) != "maintainer":
            raise refusal(
                task,
                "access.role",
                f"Only {holders_person} or a maintainer may force {task.id} from {task.hold.by}.",
                "Ask one of them.",
            )
        if task.stage != "review" and not task.stale(ask.now):
            raise _held(task, task.hold, ask.now, f"Wait for the lease to end, or ask {holders_person}.")
    require_version(task, ask)


def may_cancel(task: Task, ask: Ask, holders_person: str | None, dependents: Sequence[str], *, force: bool) -> None:
    # A person who holds the task themselves is its holder, and needs the attempt like any other.
    over_agent = ask.attempt is None and task.hold is not None and task.hold.is_agent
    as_owner = ask.caller.handle == holders_person and (force or over_agent)
    if force or as_owner:
        require_person(ask.caller)
    require_open(task)
    if as_owner or (task.hold is None and ask.attempt is None):
        require_version(task, ask)
    else:
        require_holder(task, ask, even_stale=True)
    if dependents:
        raise refusal(
            task,
            "task.dependents",
            f"Open tasks depend on {task.id}: {listed(dependents)}.",
            "Cancel those first.",
            dependents=list(dependents),
        )


def may_assign(task: Task, ask: Ask) -> None:
    require_open(task)
    if task.hold and (task.stage == "review" or not task.stale(ask.now)):
        raise _held(task, task.hold, ask.now, "An assignment never takes over a claim. Have it released first.")
    require_version(task, ask)


def may_transfer(task: Task, ask: Ask) -> None:
    if ask.caller.handle != task.owner and ask.caller.role_in(task.project) != "maintainer":
        raise refusal(
            task, "access.role", f"Only its owner or a maintainer may transfer {task.id}.", "Ask one of them."
        )
    require_open(task)
    require_version(task, ask)


def _same_session(task: Task, hold: Hold, session_ref: str | None) -> bool:
    if session_ref is None:
        return task.attempts[-1].session_ref is None and hold.session_ref is None
    return session_ref in (task.attempts[-1].session_ref, hold.session_ref)


def _held(task: Task, hold: Hold, now: datetime, next: str | None = None) -> Refusal:
    if task.stage == "review":
        reason = f"{hold.by} holds {task.id}, which is in review."
    elif task.stale(now):
        reason = f"{hold.by} holds {task.id}, though its lease has run out."
        next = "Claim it with `task_claim` first."
    else:
        reason = f"{hold.by} holds {task.id} until {_moment(hold.lease_until)}."
    return refusal(task, "task.claimed", reason, next or "Pick another task, or call `task_claim_next`.")


def _moment(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S} UTC"
