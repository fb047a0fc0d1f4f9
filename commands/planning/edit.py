"""Editing a task, and archiving it."""

from typing import Annotated, Any

from msgspec.structs import replace

from commands.action import command
from commands.fields import Command, Prose, TaskKey, Title, Version, about
from commands.log.batch import Tx
from commands.planning.links import dependencies_named, refuse_cycle, refuse_descendant, require_parent
from commands.planning.tags import TIDY, Due, Labels, TagName, labels_named, milestone_named, save_new_labels
from commands.tasks.create import Criteria, Dependencies, Priority
from commands.tasks.shared import WORK, Attempt, Moved, OnTask, leased_task, load, move, new_lease, thread_of
from commands.wakes.raising import follow_dependencies
from domain.planning.editing import STAND_INS, check_edit, check_rewording, may_edit
from domain.planning.plans import TaskArchived
from domain.refusals import invalid
from domain.tasks.events import Clearable, TaskEdited
from domain.tasks.holding import Ask, refusal, require_version
from domain.tasks.state import Stage, Task
from projections.reader import Reply


class Edit(OnTask):
    attempt: Annotated[Attempt, about("If you hold the task.")] | None = None
    title: Title | None = None
    description: Prose | None = None
    criteria: Annotated[Criteria, about("Maintainers only. Replaces them all, and clears the evidence.")] | None = None
    priority: Priority | None = None
    labels: Annotated[Labels, about("Replaces them all.")] | None = None
    milestone: TagName | None = None
    due: Due | None = None
    dependencies: Annotated[Dependencies, about("Replaces them all. Only a maintainer may leave one out.")] | None = (
        None
    )
    parent: TaskKey | None = None
    clear: Annotated[list[Clearable], about("Fields to empty. An empty value leaves a field as it is.")] | None = None


@command("task_edit", WORK, positional=("task",), rare=True)
def edit(tx: Tx, args: Edit) -> Moved:
    """Change a task's title, description, criteria, priority, labels, milestone, due date, dependencies or parent."""
    task, ask = load(tx, args)
    save_new_labels(tx, task.project, args.labels)
    as_holder = may_edit(task, ask)
    event = _cleared(
        task, TaskEdited(**_new_texts(tx, task, ask, args), **_new_values(tx, task, args)), args.clear or []
    )
    if event == TaskEdited():
        return Moved(task.id, task.version, task.stage)
    added = dependencies_named(
        tx, task.project, [key for key in event.dependencies or () if key not in task.dependencies]
    )
    unfinished = [dependency.id for dependency in added if dependency.stage != "done"]
    check_edit(task, ask, event, unfinished)
    if event.parent:
        require_parent(tx, task.project, event.parent)
        refuse_descendant(tx, task, event.parent)
    moved = move(tx, task, replace(event, lease_until=new_lease(tx, task) if as_holder else task.lease_until))
    if unfinished or event.parent:
        refuse_cycle(tx, tx.known(Task, task.id), "dependencies" if unfinished else "parent")
    if event.dependencies is not None:
        follow_dependencies(tx, task, tx.known(Task, task.id))
    return moved


def _new_texts(tx: Tx, task: Task, ask: Ask, args: Edit) -> dict[str, Any]:
    """Text that is sent back as it was read is no change, so it needs no maintainer and clears no evidence."""
    texts = tx.texts((task.title, task.description, *task.criteria), None)
    tx.has_text = False  # none of it is in the reply
    new: dict[str, Any] = {}
    for name in ("title", "description"):
        if (given := getattr(args, name)) and given.strip() != (texts.plain(getattr(task, name)) or "").strip():
            new[name] = tx.text(given)
    was = [texts.said(criterion).text.strip() for criterion in task.criteria]
    if args.criteria and [criterion.strip() for criterion in args.criteria] != was:
        new["criteria"] = tuple(map(tx.text, args.criteria))
    elif (new or (task.description and "description" in (args.clear or ()))) and any(c in STAND_INS for c in was):
        check_rewording(task, ask)
        new["criteria"] = tuple(map(tx.text, was))  # which clears the evidence
    return new


def _new_values(tx: Tx, task: Task, args: Edit) -> dict[str, Any]:
    given = {
        "priority": args.priority,
        "labels": labels_named(tx, task.project, args.labels) if args.labels else None,
        "milestone": args.milestone and milestone_named(tx, task.project, args.milestone),
        "due": args.due,
        "dependencies": tuple(dict.fromkeys(args.dependencies or ())) or None,
        "parent": args.parent,
    }
    return {name: value for name, value in given.items() if value not in (None, getattr(task, name))}


def _cleared(task: Task, event: TaskEdited, names: list[Clearable]) -> TaskEdited:
    for name in names:
        if getattr(event, name) is not None:
            raise invalid("clear", f"names {name}, which is also given a new value", "Send one or the other.")
    filled = [name for name in dict.fromkeys(names) if getattr(task, name)]
    lists = {name: () for name in filled if name in ("labels", "dependencies")}
    return replace(event, cleared=tuple(name for name in filled if name not in lists), **lists)


class Archive(Command):
    task: TaskKey
    restore: Annotated[bool, about("Put it back on the board.")] = False
    version: Annotated[Version, about("If given, it must be the current one.")] | None = None


class Archived(Reply):
    task: str
    version: int
    state: Stage
    archived: bool


@command("task_archive", TIDY, positional=("task",))
def archive(tx: Tx, args: Archive) -> Archived:
    """Hide a done or cancelled task from the board. Its version does not change, and search still finds it."""
    task = leased_task(tx, args.task)
    if task.stage != "done" and task.stage != "cancelled":
        raise refusal(task, "task.state", f"{task.id} is still open.", "Finish or cancel it first.")
    require_version(task, Ask(tx.caller, tx.now, task.version if args.version is None else args.version))
    if (thread := thread_of(tx, task)).archived == args.restore:
        tx.emit(thread, TaskArchived(task.stage, not args.restore), task.project)
    return Archived(task.id, task.version, task.stage, not args.restore)
