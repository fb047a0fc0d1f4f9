"""Erasing an event's text. The database deletes it when it sees this event, and at no other time."""

from typing import Self

from domain.events import Entry, Event, State
from domain.text import Text


class TextRedacted(Event, frozen=True):
    TOPIC = "text.redacted"
    position: int
    reason: Text


class Redaction(State, frozen=True):
    """Its id is the position whose text is erased."""

    KIND = "redaction"
    CACHED = False

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        return cls(id=entry.id)
