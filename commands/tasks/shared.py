"""What the task actions have in common."""

from datetime import datetime, timedelta
from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from commands.fields import Command, TaskKey, Version, about, shaped
from commands.log.batch import Tx
from domain.access import Access, task_not_found
from domain.agents import Agent
from domain.events import Event
from domain.people import Person
from domain.projects import Project
from domain.tasks.holding import Ask
from domain.tasks.review import Panel
from domain.tasks.state import Stage, Task
from projections.people import REVIEWERS
from projections.reader import Reply

READ = Access(scopes=("tasks:read",), role="viewer")
WORK = Access(scopes=("tasks:write",), role="member")

Attempt = Annotated[str, shaped("^[A-Za-z0-9_-]{1,100}$", "the `attempt` that your claim returned")]
# Optional only in the browser, so tools and routes declare it as required.
HoldersAttempt = Annotated[Attempt, about("From your claim."), Meta(extra_json_schema={"x-required": True})]


class OnTask(Command):
    task: TaskKey
    version: Annotated[Version, about("From your last reply.")]


class Moved(Reply):
    task: str
    version: int
    state: Stage
    lease_until: datetime | UnsetType = UNSET


def load(tx: Tx, args: OnTask) -> tuple[Task, Ask]:
    task = tx.get(Task, args.task)
    if task is None:
        raise task_not_found(args.task)
    return task, Ask(tx.caller, tx.now, args.version, getattr(args, "attempt", None))


def move(tx: Tx, task: Task, event: Event) -> Moved:
    task = tx.emit(task, event, task.project)
    return Moved(task.id, task.version, task.stage, task.hold.lease_until if task.hold else UNSET)


def new_lease(tx: Tx, task: Task) -> datetime:
    return tx.now + timedelta(seconds=tx.known(Project, task.project).lease_seconds)


def holders_person(tx: Tx, task: Task) -> str | None:
    if task.hold is None:
        return None
    return tx.known(Agent, task.hold.by).owner if task.hold.is_agent else task.hold.by


def waiting_on(tx: Tx, task: Task) -> list[str]:
    return [dependency.id for dependency in tx.known_all(Task, task.dependencies) if dependency.stage != "done"]


def panel(tx: Tx, task: Task) -> Panel:
    tx.settle(Person)
    reviewers = tx.ask(REVIEWERS, task.project)
    project, agents = tx.known(Project, task.project), tx.known_all(Agent, task.agents)
    return Panel(project, reviewers.maintainers, reviewers.sole_person, agents)
