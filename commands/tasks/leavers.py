"""What becomes of tasks when the person behind them can no longer work in the project."""

from commands.log.batch import Tx
from commands.tasks.shared import holders_person
from domain.agents import Agent, AgentUpdated
from domain.events import Change
from domain.people import Person, ProjectRoleSet
from domain.tasks.events import TaskReleased, TaskTransferred
from domain.tasks.state import Task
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
    for task in tx.known_all(Task, tx.ask(TASKS_OF_PERSON, project, leaver)):
        person = holders_person(tx, task)
        if person == leaver:
            tx.emit(task, TaskReleased("access_lost", owner_left=task.owner == leaver), project)
        else:
            tx.emit(task, TaskTransferred(person), project)
