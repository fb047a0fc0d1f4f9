"""Working on the log from a shell, with no server."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

import psycopg

from commands.gate import Gate
from commands.log.batch import Tx
from commands.log.database import Clock
from commands.log.schema import RUNTIME_ROLE

T = TypeVar("T")


def operate(url: str, team: str, decide: Callable[[Tx], T], clock: Clock | None = None) -> T:
    async def write() -> T:
        async with Gate(url, clock=clock).running() as gate:
            return await gate.operate(team, decide)

    return asyncio.run(write())


def teams(url: str) -> list[str]:
    """From the log's heads, so that it is right even when the views need rebuilding."""
    with psycopg.connect(url, connect_timeout=10) as conn:
        conn.execute(f"SET ROLE {RUNTIME_ROLE}")
        return [team for (team,) in conn.execute("SELECT team FROM crewlog.heads WHERE position > 0 ORDER BY team")]
