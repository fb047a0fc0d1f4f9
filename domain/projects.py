"""A project's settings."""

from typing import Literal, Self

from msgspec.structs import replace

from domain.events import Entry, Event, State, Unfoldable
from domain.text import Text

ReviewPolicy = Literal["independent", "owner_reviews"]


class ProjectCreated(Event, frozen=True):
    TOPIC = "project.created"
    name: Text
    review_policy: ReviewPolicy
    lease_seconds: int
    repository: Text | None = None


class ProjectUpdated(Event, frozen=True):
    """Holds only the settings that were given."""

    TOPIC = "project.updated"
    name: Text | None = None
    review_policy: ReviewPolicy | None = None
    lease_seconds: int | None = None
    repository: Text | None = None


class GuidanceChanged(Event, frozen=True):
    """A playbook has come, changed or gone."""

    TOPIC = "project.guidance_changed"


class Project(State, frozen=True):
    KIND = "project"
    name: Text
    review_policy: ReviewPolicy
    lease_seconds: int
    repository: Text | None = None
    guidance: int = 0  # rises whenever the terms of review change

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        if isinstance(event := entry.event, ProjectCreated):
            return cls(event.name, event.review_policy, event.lease_seconds, event.repository, id=entry.id)
        raise Unfoldable(entry)

    def evolve(self, entry: Entry) -> Self:
        if isinstance(entry.event, GuidanceChanged):
            return replace(self, guidance=self.guidance + 1)
        if isinstance(event := entry.event, ProjectUpdated):
            policy = event.review_policy or self.review_policy
            return replace(
                self,
                name=event.name or self.name,
                review_policy=policy,
                lease_seconds=event.lease_seconds or self.lease_seconds,
                repository=event.repository or self.repository,
                guidance=self.guidance + (policy != self.review_policy),
            )
        raise Unfoldable(entry)
