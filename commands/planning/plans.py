"""A holder's plan and checklist."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from commands.action import command
from commands.fields import Command, Prose, TaskKey, Title, Version, about, shaped
from commands.log.batch import Tx
from commands.tasks.shared import WORK, HoldersAttempt, leased_task, renew, thread_of
from domain.planning.plans import MOST_ITEMS, Item, PlanSaved, Progress, check_ticks, in_outline_order
from domain.refusals import invalid
from domain.tasks.holding import Ask, require_holder
from projections.reader import Reply

ItemId = Annotated[str, shaped("^[A-Za-z0-9][A-Za-z0-9._-]{0,39}$", "an item's id, such as 2 or add-tests", "lower")]
ItemIds = Annotated[list[ItemId], Meta(max_length=MOST_ITEMS)]


class Step(Struct):
    text: Title
    id: Annotated[ItemId, about("Default: its place, from 1.")] | None = None
    parent: ItemId | None = None
    done: bool = False


class Plan(Command):
    task: TaskKey
    attempt: HoldersAttempt | None = None
    plan: Annotated[Prose, about("Markdown.")] | None = None
    checklist: Annotated[list[Step], Meta(max_length=MOST_ITEMS), about("Replaces it.")] | None = None
    tick: Annotated[ItemIds, about("Item ids.")] | None = None
    untick: ItemIds | None = None
    clear: list[Literal["plan", "checklist"]] | None = None
    # Holders send it with every other write, so it is checked rather than refused.
    version: Annotated[Version, Meta(extra_json_schema={"x-hidden": True})] | None = None


class Planned(Reply):
    task: str
    version: int
    checklist_progress: Progress | None
    lease_until: datetime | UnsetType = UNSET


@command("task_plan", WORK, positional=("task", "plan"))
def plan(tx: Tx, args: Plan) -> Planned:
    """Write your task's plan and checklist, or tick items. It renews your lease and keeps the version."""
    task = leased_task(tx, args.task)
    require_holder(task, Ask(tx.caller, tx.now, task.version if args.version is None else args.version, args.attempt))
    saved = _saved(tx, args)
    check_ticks(saved, thread_of(tx, task).checklist)
    thread = tx.emit(thread_of(tx, task), saved, task.project)
    return Planned(task.id, task.version, thread.ticked, renew(tx, task))


def _saved(tx: Tx, args: Plan) -> PlanSaved:
    clear = args.clear or []
    if not (args.plan or args.checklist or args.tick or args.untick or clear):
        raise invalid("plan", "is required, unless you send `checklist`, `tick`, `untick` or `clear`")
    for name in clear:
        if getattr(args, name):
            raise invalid("clear", f"names {name}, which is also given a new value", "Send one or the other.")
    steps = enumerate(args.checklist or (), 1)
    items = in_outline_order([Item(s.id or str(place), tx.text(s.text), s.parent, s.done) for place, s in steps])
    checklist = items if items or "checklist" in clear else None
    ticked, unticked = tuple(args.tick or ()), tuple(args.untick or ())
    return PlanSaved(tx.optional_text(args.plan), "plan" in clear, checklist, ticked, unticked)
