"""Writing a lesson, sharing it and taking it back."""

from typing import Annotated

from commands.action import command
from commands.fields import Command, Prose, TaskKey, Version, about
from commands.lessons.playbooks import withdraw
from commands.lessons.shared import LearningId, erase, erase_all, new_id, require_version
from commands.log.batch import Tx
from commands.tasks.shared import leased_task
from domain.access import MAINTAINER, Access, allows, check
from domain.events import Change, Event
from domain.lessons.learnings import (
    Learning,
    LearningDeleted,
    LearningDrafted,
    LearningEdited,
    LearningOutdated,
    LearningPublished,
    LearningUnshared,
    Standing,
    Wording,
    readable,
    require_author,
    require_current,
    require_standing,
    source_of,
)
from domain.lessons.playbooks import Why
from domain.lessons.privacy import keeper
from domain.people import Person
from domain.refusals import Refusal
from domain.tasks.state import Task
from projections.lessons.rows import FROM_TASK
from projections.reader import Reply

WRITE = Access(scopes=("lessons:write",), role="member")

Lesson = Annotated[Prose, about("What was learned. Markdown.")]
AppliesWhen = Annotated[Prose, about("When it holds, in words that such a task would use.")]
Limitations = Annotated[Prose, about("Where it does not hold, or was not checked.")]


class SavedLearning(Reply):
    learning: str
    version: int
    state: Standing


def _saved(learning: Learning) -> SavedLearning:
    return SavedLearning(learning.id, learning.version, learning.standing)


class Draft(Command):
    task: Annotated[TaskKey, about("A task that is done.")]
    lesson: Lesson
    applies_when: AppliesWhen
    limitations: Limitations


@command("learning_draft", WRITE, positional=("task",), rare=True)
def draft(tx: Tx, args: Draft) -> SavedLearning:
    """Draft a lesson from a finished task. It is private to your person and their agents until it is published."""
    task = leased_task(tx, args.task)
    wording = Wording(*(tx.text(part, private=True) for part in (args.lesson, args.applies_when, args.limitations)))
    event = LearningDrafted(keeper(tx.caller.person), source_of(task), wording)
    return _saved(tx.create(Learning, new_id(tx, task.project, "L"), event, task.project))


class OnLearning(Command):
    learning: LearningId
    version: Annotated[Version, about("Of the lesson, as you read it.")]


def _load(tx: Tx, args: OnLearning) -> Learning:
    learning = readable(tx.get(Learning, args.learning), args.learning, tx.caller)
    check(tx.caller, WRITE, learning.project)
    return learning


def _own(tx: Tx, args: OnLearning) -> Learning:
    learning = _load(tx, args)
    require_author(learning, tx.caller)
    return learning


def _take_back(tx: Tx, learning: Learning, args: OnLearning, event: Event, why: Why) -> SavedLearning:
    require_version(learning, args.version, "learning_get")
    after = tx.emit(learning, event, learning.project)
    if learning.copy:
        withdraw(tx, learning, why)
        erase(tx, learning.copy.lesson.position, f"The lesson was {why}.", learning.project)
    return _saved(after)


@command("learning_publish", WRITE, positional=("learning",), rare=True)
def publish(tx: Tx, args: OnLearning) -> SavedLearning:
    """Share your draft lesson with everyone who reads its project."""
    learning = _own(tx, args)
    require_standing(learning, "draft")
    require_current(learning)
    require_version(learning, args.version, "learning_get")
    parts = list(map(tx.texts(learning.draft.parts, None).said, learning.draft.parts))
    tx.has_text = False  # none of it is in the reply
    if any(part.erased for part in parts):
        raise Refusal("text.not_found", f"Text of {learning.id} was erased.", "Write it again with `learning_edit`.")
    copy = Wording(*(tx.text(part.text) for part in parts))
    return _saved(tx.emit(learning, LearningPublished(copy), learning.project))


class Edit(OnLearning):
    lesson: Lesson | None = None
    applies_when: AppliesWhen | None = None
    limitations: Limitations | None = None


@command("learning_edit", WRITE, positional=("learning",), rare=True)
def edit(tx: Tx, args: Edit) -> SavedLearning:
    """Change your lesson, and tie it to its task as that is now. It is private again, and its playbook is withdrawn."""
    learning = _own(tx, args)
    given = args.lesson, args.applies_when, args.limitations
    parts = (None if part is None else tx.text(part, private=True) for part in given)
    return _take_back(
        tx, learning, args, LearningEdited(source_of(tx.known(Task, learning.source.task)), *parts), "edited"
    )


@command("learning_unshare", WRITE, positional=("learning",), rare=True)
def unshare(tx: Tx, args: OnLearning) -> SavedLearning:
    """Make your lesson private again, and withdraw its playbook. A maintainer may, once its author has left."""
    learning = _load(tx, args)
    if not (allows(tx.caller, MAINTAINER, learning.project) and _author_left(tx, learning)):
        require_author(learning, tx.caller)
    require_standing(learning, "published")
    return _take_back(tx, learning, args, LearningUnshared(), "unshared")


def _author_left(tx: Tx, learning: Learning) -> bool:
    person = tx.known(Person, learning.keeper.person)
    return keeper(person) != learning.keeper or not person.works_in(learning.project)


@command("learning_delete", WRITE, positional=("learning",), rare=True, destructive=True)
def delete(tx: Tx, args: OnLearning) -> SavedLearning:
    """Erase your lesson and all its drafts, for good, and withdraw its playbook."""
    learning = _own(tx, args)
    saved = _take_back(tx, learning, args, LearningDeleted(), "deleted")
    erase_all(tx, learning)
    return saved


def outdate(tx: Tx, change: Change) -> None:
    """When a finished task changes, its lessons wait for their authors. Archiving is not one of a task's own events."""
    task = change.before
    if isinstance(task, Task) and task.stage == "done":
        tx.settle(Learning)
        for learning in tx.known_all(Learning, tx.ask(FROM_TASK, task.id)):
            if learning.current:
                withdraw(tx, tx.emit(learning, LearningOutdated(), task.project), "outdated")
