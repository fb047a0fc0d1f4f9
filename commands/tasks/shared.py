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
from domain.threads import LeaseRenewed, Thread
from projections.people import REVIEWERS
from projections.reader import Reply
from projections.tasks.rows import HELD_BY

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


def thread_of(tx: Tx, task: Task) -> Thread:
    return tx.known(Thread, task.id)


def leased_task(tx: Tx, key: str) -> Task:
    """The task, with any renewal of its lease."""
    task, thread = tx.get_many((Task, key), (Thread, key))
    if not isinstance(task, Task) or not isinstance(thread, Thread):
        raise task_not_found(key)
    return thread.leased(task)


def load(tx: Tx, args: OnTask) -> tuple[Task, Ask]:
    return leased_task(tx, args.task), Ask(tx.caller, tx.now, args.version, getattr(args, "attempt", None))


def held_by(tx: Tx, holder: str) -> list[Task]:
    keys = dict.fromkeys((*tx.ask(HELD_BY, holder), *tx.changed(Task)))
    return [task for task in tx.known_all(Task, list(keys)) if task.hold and task.hold.by == holder]


def renew(tx: Tx, task: Task) -> datetime:
    """Extend a lease without changing the task's version."""
    until = new_lease(tx, task)
    tx.emit(thread_of(tx, task), LeaseRenewed(until, task.version), task.project)
    return until


def keep_alive(tx: Tx, task: Task) -> datetime | None:
    """Renew a live lease once a third of it has gone, as heartbeats do. Returns when it is next due."""
    task = thread_of(tx, task).leased(task)
    if task.hold is None or task.stale(tx.now):
        return None
    margin = (new_lease(tx, task) - tx.now) * 2 / 3
    return (renew(tx, task) if task.hold.lease_until - margin <= tx.now else task.hold.lease_until) - margin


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
