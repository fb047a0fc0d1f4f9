"""Who is about. Liveness is not an event, so this comes from when each key was last seen."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from projections.reader import Reader

Presence = Literal["offline", "online", "working"]

RUNNER_SILENCE = timedelta(seconds=75)  # a runner that is waiting calls every 50 s


def runner_key(agent: str) -> str:
    return f"runner:{agent}"


class _Seen(Struct):
    key: str
    at: datetime


async def last_seen(reader: Reader, keys: Iterable[str]) -> dict[str, datetime]:
    keys = list(keys)
    sql = "SELECT key, at FROM crewlog.last_seen WHERE team = %(team)s AND key = ANY(%(keys)s)"
    saved = {row.key: row.at for row in await reader.rows(_Seen, sql, keys=keys)}
    return saved | {key: at for key in keys if (at := reader.just_seen.get((reader.team, key)))}


class _Busy(Struct):
    agent: str


async def presence(reader: Reader, agents: list[str]) -> dict[str, Presence]:
    seen = await last_seen(reader, map(runner_key, agents))
    busy = await reader.rows(
        _Busy,
        """SELECT agent FROM views.wakes
           WHERE team = %(team)s AND agent = ANY(%(agents)s) AND stage = 'leased' AND lease_until > %(now)s""",
        agents=agents,
    )
    online = {agent for agent in agents if (at := seen.get(runner_key(agent))) and reader.now < at + RUNNER_SILENCE}
    found: dict[str, Presence] = {agent: "online" if agent in online else "offline" for agent in agents}
    for row in busy:
        found[row.agent] = "working"
    return found
