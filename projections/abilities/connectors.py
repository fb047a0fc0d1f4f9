"""Connectors with their status, and the tools that they offer a caller."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from domain.abilities import Level, level_of
from domain.access import Caller
from domain.agents import Scope
from domain.connectors import TEAM, Connector, Status, Tool, Vendor
from domain.refusals import RULES
from projections.reader import Page, Reader, View
from projections.text import Said

Connection = Literal["none", "connected", "locked"]  # locked: sealed under another key file


async def all_connectors(reader: Reader) -> list[Connector]:
    return await reader.docs(
        Connector, "SELECT doc FROM views.connectors WHERE team = %(team)s AND NOT removed ORDER BY name"
    )


class ConnectorInfo(Struct):
    connector: str
    kind: Vendor
    url: str
    site: str | None
    for_project: str | None
    for_agent: str | None
    status: Status | Literal["locked"]
    reason: str | None
    team_connection: Connection
    your_connection: Connection
    abilities: dict[str, Level]  # each with its default


class Connectors(View):
    connectors: list[ConnectorInfo]
    cursor: str | None


def describe(connector: Connector, person: str, key_id: Callable[[], str]) -> ConnectorInfo:
    def connection(holder: str) -> Connection:
        sealed_by = connector.connections.get(holder)
        return "none" if sealed_by is None else "connected" if sealed_by == key_id() else "locked"

    setup, team, own = connector.setup, connection(TEAM), connection(person)
    status: Status | Literal["locked"] = connector.status
    problem = connector.problem
    if "locked" in (team, own):
        status, problem = "locked", "connector.locked"
    elif not connector.is_server and "connected" not in (team, own):
        status, problem = "needs_key", "connector.needs_key"
    return ConnectorInfo(
        connector=connector.id,
        kind=setup.vendor,
        url=setup.url,
        site=setup.site,
        for_project=setup.for_project,
        for_agent=setup.for_agent,
        status=status,
        reason=RULES[problem][1] if problem else None,
        team_connection=team,
        your_connection=own,
        abilities={ability.id: ability.default for ability in connector.abilities().values()},
    )


async def connectors(reader: Reader, page: Page) -> Connectors:
    found = [each for each in await all_connectors(reader) if each.id > (page.cursor or "")][: page.fetch]
    items = [describe(each, reader.caller.handle, reader.key_id) for each in found]
    return Connectors(*page.of(items, [each.id for each in found]))


def reaches(caller: Caller, connector: Connector) -> bool:
    project = connector.setup.for_project
    given = caller.agent is not None and connector.given_to(caller.agent, caller.person)
    return given and (project is None or caller.works_in(project))


def scope_for(connector: Connector, tool: Tool) -> Scope:
    return "outside:read" if connector.ability_of(tool).kind == "read" else "outside:write"


class Offered(Struct):
    tool: str
    level: Level
    read_only: bool
    definition: Said  # JSON: its description, and the schema of its arguments


async def offered(reader: Reader) -> list[Offered]:
    caller = reader.caller
    if caller.agent is None or caller.agent.paused:
        return []
    usable = [
        (f"{connector.id}__{tool.name}", level, tool)
        for connector in await all_connectors(reader)
        if reaches(caller, connector) and describe(connector, TEAM, reader.key_id).status == "ready"
        for tool in connector.tools
        if scope_for(connector, tool) in caller.scopes
        and (level := level_of(caller.agent.abilities, connector.ability_of(tool))) != "never"
    ]
    texts = await reader.texts((tool.definition for *_, tool in usable), None)
    return [
        Offered(name, level, tool.read_only and not tool.changed, texts.said(tool.definition))
        for name, level, tool in sorted(usable, key=lambda each: each[0])
    ]


async def within_reach(reader: Reader) -> set[str]:
    """The names of the vendors' abilities that the caller has at any level but never, and `tool` for any server's."""
    caller = reader.caller
    return {
        "tool" if connector.is_server else name
        for connector in await all_connectors(reader)
        if caller.agent and reaches(caller, connector) and connector.status == "ready"
        for name, ability in connector.abilities().items()
        if level_of(caller.agent.abilities, ability) != "never"
    }
