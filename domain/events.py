"""What every aggregate shares: its events, their envelope and its state."""

from datetime import datetime
from typing import ClassVar, Literal, Self

from msgspec import Struct

Via = Literal["rest", "mcp", "web", "admin"]


class Event(Struct, frozen=True, omit_defaults=True):
    """A fact. Its topic and fields are a storage format."""

    TOPIC: ClassVar[str]


class Origin(Struct, frozen=True):
    """Who caused an event. It always comes from the credential."""

    actor: str
    kind: Literal["person", "agent", "operator"]
    token_id: str | None
    on_behalf_of: str | None
    via: Via

    @property
    def person(self) -> str:
        return self.on_behalf_of or self.actor


# Whoever can reach the database. No handle has brackets, so nobody can pass for it.
OPERATOR = Origin("(operator)", "operator", None, None, "admin")


class Entry(Struct, frozen=True):
    """An event at its place in the log. The first two names are the ones `eventsourcing` expects."""

    originator_id: str
    originator_version: int
    position: int
    at: datetime
    origin: Origin
    project: str | None
    subject: str | None
    event: Event

    @property
    def id(self) -> str:
        return self.originator_id.partition(":")[2]


class State(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """An aggregate. Its stream is `KIND:id`, and its version is that stream's sequence number."""

    KIND: ClassVar[str]
    CACHED: ClassVar[bool] = True  # off for kinds that are many and seldom read again

    id: str
    version: int = 0

    @property
    def subject(self) -> str:
        """What its events are about, for the audit view and for those who wait."""
        return self.id

    @classmethod
    def blank(cls, id: str) -> Self | None:
        """The state of a stream with no events, for kinds that are never created as such."""
        return None

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        """The state after the stream's first event."""
        raise Unfoldable(entry)

    def evolve(self, entry: Entry) -> Self:
        """The state after a later event."""
        raise Unfoldable(entry)


class Change(Struct, frozen=True):
    """An entry with its aggregate on both sides: what projections and reactions are given."""

    entry: Entry
    before: State | None
    after: State


class Unfoldable(Exception):
    def __init__(self, entry: Entry) -> None:
        super().__init__(f"{entry.originator_id} cannot apply {entry.event.TOPIC} at position {entry.position}.")
