"""A lesson from a finished task. Its draft is private for ever: publishing makes a copy, which can be erased."""

from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from domain.access import Caller
from domain.events import Entry, Event, State, Unfoldable
from domain.lessons.privacy import Keeper, reaches
from domain.refusals import Refusal
from domain.tasks.state import Task, project_of
from domain.text import Text


class Source(Struct, frozen=True):
    """The task, as it was when the lesson was written."""

    task: str
    version: int
    revision: str | None


class Wording(Struct, frozen=True):
    lesson: Text
    applies_when: Text
    limitations: Text

    @property
    def parts(self) -> tuple[Text, Text, Text]:
        return self.lesson, self.applies_when, self.limitations


class LearningDrafted(Event, frozen=True):
    TOPIC = "learning.drafted"
    keeper: Keeper
    source: Source
    draft: Wording


class LearningEdited(Event, frozen=True):
    """Holds only the parts that were given."""

    TOPIC = "learning.edited"
    source: Source
    lesson: Text | None = None
    applies_when: Text | None = None
    limitations: Text | None = None


class LearningPublished(Event, frozen=True):
    TOPIC = "learning.published"
    copy: Wording


class LearningUnshared(Event, frozen=True):
    TOPIC = "learning.unshared"


class LearningOutdated(Event, frozen=True):
    """Its task has changed."""

    TOPIC = "learning.outdated"


class LearningDeleted(Event, frozen=True):
    TOPIC = "learning.deleted"


Standing = Literal["draft", "published", "deleted"]


class Learning(State, frozen=True):
    KIND = "learning"
    keeper: Keeper
    written_with: str | None  # the token of its last draft or edit
    source: Source
    draft: Wording
    copy: Wording | None = None  # while it is published
    current: bool = True
    deleted: bool = False

    @property
    def project(self) -> str:
        return project_of(self.id)

    @property
    def standing(self) -> Standing:
        return "deleted" if self.deleted else "published" if self.copy else "draft"

    @property
    def wording(self) -> Wording:
        return self.copy or self.draft

    def kept_by(self, caller: Caller) -> bool:
        return reaches(caller, self.keeper, self.written_with)

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        if isinstance(event := entry.event, LearningDrafted):
            return cls(event.keeper, entry.origin.token_id, event.source, event.draft, id=entry.id)
        raise Unfoldable(entry)

    def evolve(self, entry: Entry) -> Self:
        match event := entry.event:
            case LearningEdited():
                given = event.lesson, event.applies_when, event.limitations
                draft = Wording(*(new or old for new, old in zip(given, self.draft.parts, strict=True)))
                token = entry.origin.token_id
                return replace(self, written_with=token, source=event.source, draft=draft, copy=None, current=True)
            case LearningPublished():
                return replace(self, copy=event.copy)
            case LearningUnshared():
                return replace(self, copy=None)
            case LearningOutdated():
                return replace(self, current=False)
            case LearningDeleted():
                return replace(self, copy=None, deleted=True)
        raise Unfoldable(entry)


def source_of(task: Task) -> Source:
    if task.stage != "done":
        reason = f"{task.id} is {task.stage}, and a lesson comes from a task that is done."
        raise Refusal("task.state", reason, "Until it is approved, keep what you learn with `note_save`.")
    return Source(task.id, task.version, task.submission.revision if task.submission else None)


def readable(learning: Learning | None, id: str, caller: Caller) -> Learning:
    """Someone else's draft looks the same as a lesson that does not exist."""
    there = learning and not learning.deleted and caller.role_in(learning.project)
    if learning and there and (learning.copy or learning.kept_by(caller)):
        return learning
    raise Refusal("learning.not_found", f"There is no lesson {id} that you can read.", "List them with `learnings`.")


def require_author(learning: Learning, caller: Caller) -> None:
    if not learning.kept_by(caller):
        reason = f"Only its author changes {learning.id}, with a token of their own."
        raise Refusal("learning.author", reason, f"Ask {learning.keeper.person}, or draft a lesson of your own.")


def require_standing(learning: Learning, wanted: Standing) -> None:
    if learning.standing != wanted:
        reason = f"{learning.id} is {'published already' if learning.copy else 'not published'}."
        raise Refusal("learning.state", reason, "Read it with `learning_get`.", state=learning.standing)


def require_current(learning: Learning) -> None:
    if not learning.current:
        reason = f"{learning.source.task} has changed since {learning.id} was written."
        raise Refusal("learning.outdated", reason, "Its author checks it, and renews it with `learning_edit`.")
