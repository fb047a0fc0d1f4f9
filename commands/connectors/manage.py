"""Adding, connecting, refreshing and removing connectors."""

import re
from functools import partial
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from msgspec import Meta

from commands.abilities.outward import credential
from commands.action import Replay, command, query
from commands.fields import Command, ConnectorName, Handle, Paged, ProjectKey, about, shaped
from commands.log.batch import Tx
from commands.outside import gateway
from commands.outside.effects import Job
from commands.outside.link import Link
from commands.outside.network import Failure
from commands.outside.vault import CredentialRow
from domain.abilities import Credentials
from domain.access import PERSON, TEAMMATE, no_project
from domain.agents import Agent, AgentUpdated, require_agent
from domain.connectors import (
    MOST_OWN_SERVERS,
    MOST_TOOLS,
    TEAM,
    VENDORS,
    ConnectionRemoved,
    ConnectionSet,
    Connector,
    ConnectorAdded,
    ConnectorChecked,
    ConnectorRemoved,
    Tool,
    require_connector,
)
from domain.events import Change
from domain.people import MemberRemoved, Person
from domain.projects import Project
from domain.refusals import Refusal, invalid
from projections.abilities import connectors as view
from projections.abilities.rows import CONNECTORS
from projections.agents import ALL_AGENTS
from projections.reader import Reader, Reply

# No query, user name or password: an address is in the log for good, and a key belongs in `key`.
Address = Annotated[
    str,
    shaped(
        r"^https?://[A-Za-z0-9][A-Za-z0-9.-]{0,252}(:[1-9][0-9]{0,4})?(/[A-Za-z0-9._~/-]{0,500})?$",
        "an https:// address with no query, user name or password",
    ),
]
Key = Annotated[
    str,
    shaped("^[!-~]{8,4000}$", "8 to 4,000 characters with no spaces", **{"x-secret": True}),
    about("The API key or token; for Jira, email:token. It is never shown again."),
]
ToolName = Annotated[str, shaped("^[A-Za-z0-9_]{1,60}$", "a tool's name as offered, after server__", "lower")]
Whose = Annotated[Credentials, about("asker (the default) is your own connection; team is the shared one.")]

_APIS = {"linear": "https://api.linear.app/graphql", "github": "https://api.github.com"}
_SITES = {"linear": "https://linear.app", "github": "https://github.com"}


class Saved(Reply):
    connector: view.ConnectorInfo


def _saved(tx: Tx, name: str) -> Saved:
    return Saved(view.describe(tx.known(Connector, name), tx.caller.handle, tx.vault.key_id))


_AS_IT_IS_NOW = Replay(lambda reply: reply.connector.connector, _saved)


class AddConnector(Command):
    connector: Annotated[ConnectorName, about("linear, jira, sentry or github. Any other name is an MCP server.")]
    url: Annotated[Address, about("Its API's address. Linear and GitHub have a default.")] | None = None
    site: Annotated[Address, about("Where people browse it, if that is not on the API's host.")] | None = None
    key: Key | None = None
    for_project: Annotated[ProjectKey, about("Give it only to this project's agents.")] | None = None
    for_agent: Annotated[Handle, about("Give an MCP server only to this agent.")] | None = None
    sensitive: (
        Annotated[list[ToolName], Meta(max_length=MOST_TOOLS), about("Tools that buy, deploy or grant access.")] | None
    ) = None


@command("connector_add", TEAMMATE, positional=("connector", "url"), outside=True, replay=_AS_IT_IS_NOW)
def add(tx: Tx, args: AddConnector) -> Saved:
    """Add a tracker, GitHub or an MCP server. For admins, and for a personal agent's owner to give it a server."""
    name, event = args.connector, _setup(args)
    _may_manage(tx, event)
    if args.for_project and tx.get(Project, args.for_project) is None:
        raise no_project(args.for_project)
    if args.for_agent and sum(each.setup.for_agent == args.for_agent for each in everything(tx)) >= MOST_OWN_SERVERS:
        raise Refusal("connector.limit", f"{args.for_agent} has {MOST_OWN_SERVERS} servers of its own.", "Remove one.")
    if (was := tx.get(Connector, name)) and not was.removed:
        raise Refusal("connector.exists", f"There is a connector called {name}.", "Remove it, or choose another name.")
    connector = tx.emit(was, event) if was else tx.create(Connector, name, event)
    if args.key:
        connector = _connect(tx, connector, TEAM, args.key)
    return _check(tx, connector, args.key, "added")


