"""A team: the owner of one log."""

from typing import Self

from domain.events import Entry, Event, State, Unfoldable
from domain.text import Text


class TeamCreated(Event, frozen=True):
    TOPIC = "team.created"
    name: Text


class TeamFounded(Event, frozen=True):
    """Someone in this team started another one, which has its own log."""

    TOPIC = "team.founded"
    team: str


class Team(State, frozen=True):
    KIND = "team"
    name: Text

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        if isinstance(entry.event, TeamCreated):
            return cls(id=entry.id, name=entry.event.name)
        raise Unfoldable(entry)

    def evolve(self, entry: Entry) -> Self:
        if isinstance(entry.event, TeamFounded):
            return self
        raise Unfoldable(entry)
