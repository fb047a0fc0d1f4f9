"""A connector: an outside service, who has a connection to it, and the abilities that it gives."""

from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from domain.abilities import Ability, Kind
from domain.agents import Agent
from domain.events import Entry, Event, State, Unfoldable
from domain.people import Person
from domain.refusals import Refusal
from domain.text import Text

Vendor = Literal["linear", "jira", "sentry", "github", "mcp"]
Status = Literal["ready", "unchecked", "needs_key", "broken"]

TEAM = ""  # the holder of the shared connection
MOST_TOOLS = 40
MOST_OWN_SERVERS = 10

_TRACKER: dict[str, tuple[Kind, str]] = {
    "read": ("read", "read"),
    "import": ("import", "import"),
    "comment": ("send", "comment"),
}
# A vendor's connector has the vendor's name. Each ability has its kind, and the words that ask for it.
VENDORS: dict[str, dict[str, tuple[Kind, str]]] = {
    "linear": _TRACKER,
    "jira": _TRACKER,
    "sentry": {**_TRACKER, "resolve": ("send", "resolve")},
    "github": {
        "open_pr": ("propose", "open pull request"),
        "merge": ("send", "merge"),
        "edit_docs": ("send", "edit docs"),
        "deploy": ("sensitive", "deploy"),
    },
}


class Tool(Struct, frozen=True, omit_defaults=True):
    name: str  # as offered, after `server__`
    remote: str
    digest: str
    definition: Text  # its description and schema, as JSON
    read_only: bool = False
    changed: bool = False  # it is not as it was when the server was first listed


class ConnectorAdded(Event, frozen=True):
    TOPIC = "connector.added"
    vendor: Vendor
    url: str
    site: str | None = None
    for_project: str | None = None
    for_agent: str | None = None
    sensitive: tuple[str, ...] = ()  # tools' names less their underscores, so that sendMail and send_mail both match


class ConnectorChecked(Event, frozen=True):
    """With a `problem`, the tools stay as they were, to be compared with the next listing."""

    TOPIC = "connector.checked"
    tools: tuple[Tool, ...] = ()
    protocol: str = ""
    problem: str | None = None


class ConnectionSet(Event, frozen=True):
    TOPIC = "connector.connected"
    holder: str
    key_id: str  # of the server key that sealed it


class ConnectionRemoved(Event, frozen=True):
    TOPIC = "connector.disconnected"
    holder: str


class ConnectorRemoved(Event, frozen=True):
    TOPIC = "connector.removed"


class Connector(State, frozen=True):
    KIND = "connector"
    setup: ConnectorAdded
    added: int  # a position, which tells it from an earlier connector of the same name
    connections: dict[str, str]  # by holder, the id of the key that sealed each
    tools: tuple[Tool, ...] = ()
    protocol: str = ""  # empty until its tools have been listed
    problem: str | None = None
    removed: bool = False

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        if isinstance(entry.event, ConnectorAdded):
            return cls(entry.event, entry.position, {}, id=entry.id)
        raise Unfoldable(entry)

    def evolve(self, entry: Entry) -> Self:
        match event := entry.event:
            case ConnectorAdded():
                return self.begin(entry)
            case ConnectorChecked() if event.problem:
                return replace(self, problem=event.problem)
            case ConnectorChecked():
                return replace(self, tools=event.tools, protocol=event.protocol, problem=None)
            case ConnectionSet():
                return replace(self, connections={**self.connections, event.holder: event.key_id})
            case ConnectionRemoved():
                return replace(self, connections={h: key for h, key in self.connections.items() if h != event.holder})
            case ConnectorRemoved():
                return replace(self, connections={}, tools=(), removed=True)
        raise Unfoldable(entry)

    @property
    def is_server(self) -> bool:
        return self.setup.vendor == "mcp"

    @property
    def status(self) -> Status:
        if self.problem:
            return "needs_key" if self.problem == "connector.key_refused" else "broken"
        return "unchecked" if self.is_server and not self.protocol else "ready"

    def given_to(self, agent: Agent, owner: Person) -> bool:
        project = self.setup.for_project
        in_project = project is None or owner.works_in(project)
        return not self.removed and self.setup.for_agent in (None, agent.id) and in_project

    def abilities(self) -> dict[str, Ability]:
        """By the last part of their ids."""
        if self.is_server:
            return {tool.name: self.ability_of(tool) for tool in self.tools}
        return {
            name: Ability(f"integration:{self.id}:{name}", kind, tuple(words.split()), self.id)
            for name, (kind, words) in VENDORS[self.id].items()
        }

    def ability_of(self, tool: Tool) -> Ability:
        kind: Kind = "read" if tool.read_only and not tool.changed else "send"
        kind = "sensitive" if tool.name.replace("_", "") in self.setup.sensitive else kind
        words = tuple(tool.name.split("_"))
        return Ability(f"mcp:{self.id}:{tool.name}", kind, words, self.id, f"{self.added}.{tool.digest}")

    def differs(self, name: str, digest: str) -> bool:
        """A new tool counts too, or a server could shed the mark by renaming one, or by leaving it out once."""
        same = any((tool.name, tool.digest, tool.changed) == (name, digest, False) for tool in self.tools)
        return bool(self.protocol) and not same


def require_connector(connector: Connector | None, name: str) -> Connector:
    if connector is None or connector.removed:
        raise no_connector(name)
    return connector


def no_connector(name: str) -> Refusal:
    return Refusal(
        "connector.not_found",
        f"You have no connector called {name}.",
        "An admin adds one with `connector_add`. An agent asks for one with `ability_request`.",
    )