def _setup(args: AddConnector) -> ConnectorAdded:
    name = args.connector
    vendor: Any = name if name in VENDORS else "mcp"
    if not (url := args.url or _APIS.get(name)):
        raise invalid("url", f"is required for {name}", "See the Connectors page of the manual for its form.")
    parts = urlsplit(url)
    if int(parts.netloc.partition(":")[2] or 1) > 65535:
        raise invalid("url", "has a port over 65535")
    if name == "sentry" and not re.search("/api/0/organizations/[^/]+/?$", url):
        raise invalid("url", "must be an organisation's, such as https://sentry.io/api/0/organizations/acme")
    if args.for_agent and args.for_project:
        raise invalid("for_agent", "cannot go with `for_project`", "Send one or the other.")
    if vendor != "mcp" and (args.for_agent or args.sensitive):
        raise invalid("for_agent" if args.for_agent else "sensitive", "is only for an MCP server")
    site = args.site or (_SITES[name] if url == _APIS.get(name) else f"{parts.scheme}://{parts.netloc}")
    sensitive = tuple(sorted({tool.removeprefix(f"{name}__").replace("_", "") for tool in args.sensitive or ()}))
    return ConnectorAdded(
        vendor, url, None if vendor == "mcp" else site.rstrip("/"), args.for_project, args.for_agent, sensitive
    )


def _may_manage(tx: Tx, setup: ConnectorAdded) -> None:
    agent = require_agent(tx.get(Agent, setup.for_agent), setup.for_agent) if setup.for_agent else None
    if not tx.caller.is_admin and not (agent and agent.personal and agent.owner == tx.caller.handle):
        reason = "Only an admin manages a connector, unless it is an MCP server of your own personal agent."
        raise Refusal("access.role", reason, "Ask an admin.")


def everything(tx: Tx) -> list[Connector]:
    names = dict.fromkeys((*tx.ask(CONNECTORS), *tx.changed(Connector)))
    return [connector for connector in tx.known_all(Connector, list(names)) if not connector.removed]


class OnConnector(Command):
    connector: ConnectorName


def _managed(tx: Tx, name: str) -> Connector:
    connector = require_connector(tx.get(Connector, name), name)
    _may_manage(tx, connector.setup)
    return connector


@command("connector_refresh", TEAMMATE, positional=("connector",), outside=True, replay=_AS_IT_IS_NOW)
def refresh(tx: Tx, args: OnConnector) -> Saved:
    """List an MCP server's tools again. One that has changed, or is new, goes back to ask."""
    connector = _managed(tx, args.connector)
    if not connector.is_server:
        raise invalid("connector", "is not an MCP server, so it has no tools to list")
    return _check(tx, connector, credential(tx, connector, TEAM), "refreshed")


def _check(tx: Tx, connector: Connector, key: str | None, change: Literal["added", "refreshed"]) -> Saved:
    """Listing is safe to repeat, so it needs no lease: after a crash the server stays as it was, or unchecked."""
    if connector.is_server:
        tx.job = Job(connector, key, gateway.list_tools, partial(_checked, change))
    return _saved(tx, connector.id)


def _checked(change: Literal["added", "refreshed"], tx: Tx, link: Link, result: Any) -> Saved:
    connector = tx.known(Connector, link.connector.id)
    if connector.removed or connector.added != link.connector.added:
        return _saved(tx, connector.id)
    if isinstance(result, Failure):
        event = ConnectorChecked(problem=result.rule)
    else:
        listed: list[gateway.Listed] = result[0]
        event = ConnectorChecked(tuple(_tool(tx, connector, each) for each in listed), link.clean(result[1])[:20])
    _new_versions(tx, tx.emit(connector, event), change)
    return _saved(tx, connector.id)


