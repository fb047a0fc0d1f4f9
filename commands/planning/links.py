"""What a task is tied to: its dependencies, its parent and its subtasks."""

from collections import defaultdict
from collections.abc import Sequence

from commands.log.batch import Later, Tx
from domain.access import task_not_found
from domain.events import Change
from domain.planning.editing import cycle
from domain.planning.plans import Progress, SubtasksChanged
from domain.refusals import invalid, listed
from domain.tasks.holding import refusal, require_open
from domain.tasks.state import Task, project_of
from domain.threads import Thread
from projections.planning.rows import ABOVE, ANCESTORS, OPEN_SUBTASKS, Above


def _tasks(tx: Tx, project: str, field: str, keys: Sequence[str]) -> list[Task]:
    for key in keys:
        if project_of(key) != project:
            raise invalid(field, f"names {key}, which is not in {project}")
    for key, task in zip(keys, tx.get_all(Task, keys), strict=True):
        if task is None:
            raise task_not_found(key)
    return tx.known_all(Task, keys)


def dependencies_named(tx: Tx, project: str, keys: Sequence[str]) -> list[Task]:
    tasks = _tasks(tx, project, "dependencies", list(dict.fromkeys(keys)))
    for task in tasks:
        if task.stage == "cancelled":
            raise refusal(task, "task.dependencies", f"{task.id} is cancelled.", "Take it out of `dependencies`.")
    return tasks


def require_parent(tx: Tx, project: str, key: str) -> None:
    require_open(*_tasks(tx, project, "parent", [key]))


def refuse_descendant(tx: Tx, task: Task, parent: str) -> None:
    """An import can leave open work under a closed task, which waits for nothing, so `refuse_cycle` stops there."""
    if tx.known(Thread, task.id).subtasks is None:
        return
    settle_subtasks(tx)
    if task.id in (line := tx.ask(ANCESTORS, parent)):
        raise cycle("parent", line[line.index(task.id) :: -1])


def refuse_cycle(tx: Tx, task: Task, field: str) -> None:
    """Call it once the task's new links are emitted. Any cycle that they close passes through the task."""
    changed = tx.changed(Task) | {id: state for (kind, id), state in tx.states.items() if kind is Task}
    dependents = defaultdict(list)
    for each in changed.values():
        for key in () if each.closed else each.dependencies:
            dependents[key].append(each.id)
    stored: dict[str, Above] = {}

    def waiting_for(key: str) -> list[str | None]:
        """The batch's word on the tasks that it changed, and the view's on the rest."""
        row, fresh = stored.get(key) or Above(key, None, []), changed.get(key)
        parent = row.parent if fresh is None else None if fresh.closed else fresh.parent
        return [parent, *dependents.get(key, ()), *(other for other in row.dependents if other not in changed)]

    while True:
        waits_for: dict[str, str] = {}
        reached = [task.id]
        for key in reached:
            for other in waiting_for(key):
                if other and other not in waits_for:
                    waits_for[other] = key
                    reached.append(other)
            if task.id in waits_for:
                raise cycle(
                    field,
                    [
                        "the new task" if key == task.id and task.version == 1 else key
                        for key in _ring(task.id, waits_for)
                    ],
                )
        # One lookup brings all that is above a task, so only a link made in this batch can call for another.
        if not (unread := [key for key in reached if key not in stored]):
            return
        tx.prefetch((ABOVE, (key,)) for key in unread)
        stored |= {row.task: row for key in unread for row in tx.ask(ABOVE, key)}


def _ring(start: str, waits_for: dict[str, str]) -> list[str]:
    ring = [start]
    while (key := waits_for[ring[-1]]) != start:
        ring.append(key)
    return ring


def require_subtasks_closed(tx: Tx, task: Task) -> None:
    count = tx.known(Thread, task.id).subtasks
    if count is None or count.done == count.total:
        return
    settle_subtasks(tx)  # only to name the right ones
    still_open = tx.ask(OPEN_SUBTASKS, task.id)
    raise refusal(
        task,
        "task.subtasks",
        f"{task.id} has open subtasks: {listed(still_open)}.",
        "Finish or cancel those first.",
        subtasks=still_open,
    )


def settle_subtasks(tx: Tx) -> None:
    """Make sure that the view lists subtasks as they are."""
    if any(task.parent for task in tx.changed(Task).values()) or any(t.subtasks for t in tx.changed(Thread).values()):
        raise Later


def count_subtasks(tx: Tx, change: Change) -> None:
    """A parent's thread, which is loaded with it anyway, says whether any subtask is open."""
    before, task = change.before, change.after
    if type(task) is not Task:
        return
    was = before if isinstance(before, Task) else None
    if not task.parent and not (was and was.parent):
        return
    for parent in dict.fromkeys(each.parent for each in (was, task) if each and each.parent):
        old, new = _share(was, parent), _share(task, parent)
        if old != new:
            thread = tx.known(Thread, parent)
            count = thread.subtasks or Progress(0, 0)
            done, total = count.done + new.done - old.done, count.total + new.total - old.total
            tx.emit(thread, SubtasksChanged(task.id, done, total), task.project)


def _share(task: Task | None, parent: str) -> Progress:
    if task is None or task.parent != parent or task.stage == "cancelled":
        return Progress(0, 0)
    return Progress(int(task.stage == "done"), 1)
