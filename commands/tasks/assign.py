"""Reserving a task for someone."""

from typing import Annotated

from commands.action import command
from commands.fields import Command, Handle, TaskKey, Version, about
from commands.log.batch import Tx
from commands.talk.shared import Sent
from commands.tasks.shared import WORK, leased_task, move, waiting_on
from commands.wakes.raising import wake_all
from domain.agents import Agent
from domain.people import Person, present
from domain.refusals import invalid
from domain.tasks.events import TaskAssigned
from domain.tasks.holding import Ask, may_assign
from domain.tasks.state import Stage

NOBODY = "none"


class Assign(Command):
    task: TaskKey
    assignee: Annotated[Handle, about("A person or agent, or none to lift the reservation.")]
    version: Annotated[Version, about("If given, it must be the current one.")] | None = None


class Assigned(Sent):
    task: str
    version: int
    state: Stage
    assignee: str | None


@command("task_assign", WORK, positional=("task", "assignee"), rare=True)
def assign(tx: Tx, args: Assign) -> Assigned:
    """Reserve a ready or stale task for a person or agent. An agent is woken once the task can be claimed."""
    task, assignee = leased_task(tx, args.task), None if args.assignee == NOBODY else args.assignee
    may_assign(task, Ask(tx.caller, tx.now, task.version if args.version is None else args.version))
    if assignee:
        agent = tx.get(Agent, assignee)
        person = tx.known(Person, agent.owner) if agent else present(tx.get(Person, assignee), assignee)
        if not person.works_in(task.project) or (agent and "tasks:write" not in agent.capabilities):
            raise invalid("assignee", f"cannot work in {task.project}", "Choose someone who can.")
    moved = move(tx, task, TaskAssigned(assignee))
    waiting = bool(waiting_on(tx, task))
    woke, not_woken = wake_all(tx, filter(None, [assignee]), "assignment", task.project, task.id, waiting=waiting)
    return Assigned(moved.task, moved.version, moved.state, assignee, woke=woke, not_woken=not_woken)
