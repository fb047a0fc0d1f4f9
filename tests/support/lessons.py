"""Lessons to test with."""

from domain.tasks.events import TaskTransferred
from domain.tasks.state import Task
from tests.support.crew import REVISION, at


def of(reply):
    """The arguments that name a lesson at the version in a reply."""
    return {"learning": reply["learning"], "version": reply["version"]}


def done(crew):
    """A finished task. One serves the whole team."""
    if not hasattr(crew, "finished"):
        crew.finished = crew.ana.task_approve(**at(crew.submitted()), revision=REVISION)["task"]
    return crew.finished


def drafted(crew, by, lesson="Warm the cache", **more):
    args = {"lesson": lesson, "applies_when": "Always", "limitations": "None known"} | more
    return of(by.learning_draft(**{"task": done(crew), **args}))


def published(crew, by, lesson="Warm the cache", **more):
    return of(by.learning_publish(**drafted(crew, by, lesson, **more)))


def adopted(crew, lesson, steps=("Do it",)):
    return crew.ana.playbook_adopt(**lesson, steps=list(steps))["playbook"]


def change_task(crew, key):
    """No action changes a finished task, so the operator appends the event."""
    change = TaskTransferred(crew.max.handle, None)
    crew.server.wait(crew.server.gate.operate(crew.team, lambda tx: tx.emit(tx.known(Task, key), change, "WEB")))
