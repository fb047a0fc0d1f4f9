"""An agent's abilities, and how they came to be."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from domain.abilities import LEVELS, Ability, Credentials, Kind, Level, credentials_of, level_of, own, summary
from domain.agents import Agent, AgentUpdated, require_agent
from domain.people import Person
from projections.abilities.connectors import all_connectors
from projections.reader import Page, Reader, View


class AbilityInfo(Struct, omit_defaults=True):
    ability: str
    kind: Kind
    level: Level
    default: Level
    levels: tuple[Level, ...]  # those that it can be given
    credentials: Credentials | None = None
    lacks: str | None = None  # the capability without which its level does not matter


class Abilities(View):
    agent: str
    version: int
    owner: str
    personal: bool
    summary: str
    abilities: list[AbilityInfo]
    cursor: str | None


async def _agent(reader: Reader, handle: str) -> Agent:
    sql = "SELECT doc FROM views.agents WHERE team = %(team)s AND handle = %(handle)s"
    mine = reader.caller.agent if handle == reader.caller.handle else None
    return require_agent(next(iter(await reader.docs(Agent, sql, handle=handle)), mine), handle)


def _info(agent: Agent, ability: Ability, needs: tuple[str, ...], levels: tuple[Level, ...] = ()) -> AbilityInfo:
    return AbilityInfo(
        ability.id,
        ability.kind,
        level_of(agent.abilities, ability),
        ability.default,
        levels or LEVELS[LEVELS.index(ability.freest) :],
        credentials_of(agent.abilities, ability, personal=agent.personal) if ability.connector else None,
        None if not needs or any(scope in agent.capabilities for scope in needs) else needs[0],
    )


async def abilities(
    reader: Reader, handle: str, actions: Iterable[tuple[str, tuple[str, ...], tuple[Level, ...]]], page: Page
) -> Abilities:
    """`actions` is Crewlog's own, each with its scopes and levels. Connectors' abilities come first."""
    agent = await _agent(reader, handle)
    sql = "SELECT doc FROM views.people WHERE team = %(team)s AND handle = %(handle)s"
    [owner] = await reader.docs(Person, sql, handle=agent.owner)
    items = [
        _info(agent, ability, ("outside:read" if ability.kind in ("read", "import") else "outside:write",))
        for connector in await all_connectors(reader)
        if connector.given_to(agent, owner)
        for ability in connector.abilities().values()
    ]
    items += [_info(agent, own(name), scopes, levels) for name, scopes, levels in actions]
    further = {
        item.ability: item.level for item in items if not item.lacks and (item.kind, item.level) != ("own", "alone")
    }
    [start] = page.numbers() or [0]
    shown = page.of(items[start:], range(start + 1, len(items) + 1))
    return Abilities(agent.id, agent.version, agent.owner, agent.personal, summary(agent.id, further), *shown)


class ChosenLevel(Struct):
    ability: str
    level: Level | None  # null is the default
    credentials: Credentials | None


class AbilityChange(Struct):
    version: int
    at: datetime
    by: str
    abilities: list[ChosenLevel]
    connector: str | None
    connector_change: str | None


class AbilityHistory(View):
    agent: str
    changes: list[AbilityChange]
    cursor: str | None


class _Updated(Struct):
    version: int
    at: datetime
    actor: str
    data: AgentUpdated


async def history(reader: Reader, handle: str, page: Page) -> AbilityHistory:
    agent = await _agent(reader, handle)
    found = await reader.rows(
        _Updated,
        """SELECT version, at, actor, data FROM crewlog.events
           WHERE team = %(team)s AND stream = %(stream)s AND version < %(before)s::bigint
             AND coalesce(data -> 'abilities', data -> 'connector') IS NOT NULL
           ORDER BY version DESC LIMIT %(fetch)s""",
        stream=f"{Agent.KIND}:{agent.id}",
        before=page.before,
        fetch=page.fetch,
    )
    changes = [
        AbilityChange(
            row.version,
            row.at,
            row.actor,
            [ChosenLevel(id, each.level, each.credentials) for id, each in (row.data.abilities or {}).items()],
            row.data.connector,
            row.data.connector_change,
        )
        for row in found
    ]
    return AbilityHistory(agent.id, *page.of(changes, [row.version for row in found]))
