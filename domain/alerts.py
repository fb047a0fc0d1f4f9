"""Things that a person is told once. An alarm's id says what it is about, so a second one cannot be raised."""

from typing import Literal, Self

from domain.events import Entry, Event, State


class AlarmRaised(Event, frozen=True):
    TOPIC = "alarm.raised"
    kind: Literal["loop", "budget", "not_woken", "unclaimed"]
    person: str
    agent: str
    place: str


class Alarm(State, frozen=True):
    KIND = "alarm"

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        return cls(id=entry.id)


class ItemDismissed(Event, frozen=True):
    TOPIC = "inbox.dismissed"
    item: str


class Dismissal(State, frozen=True):
    KIND = "dismissal"

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        return cls(id=entry.id)
