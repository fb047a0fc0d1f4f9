"""What becomes of tasks when the person behind them can no longer work in the project."""

from commands.log.batch import Tx
from commands.tasks.shared import holders_person, thread_of
from domain.agents import Agent, AgentUpdated
from domain.events import Change
from domain.people import Person, ProjectRoleSet
from domain.tasks.events import TaskAssigned, TaskReleased, TaskTransferred
from domain.tasks.state import Task
from domain.threads import Thread
from projections.tasks.rows import TASKS_OF_PERSON


def hand_back(tx: Tx, change: Change) -> None:
    match change.entry.event:
        case ProjectRoleSet(project=project, role=None | "viewer"):
            _leave(tx, change.after.id, project)
        case AgentUpdated(owner=str(owner), holding=holding):
            person = tx.known(Person, owner)
            for task in tx.known_all(Task, holding):
                if not person.works_in(task.project):
                    tx.emit(task, TaskReleased("access_lost"), task.project)


def _leave(tx: Tx, leaver: str, project: str) -> None:
    tx.settle(Task, Agent)
    keys = tx.ask(TASKS_OF_PERSON, project, leaver)
    tx.get_all(Thread, keys)  # together, not one by one below
    for task in tx.known_all(Task, keys):
        person = holders_person(tx, task)
        if task.hold is None and task.assignee and _person_behind(tx, task.assignee) == leaver:
            task = tx.emit(task, TaskAssigned(None), project)
        if person == leaver:
            tx.emit(task, TaskReleased("access_lost", owner_left=task.owner == leaver), project)
        elif task.owner == leaver:
            tx.emit(task, TaskTransferred(person, thread_of(tx, task).leased(task).lease_until), project)


def _person_behind(tx: Tx, handle: str) -> str:
    return agent.owner if (agent := tx.get(Agent, handle)) else handle
