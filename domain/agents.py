"""An agent: what it is capable of, and the person who answers for it."""

from typing import Literal, Self, get_args

from msgspec import field
from msgspec.structs import replace

from domain.abilities import Setting, with_settings
from domain.events import Entry, Event, State, Unfoldable
from domain.refusals import Refusal, invalid

AgentKind = Literal["coding", "script"]

# Capabilities on agents and scopes on tokens share this vocabulary.
Scope = Literal[
    "tasks:read",
    "tasks:write",
    "planning:write",
    "comments:read",
    "comments:write",
    "questions:ask",
    "chat:read",
    "chat:write",
    "wakes:run",
    "sessions:write",
    "outside:read",
    "outside:write",
    "alerts:write",
    "lessons:read",
    "lessons:write",
    "notes:read",
    "notes:write",
]
SCOPES: tuple[Scope, ...] = get_args(Scope)
WORKER: tuple[Scope, ...] = (
    "chat:read",
    "chat:write",
    "comments:read",
    "comments:write",
    "lessons:read",
    "lessons:write",
    "notes:read",
    "notes:write",
    "questions:ask",
    "sessions:write",
    "tasks:read",
    "tasks:write",
    "wakes:run",
)
CHAT_RUN: tuple[Scope, ...] = (
    "chat:read",
    "chat:write",
    "comments:read",
    "lessons:read",
    "outside:read",
    "outside:write",
    "sessions:write",
    "tasks:read",
)

RUNS_PER_DAY = 100
MINUTES_PER_RUN = 60

# `ana.agent` is who Ana's token acts as when a model holds it. No one can create such a handle.
OWN_AGENT = ".agent"


class AgentCreated(Event, frozen=True):
    TOPIC = "agent.created"
    kind: AgentKind
    owner: str
    personal: bool
    capabilities: tuple[Scope, ...]


class AgentUpdated(Event, frozen=True):
    """Holds only the settings that were given. `holding` is what it held when its owner changed."""

    TOPIC = "agent.updated"
    kind: AgentKind | None = None
    owner: str | None = None
    capabilities: tuple[Scope, ...] | None = None
    paused: bool | None = None
    holding: tuple[str, ...] = ()
    open: bool | None = None
    runs_per_day: int | None = None
    minutes_per_run: int | None = None
    abilities: dict[str, Setting] | None = None  # an empty setting returns its ability to the default
    connector: str | None = None  # an MCP server of its own or its team's
    connector_change: Literal["added", "refreshed", "removed"] | None = None


class Agent(State, frozen=True):
    KIND = "agent"
    kind: AgentKind
    owner: str
    personal: bool
    capabilities: tuple[Scope, ...]
    paused: bool = False
    open: bool = False  # a personal agent that others may wake
    runs_per_day: int = RUNS_PER_DAY
    minutes_per_run: int = MINUTES_PER_RUN
    # (task, person) for each owner who took it on mid-attempt. Kept here so the task's version stands still.
    inherited: tuple[tuple[str, str], ...] = ()
    abilities: dict[str, Setting] = field(default_factory=dict)

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        if isinstance(event := entry.event, AgentCreated):
            return cls(event.kind, event.owner, event.personal, event.capabilities, id=entry.id)
        raise Unfoldable(entry)

    def evolve(self, entry: Entry) -> Self:
        if isinstance(event := entry.event, AgentUpdated):
            owner = event.owner or self.owner
            return replace(
                self,
                kind=event.kind or self.kind,
                owner=owner,
                capabilities=self.capabilities if event.capabilities is None else event.capabilities,
                paused=self.paused if event.paused is None else event.paused,
                open=self.open and owner == self.owner if event.open is None else event.open,
                runs_per_day=event.runs_per_day or self.runs_per_day,
                minutes_per_run=event.minutes_per_run or self.minutes_per_run,
                inherited=self.inherited + tuple((task, owner) for task in event.holding),
                abilities=with_settings(self.abilities, event.abilities or {}),
            )
        raise Unfoldable(entry)


def own_agent(person: str) -> Agent:
    """A person's own agent as it is before its first write records it."""
    return Agent("coding", person, True, WORKER, id=person + OWN_AGENT)


def require_agent(agent: Agent | None, handle: str) -> Agent:
    if agent is None:
        raise Refusal("member.not_found", f"No agent is called {handle}.", "List them with `agents`.")
    return agent


def require_unreserved(handle: str) -> None:
    if handle.endswith(OWN_AGENT):
        raise invalid("handle", f"ends in {OWN_AGENT}, which is kept for each person's own agent")
