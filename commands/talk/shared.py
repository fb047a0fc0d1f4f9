"""What comments, questions and chat have in common."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

from msgspec import UNSET, UnsetType, field

from commands.fields import Command, TaskKey, about
from commands.log.batch import Tx
from commands.tasks.shared import Attempt, leased_task, renew
from domain.agents import Agent
from domain.people import Person
from domain.tasks.holding import Ask, require_holder
from domain.tasks.state import Task
from projections.reader import Reply


class AboutTask(Command, kw_only=True):
    task: TaskKey
    attempt: Annotated[Attempt, about("If you hold the task; renews your lease.")] | None = None


class Sent(Reply, kw_only=True):
    lease_until: datetime | UnsetType = UNSET
    woke: list[str] = field(default_factory=list)
    not_woken: dict[str, str] = field(default_factory=dict)


def speak_on(tx: Tx, args: AboutTask, *, holder_only: bool = False) -> tuple[Task, datetime | UnsetType]:
    """The task, and its lease if this write renews it. An attempt that is given must be the live one."""
    task = leased_task(tx, args.task)
    if args.attempt is None and not holder_only:
        return task, UNSET
    require_holder(task, Ask(tx.caller, tx.now, task.version, args.attempt))
    return task, renew(tx, task)


def addressed(tx: Tx, project: str, handles: Iterable[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those of these handles that are people who can read the project, and those that are agents."""
    handles = [handle for handle in handles if handle != tx.caller.handle]
    people = tuple(person.id for person in tx.get_all(Person, handles) if person and person.role_in(project))
    return people, tuple(agent.id for agent in tx.get_all(Agent, handles) if agent)
