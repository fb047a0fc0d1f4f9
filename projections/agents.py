"""Agents, with their tokens."""

from collections.abc import Iterator
from datetime import datetime

import msgspec
from msgspec import Struct

from domain.agents import Agent, AgentKind, Scope
from domain.events import Change
from projections.lookups import Lookup, keys
from projections.presence import Presence, presence
from projections.reader import PAGE_BYTES, Page, Reader, View
from projections.tables import Row
from projections.tokens import TokenInfo, describe, last_uses, oversees, tokens_of

RECENT_TOKENS = 10


class AgentRow(Row):
    TABLE = "views.agents"
    KEY = ("handle",)
    handle: str
    owner: str
    doc: Agent


def project(change: Change, agent: Agent) -> Iterator[Row]:
    yield AgentRow(agent.id, agent.owner, agent)


ALL_AGENTS = keys("SELECT handle FROM views.agents WHERE team = %(team)s ORDER BY handle")
OWNER: Lookup[str | None] = Lookup(
    str | None, "SELECT owner FROM views.agents WHERE team = %(team)s AND handle = arg ->> 0"
)


class AgentInfo(Struct):
    handle: str
    version: int
    kind: AgentKind
    owner: str
    personal: bool
    paused: bool
    open: bool
    presence: Presence
    runs_per_day: int
    minutes_per_run: int
    capabilities: tuple[Scope, ...]
    last_used_at: datetime | None
    tokens: list[TokenInfo]
    more_tokens: bool = False  # the `tokens` query lists them all


class Agents(View):
    agents: list[AgentInfo]
    cursor: str | None


async def agents(reader: Reader, page: Page) -> Agents:
    found = await reader.docs(
        Agent,
        "SELECT doc FROM views.agents WHERE team = %(team)s AND handle > %(after)s ORDER BY handle LIMIT %(fetch)s",
        after=page.cursor or "",
        fetch=page.fetch,
    )
    tokens: dict[str, list[TokenInfo]] = {agent.id: [] for agent in found}
    overseen = [agent.id for agent in found if oversees(reader.caller, agent.owner)]
    for row in await tokens_of(reader, overseen, RECENT_TOKENS + 1):
        tokens[row.doc.grant.holder].append(describe(reader, row))
    used = await last_uses(reader, overseen)
    about = await presence(reader, list(tokens))
    items = [
        AgentInfo(
            agent.id,
            agent.version,
            agent.kind,
            agent.owner,
            agent.personal,
            agent.paused,
            agent.open,
            about[agent.id],
            agent.runs_per_day,
            agent.minutes_per_run,
            agent.capabilities,
            used.get(agent.id),
            tokens[agent.id],
        )
        for agent in found
    ]
    return Agents(*page.of([_fitted(item) for item in items], list(tokens)))


def _fitted(agent: AgentInfo) -> AgentInfo:
    while len(agent.tokens) > RECENT_TOKENS or len(msgspec.json.encode(agent)) > PAGE_BYTES:
        agent.tokens.pop()
        agent.more_tokens = True
    return agent
