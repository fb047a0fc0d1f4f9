"""Chat. Each message is a stream of its own, so a channel holds no state and needs no creating."""

from typing import Self

from domain.events import Entry, Event, State
from domain.text import Text

GENERAL = "general"
QUESTIONS = "agent-questions"


def channel_place(name: str) -> str:
    return f"#{name}"


def direct_place(one: str, other: str) -> str:
    """Where two teammates talk in private."""
    return "@" + "+".join(sorted((one, other)))


def participants(place: str | None) -> list[str]:
    """Who may read a direct conversation. Any other place has none."""
    return place[1:].split("+") if place and place.startswith("@") else []


class ChatPosted(Event, frozen=True):
    TOPIC = "chat.posted"
    place: str
    text: Text
    people: tuple[str, ...] = ()  # who it mentions, or is sent to
    agents: tuple[str, ...] = ()
    reply_to: int | None = None


class Message(State, frozen=True):
    """Its id is its position in the log."""

    KIND = "message"
    CACHED = False
    project: str | None
    place: str | None

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        return cls(entry.project, entry.subject, id=entry.id)
