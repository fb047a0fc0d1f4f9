"""Working on the log from a shell, with no server."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from typing import TypeVar

import psycopg
from psycopg import IsolationLevel
from psycopg.rows import TupleRow

from commands.gate import Gate
from commands.log.batch import Tx
from commands.log.database import Clock
from commands.log.schema import RUNTIME_ROLE
from projections.lookups import Connection

T = TypeVar("T")
Session = psycopg.Connection[TupleRow]

# A hosted database's own settings must not change what is copied, hide rows from it or cut a long job short.
_LONG_JOB = """
    SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3;
    SET row_security = off; SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0;
    SET enable_seqscan = off; SET jit = off"""


@contextlib.contextmanager
def session(url: str, isolation: IsolationLevel = IsolationLevel.REPEATABLE_READ) -> Iterator[Session]:
    """One transaction, by default on one snapshot. It is rolled back unless it is committed."""
    conn = psycopg.connect(url, connect_timeout=10, client_encoding="utf8", prepare_threshold=None)
    with contextlib.closing(conn):
        conn.isolation_level = isolation
        conn.execute(_LONG_JOB)
        yield conn


class _Borrowed(Connection):
    def __del__(self, *_: object) -> None:
        """Its lender closes it."""


def twin(conn: Session, cursors: type[psycopg.AsyncCursor[TupleRow]] = psycopg.AsyncCursor) -> Connection:
    """The same connection, for async code that must run in its transaction."""
    same = _Borrowed(conn.pgconn)
    same.prepare_threshold, same.cursor_factory = None, cursors
    return same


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