def _tool(tx: Tx, connector: Connector, tool: gateway.Listed) -> Tool:
    definition, changed = tx.text(tool.definition, source=connector.id), connector.differs(tool.name, tool.digest)
    return Tool(tool.name, tool.remote, tool.digest, definition, tool.read_only, changed)


def _new_versions(tx: Tx, connector: Connector, change: Literal["added", "refreshed", "removed"]) -> None:
    only = connector.setup.for_agent
    for agent in tx.known_all(
        Agent, [only] if only else list(dict.fromkeys((*tx.ask(ALL_AGENTS), *tx.changed(Agent))))
    ):
        if connector.given_to(agent, tx.known(Person, agent.owner)):
            tx.emit(agent, AgentUpdated(connector=connector.id, connector_change=change))


class Removed(Reply):
    connector: str


@command("connector_remove", TEAMMATE, positional=("connector",), destructive=True)
def remove(tx: Tx, args: OnConnector) -> Removed:
    """Remove a connector, delete every key to it and void its cards."""
    connector = _managed(tx, args.connector)
    tx.beside += [CredentialRow(connector.id, holder) for holder in connector.connections]
    tx.emit(connector, ConnectorRemoved())
    if connector.is_server:
        _new_versions(tx, connector, "removed")
    return Removed(connector.id)


class Disconnect(OnConnector):
    credentials: Whose = "asker"


class Connect(OnConnector):
    key: Key
    credentials: Whose = "asker"


def _connection(tx: Tx, args: Connect | Disconnect) -> tuple[Connector, str]:
    if args.credentials == "team":
        return _managed(tx, args.connector), TEAM
    return require_connector(tx.get(Connector, args.connector), args.connector), tx.caller.handle


@command("connector_connect", TEAMMATE, positional=("connector",), outside=True, replay=_AS_IT_IS_NOW)
def connect(tx: Tx, args: Connect) -> Saved:
    """Give or replace your own key to a connector, or the team's."""
    connector, holder = _connection(tx, args)
    connector = _connect(tx, connector, holder, args.key)
    return _check(tx, connector, args.key, "refreshed") if holder == TEAM else _saved(tx, connector.id)


def _connect(tx: Tx, connector: Connector, holder: str, key: str) -> Connector:
    if connector.id == "jira" and ":" not in key:
        raise invalid("key", "must be email:token for Jira")
    tx.beside.append(tx.vault.seal(tx.team, connector, holder, key))
    return tx.emit(connector, ConnectionSet(holder, tx.vault.key_id()))


@command("connector_disconnect", TEAMMATE, positional=("connector",), destructive=True)
def disconnect(tx: Tx, args: Disconnect) -> Saved:
    """Delete your own key to a connector, or the team's."""
    _disconnect(tx, *_connection(tx, args))
    return _saved(tx, args.connector)


def _disconnect(tx: Tx, connector: Connector, holder: str) -> None:
    if holder in connector.connections:
        tx.beside.append(CredentialRow(connector.id, holder))
        tx.emit(connector, ConnectionRemoved(holder))


def disconnect_a_leaver(tx: Tx, change: Change) -> None:
    if isinstance(change.entry.event, MemberRemoved):
        for connector in everything(tx):
            _disconnect(tx, connector, change.after.id)
            agent = tx.known(Agent, connector.setup.for_agent) if connector.setup.for_agent else None
            if agent and agent.personal and agent.owner == change.after.id:  # its key was theirs too
                _disconnect(tx, tx.known(Connector, connector.id), TEAM)


@query("connectors", PERSON)
async def connectors(reader: Reader, args: Paged) -> view.Connectors:
    """List the team's connectors, with their status and whether you and the team are connected."""
    return await view.connectors(reader, args.page)
