"""Who may edit a task, and what only a maintainer may change."""

from collections.abc import Sequence

from domain.access import MAINTAINER, allows, require_person
from domain.refusals import Refusal, listed
from domain.tasks.events import TaskEdited
from domain.tasks.holding import Ask, refusal, require_holder, require_open, require_version
from domain.tasks.state import Task

DEFAULT_CRITERION = "The task is done as its title and description say."
# What an import gives a task that has no criteria, or too many. With one of these, the task's own text sets the bar.
STAND_INS = (DEFAULT_CRITERION, "Everything under Criteria in the description holds.")


def may_edit(task: Task, ask: Ask) -> bool:
    """Held work is its holder's or a maintainer's to edit. Returns whether the caller does so as its holder."""
    require_open(task)
    if ask.attempt is None and (task.hold is None or allows(ask.caller, MAINTAINER, task.project)):
        require_version(task, ask)
        return False
    require_holder(task, ask)
    return True


def check_edit(task: Task, ask: Ask, edit: TaskEdited, unfinished: Sequence[str]) -> None:
    """`unfinished` are the new dependencies that are not done."""
    if what := _loosens(task, edit):
        require_person(ask.caller)
        if ask.caller.role_in(task.project) != "maintainer":
            raise refusal(task, "access.role", f"Only a maintainer may {what}.", "Ask one, in a comment.")
    if unfinished and task.hold:
        raise refusal(
            task,
            "task.state",
            f"{task.id} is held, so it cannot start to wait on {listed(unfinished)}.",
            "Release it first, or make that work a subtask of it.",
        )


def check_rewording(task: Task, ask: Ask) -> None:
    """For a task with one of the `STAND_INS`."""
    if not allows(ask.caller, MAINTAINER, task.project):
        reason = f"The title and description of {task.id} stand for its criteria, so only a maintainer may change them."
        raise refusal(task, "access.role", reason, "Ask one, in a comment, to change them or to write criteria.")


def _loosens(task: Task, edit: TaskEdited) -> str | None:
    """The changes by which a worker could lower the bar for its own work."""
    if edit.criteria:
        return "change criteria"
    if edit.dependencies is not None and not set(task.dependencies) <= set(edit.dependencies):
        return "remove a dependency"
    if task.parent and (edit.parent or "parent" in edit.cleared):
        return "take a subtask from its parent"
    return None


def cycle(field: str, ring: Sequence[str]) -> Refusal:
    """Each task of `ring` would wait for the next, and the last for the first."""
    shown = [*ring[:4], "…", *ring[-3:]] if len(ring) > 8 else list(ring)
    return Refusal(
        "task.cycle",
        f"None of these could ever finish, as each would wait for the next: {' → '.join([*shown, ring[0]])}.",
        f"Change `{field}`. A task waits for its dependencies, and a parent for its subtasks.",
        field=field,
    )
