"""A deed: one thing that an agent asked Crewlog to do. While it waits for a person, it is shown as a card."""

from datetime import datetime, timedelta
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from domain.abilities import Level
from domain.events import Entry, Event, State, Unfoldable, Via
from domain.refusals import Refusal
from domain.text import Text

CardKind = Literal["approval", "connect", "ability_request"]
# `granted` is a call that the agent must repeat itself, because its reply is for the agent alone.
Stage = Literal["pending", "granted", "running", "done", "failed", "unknown", "denied", "expired", "void"]

CARD_LASTS = timedelta(hours=24)
LEASE = timedelta(seconds=60)  # well beyond the longest that an outside call may take
MOST_OPEN = 20  # cards an agent


class Request(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Exactly what would be done, for whom, and on what terms."""

    action: str
    arguments: Text
    ability: str
    level: Level
    agent: str
    owner: str
    person: str  # whose request the agent was serving
    token_id: str
    via: Via
    place: str
    # Apart from the arguments, which people are shown, because each would let another session take the task.
    attempt: str | None = None
    session_ref: str | None = None
    connector: str | None = None
    connection: str | None = None  # its holder
    definition: str = ""
    target: str | None = None  # an item's key, or a repository


UNSHOWN = ("attempt", "session_ref")


class ApprovalRequested(Event, frozen=True):
    TOPIC = "approval.requested"
    kind: CardKind
    request: Request
    summary: Text  # what the conversation shows
    people: tuple[str, ...]  # whose inbox it is in
    expires_at: datetime


class ApprovalAllowed(Event, frozen=True):
    TOPIC = "approval.allowed"


class ApprovalDenied(Event, frozen=True):
    TOPIC = "approval.denied"
    note: Text | None = None


class ApprovalExpired(Event, frozen=True):
    TOPIC = "approval.expired"


class ApprovalVoided(Event, frozen=True):
    TOPIC = "approval.voided"
    rule: str


class EffectStarted(Event, frozen=True):
    """Committed before anything is sent. `request` is here when no card came first."""

    TOPIC = "effect.started"
    lease_until: datetime
    request: Request | None = None


class EffectFinished(Event, frozen=True):
    TOPIC = "effect.finished"
    outcome: Literal["done", "failed", "unknown"]
    result: Text | None = None
    rule: str | None = None
    retry_after: int | None = None
    task: str | None = None  # that it imported


class Deed(State, frozen=True):
    KIND = "deed"
    request: Request
    project: str
    created_at: datetime
    stage: Stage
    until: datetime  # when its card expires, or its lease ends
    kind: CardKind | None = None  # None if it needed no card
    people: tuple[str, ...] = ()
    decided_by: str | None = None
    note: Text | None = None
    rule: str | None = None
    finished: EffectFinished | None = None

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        event, project = entry.event, entry.project or ""
        if isinstance(event, ApprovalRequested):
            until = event.expires_at
            return cls(event.request, project, entry.at, "pending", until, event.kind, event.people, id=entry.id)
        if isinstance(event, EffectStarted) and event.request:
            return cls(event.request, project, entry.at, "running", event.lease_until, id=entry.id)
        raise Unfoldable(entry)

    def evolve(self, entry: Entry) -> Self:
        match event := entry.event:
            case ApprovalAllowed():
                return replace(self, stage="granted", decided_by=entry.origin.actor)
            case ApprovalDenied():
                return replace(self, stage="denied", decided_by=entry.origin.actor, note=event.note)
            case ApprovalExpired():
                return replace(self, stage="expired")
            case ApprovalVoided():
                return replace(self, stage="void", rule=event.rule)
            case EffectStarted():
                return replace(self, stage="running", until=event.lease_until)
            case EffectFinished():
                return replace(self, stage=event.outcome, rule=event.rule, finished=event)
        raise Unfoldable(entry)

    @property
    def subject(self) -> str:
        return self.request.agent

    @property
    def open(self) -> bool:
        return self.stage in ("pending", "granted", "running")

    def stage_at(self, now: datetime) -> Stage:
        """Time alone ends a card or a lease, whether or not an event has said so yet."""
        if self.open and self.until <= now:
            return "unknown" if self.stage == "running" else "expired"
        return self.stage


class OriginLinked(Event, frozen=True):
    TOPIC = "origin.linked"
    task: str


class Linked(State, frozen=True):
    """The task that an outside item or an alert opened. Its id says which, so there cannot be a second."""

    KIND = "origin"
    task: str

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        if isinstance(entry.event, OriginLinked):
            return cls(entry.event.task, id=entry.id)
        raise Unfoldable(entry)


def no_card(id: str) -> Refusal:
    return Refusal("approval.not_found", f"There is no approval {id} that you can read.", "Check the id.")
