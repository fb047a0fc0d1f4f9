"""Creating a task."""

from datetime import datetime, timedelta
from typing import Annotated

from msgspec import Meta

from commands.action import command
from commands.fields import Command, ProjectKey, Prose, TaskKey, Title, about
from commands.log.batch import Tx, memo_key, memo_need
from commands.planning.links import dependencies_named, refuse_cycle, require_parent
from commands.planning.tags import Due, Labels, TagName, labels_named, milestone_named, save_new_labels
from commands.tasks.shared import WORK, Moved
from domain.refusals import Refusal
from domain.tasks.events import TaskCreated
from domain.tasks.holding import refusal
from domain.tasks.state import Task
from domain.threads import Thread
from projections.lookups import Need
from projections.tasks.rows import TASK_COUNT

DUPLICATE_WINDOW = timedelta(minutes=10)
_MOST_TWINS = 20

Twin = tuple[str, datetime]  # a task with the same title, and when it was created

Criteria = Annotated[list[Prose], Meta(max_length=100)]
Dependencies = Annotated[list[TaskKey], Meta(max_length=200)]
Priority = Annotated[int, Meta(ge=0, le=4)]


class CreateTask(Command):
    title: Annotated[Title, about("Up to 500 characters.")]
    criteria: Annotated[Criteria, Meta(min_length=1), about("1 to 100 checkable conditions of being done.")]
    project: ProjectKey | None = None
    description: Prose | None = None
    dependencies: Annotated[Dependencies, about("Tasks that must be done first.")] | None = None
    priority: Annotated[Priority, about("0 (highest) to 4; default 2.")] = 2
    parent: Annotated[TaskKey, about("Makes it a subtask.")] | None = None
    labels: Labels | None = None
    milestone: TagName | None = None
    due: Due | None = None
    allow_duplicate: Annotated[bool, about("Create it although you just made one with this title.")] = False


def _title_key(handle: str, args: CreateTask) -> str:
    return memo_key("title", handle, args.project or "", args.parent or "", *args.title.casefold().split())


def _needs(handle: str, args: CreateTask) -> list[Need]:
    return [memo_need(_title_key(handle, args)), (TASK_COUNT, (args.project,))] if args.project else []


@command("task_create", WORK, positional=("title",), preload=_needs)
def create(tx: Tx, args: CreateTask) -> Moved:
    """Add a task to the board."""
    assert args.project
    title_key = _title_key(tx.caller.handle, args)
    tx.prefetch([memo_need(title_key), (TASK_COUNT, (args.project,))])
    twins = _open_twins(tx, title_key, args.parent)
    if twins and not args.allow_duplicate:
        raise _duplicate(tx.known(Task, twins[0][0]))
    dependencies = dependencies_named(tx, args.project, args.dependencies) if args.dependencies else []
    if args.parent:
        require_parent(tx, args.project, args.parent)
    save_new_labels(tx, args.project, args.labels)
    event = TaskCreated(
        title=tx.text(args.title),
        criteria=tuple(map(tx.text, args.criteria)),
        priority=args.priority,
        description=tx.optional_text(args.description),
        dependencies=tuple(task.id for task in dependencies),
        waiting_on=tuple(task.id for task in dependencies if task.stage != "done"),
        parent=args.parent,
        labels=labels_named(tx, args.project, args.labels) if args.labels else (),
        milestone=args.milestone and milestone_named(tx, args.project, args.milestone),
        due=args.due,
    )
    task = tx.create(Task, next_key(tx, args.project), event, args.project)
    if event.parent and event.waiting_on:
        refuse_cycle(tx, task, "dependencies")
    tx.nothing_yet(Thread.blank(task.id))
    tx.remember(title_key, [*twins, (task.id, tx.now)][-_MOST_TWINS:], DUPLICATE_WINDOW)
    return Moved(task.id, task.version, task.stage)


def next_key(tx: Tx, project: str) -> str:
    number = tx.ask(TASK_COUNT, project) + 1
    while f"{project}-{number}" in tx.changed(Task):
        number += 1
    return f"{project}-{number}"


def _open_twins(tx: Tx, title_key: str, parent: str | None) -> list[Twin]:
    """One that has since been given another title or parent is a twin no longer."""
    recent = {key: at for key, at in tx.recall(title_key, list[Twin]) or () if tx.now < at + DUPLICATE_WINDOW}
    return [
        (task.id, recent[task.id])
        for task in tx.known_all(Task, list(recent))
        if not task.closed and task.parent == parent and task.title.position == task.created_position
    ]


def _duplicate(twin: Task) -> Refusal:
    return refusal(
        twin,
        "task.duplicate",
        f"You created {twin.id} with this title less than ten minutes ago.",
        f"Use {twin.id}. If you do mean a second task, send `allow_duplicate`.",
    )
