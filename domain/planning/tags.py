"""Labels and milestones. A task holds their names, so removing one changes no task, and saving it again restores it."""

import unicodedata
from collections.abc import Iterable
from datetime import date
from typing import Literal, Self

from msgspec.structs import replace

from domain.events import Entry, Event, State, Unfoldable
from domain.refusals import Refusal
from domain.tasks.state import Task
from domain.text import Text

TagKind = Literal["label", "milestone"]

LONGEST_NAME = 50
MOST_LABELS = 20  # on one task
# As a regular expression's class: what separates, quotes or marks up a name, and what cannot be seen in one.
NOT_IN_NAMES = (
    r',"`<>\\\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff' "\U000e0000-\U000e007f"
)


class LabelSaved(Event, frozen=True):
    TOPIC = "label.saved"
    description: Text | None = None


class LabelRemoved(Event, frozen=True):
    TOPIC = "label.removed"


class MilestoneSaved(Event, frozen=True):
    TOPIC = "milestone.saved"
    description: Text | None = None
    due: date | None = None


class MilestoneRemoved(Event, frozen=True):
    TOPIC = "milestone.removed"


class Tag(State, frozen=True):
    """Its id is PROJECT/kind/name."""

    KIND = "tag"
    exists: bool = False
    description: Text | None = None
    due: date | None = None

    @classmethod
    def blank(cls, id: str) -> Self:
        return cls(id=id)

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        return cls.blank(entry.id).evolve(entry)

    def evolve(self, entry: Entry) -> Self:
        match event := entry.event:
            case LabelSaved():
                return replace(self, exists=True, description=event.description)
            case MilestoneSaved():
                return replace(self, exists=True, description=event.description, due=event.due)
            case LabelRemoved() | MilestoneRemoved():
                return replace(self, exists=False)
        raise Unfoldable(entry)


def plain_name(name: str) -> str:
    """One spelling for all the ways of typing it."""
    return unicodedata.normalize("NFC", " ".join(name.lower().split()))


def tag_id(project: str, kind: TagKind, name: str) -> str:
    return f"{project}/{kind}/{plain_name(name)}"


def tags_of(task: Task) -> list[str]:
    ids = [tag_id(task.project, "label", name) for name in task.labels]
    return [*ids, tag_id(task.project, "milestone", task.milestone)] if task.milestone else ids


def names_among(ids: Iterable[str], kind: TagKind) -> list[str]:
    return sorted(name for _, its, name in (id.split("/", 2) for id in ids) if its == kind)


def not_found(project: str, kind: TagKind, field: str) -> Refusal:
    return Refusal(
        f"{kind}.not_found",
        f"`{field}` is not a {kind} of {project}.",
        f"`roadmap` lists them. A person, or an agent with planning:write, adds one with `{kind}_save`.",
        field=field,
    )
