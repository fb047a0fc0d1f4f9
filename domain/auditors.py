"""A database login that reads one team's `audit` schema."""

from typing import Self

from msgspec.structs import replace

from domain.events import Entry, Event, State, Unfoldable


class AuditorGranted(Event, frozen=True):
    """It replaces any earlier login of that name."""

    TOPIC = "auditor.granted"
    login: str


class AuditorRevoked(Event, frozen=True):
    TOPIC = "auditor.revoked"


class Auditor(State, frozen=True):
    KIND = "auditor"
    login: str | None = None

    @classmethod
    def blank(cls, id: str) -> Self:
        return cls(id=id)

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        return cls.blank(entry.id).evolve(entry)

    def evolve(self, entry: Entry) -> Self:
        match event := entry.event:
            case AuditorGranted():
                return replace(self, login=event.login)
            case AuditorRevoked():
                return replace(self, login=None)
        raise Unfoldable(entry)
