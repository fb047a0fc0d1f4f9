"""A playbook: the steps that a maintainer made of a lesson. Adopting the lesson again makes its next version."""

from typing import Literal, Self

from msgspec.structs import replace

from domain.events import Entry, Event, State, Unfoldable
from domain.lessons.learnings import Wording
from domain.tasks.state import project_of
from domain.text import Text

Why = Literal["edited", "unshared", "deleted", "outdated"]
Status = Literal["active", "archived", "withdrawn"]


class PlaybookAdopted(Event, frozen=True):
    TOPIC = "playbook.adopted"
    learning: str
    learning_version: int
    task: str
    wording: Wording  # the lesson's published copy
    steps: tuple[Text, ...]


class PlaybookArchived(Event, frozen=True):
    TOPIC = "playbook.archived"


class PlaybookWithdrawn(Event, frozen=True):
    """`why` is what happened to its lesson."""

    TOPIC = "playbook.withdrawn"
    why: Why


class Playbook(State, frozen=True):
    KIND = "playbook"
    adopted: PlaybookAdopted
    status: Status = "active"

    @property
    def project(self) -> str:
        return project_of(self.id)

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        if isinstance(entry.event, PlaybookAdopted):
            return cls(entry.event, id=entry.id)
        raise Unfoldable(entry)

    def evolve(self, entry: Entry) -> Self:
        match entry.event:
            case PlaybookArchived():
                return replace(self, status="archived")
            case PlaybookWithdrawn():
                return replace(self, status="withdrawn")
        return self.begin(entry)


def playbook_of(learning: str) -> str:
    """WEB-P31 is made of WEB-L31."""
    project, _, number = learning.rpartition("-L")
    return f"{project}-P{number}"
