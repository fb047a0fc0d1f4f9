"""What a holder does between claiming and submitting, and changes of hands."""

from typing import Annotated, Any, Literal

import msgspec

from commands.action import Replay, command
from commands.fields import Branch, Handle, Prose, SessionRef, about
from commands.log.batch import Later, Tx
from commands.planning.links import require_subtasks_closed
from commands.planning.paths import Overlap, Paths, named, overlaps
from commands.tasks.shared import (
    WORK,
    Attempt,
    HoldersAttempt,
    Moved,
    OnTask,
    holders_person,
    load,
    move,
    new_lease,
)
from domain.access import Access
from domain.people import Person, present
from domain.refusals import invalid
from domain.tasks import holding
from domain.tasks.events import (
    TaskBlocked,
    TaskCancelled,
    TaskCheckpointed,
    TaskReleased,
    TaskResumed,
    TaskTransferred,
)
from domain.tasks.state import Task
from projections.tasks.rows import CANDIDATES, DEPENDENTS


class Checkpoint(OnTask):
    checkpoint: Annotated[Prose, about("What is done and learned, for a reader with none of your context.")]
    next_step: Prose
    attempt: HoldersAttempt | None = None
    branch: Branch | None = None
    session_ref: SessionRef | None = None
    paths: Paths | None = None


class Checkpointed(Moved):
    overlaps: list[Overlap] | msgspec.UnsetType = msgspec.UNSET


def _keep(reply: Checkpointed) -> object:
    """Paths can be erased, so neither a receipt nor a card holds any."""
    if not reply.overlaps:
        return reply
    return msgspec.structs.replace(reply, overlaps=[Overlap(each.task, each.holder, []) for each in reply.overlaps])


def _restore(tx: Tx, kept: Any) -> Checkpointed:
    reply = msgspec.convert(kept, Checkpointed)
    if reply.overlaps is not msgspec.UNSET:
        reply.overlaps = overlaps(tx, tx.known(Task, reply.task))
    return reply


@command("task_checkpoint", WORK, positional=("task", "checkpoint"), replay=Replay(_keep, _restore, fits_a_card=True))
def checkpoint(tx: Tx, args: Checkpoint) -> Checkpointed:
    """Save your progress and renew your lease. In review, it withdraws the submission."""
    task, ask = load(tx, args)
    holding.require_holder(task, ask)
    saved, next_step, branch = (
        tx.text(args.checkpoint),
        tx.text(args.next_step),
        tx.optional_text(args.branch),
    )
    event = TaskCheckpointed(new_lease(tx, task), saved, next_step, branch, args.session_ref, named(tx, args.paths))
    task = tx.emit(task, event, task.project)
    warnings = overlaps(tx, task) if args.paths else msgspec.UNSET
    return Checkpointed(task.id, task.version, task.stage, event.lease_until, warnings)


class SetState(OnTask):
    state: Literal["active", "blocked", "cancelled"]
    attempt: Annotated[Attempt, about("From your claim; none to cancel a ready task.")] | None = None
    next_step: Annotated[Prose, about("Required if blocked: what you need.")] | None = None
    force: Annotated[bool, about("People only: cancel your agent's task.")] = False


@command("task_state", WORK, positional=("task", "state"))
def set_state(tx: Tx, args: SetState) -> Moved:
    """Mark your task blocked or active again, or cancel a task for good. It clears any evidence."""
    task, ask = load(tx, args)
    if args.state == "cancelled":
        holding.may_cancel(task, ask, holders_person(tx, task), _open_dependents(tx, task), force=args.force)
        require_subtasks_closed(tx, task)
        return move(tx, task, TaskCancelled(tx.optional_text(args.next_step)))
    if args.state == "blocked" and args.next_step is None:
        raise invalid("next_step", "is required when blocking a task", "Say what would unblock it.")
    holding.require_holder(task, ask)
    lease_until, next_step = new_lease(tx, task), tx.optional_text(args.next_step)
    if args.state == "blocked" and next_step:
        return move(tx, task, TaskBlocked(lease_until, next_step))
    return move(tx, task, TaskResumed(lease_until, next_step))


def _open_dependents(tx: Tx, task: Task) -> list[str]:
    keys, changed = tx.ask(DEPENDENTS, task.id), tx.changed(Task)
    found = [key for key in keys if key not in changed]
    found += [key for key, other in changed.items() if task.id in other.dependencies and not other.closed]
    if not found and len(keys) == CANDIDATES:
        raise Later
    return found


class Release(OnTask):
    attempt: Annotated[Attempt, about("From your claim.")] | None = None
    force: Annotated[bool, about("People only: take it from its holder.")] = False


@command("task_release", WORK, positional=("task",))
def release(tx: Tx, args: Release) -> Moved:
    """Hand a task back to the board for someone else. Leave a checkpoint first."""
    task, ask = load(tx, args)
    if args.force:
        holding.may_force_release(task, ask, holders_person(tx, task))
    else:
        holding.may_release(task, ask)
    return move(tx, task, TaskReleased("forced" if args.force else "released"))


class Transfer(OnTask):
    owner: Annotated[Handle, about("The person who becomes accountable.")]


@command("task_transfer", Access(person_only=True, role="member"), positional=("task", "owner"))
def transfer(tx: Tx, args: Transfer) -> Moved:
    """Change who is accountable for a task. Its holder stays the same."""
    task, ask = load(tx, args)
    holding.may_transfer(task, ask)
    if not present(tx.get(Person, args.owner), args.owner).works_in(task.project):
        raise invalid("owner", f"must be a member or maintainer of {task.project}")
    renews = task.hold and task.hold.by == tx.caller.handle and not task.stale(tx.now)
    return move(tx, task, TaskTransferred(args.owner, new_lease(tx, task) if renews else task.lease_until))
