"""Connections to Postgres, and a quick answer while there are none."""

import asyncio
import contextlib
import os
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import UTC, datetime
from typing import TypeVar

import psycopg
import structlog
from psycopg_pool import AsyncConnectionPool

from commands.log.schema import RUNTIME_ROLE
from domain.refusals import Refusal
from projections.lookups import Connection

log = structlog.get_logger()
T = TypeVar("T")

# The timeouts keep a paused process from stalling the others. Sequential scans are off because a plan made
# while a table is empty would otherwise be kept as it fills.
_SESSION = f"""
    SET ROLE {RUNTIME_ROLE}; SET TimeZone = 'UTC'; SET DateStyle = 'ISO';
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '8s';
    SET enable_seqscan = off; SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
DEADLINE = 15.0
_CONNECT_SECONDS = 2
_RETRY_EVERY = 0.25


class Unavailable(Refusal):
    def __init__(self, reason: str = "The database is out of reach.") -> None:
        next = "Try again in a moment. Repeat a write with the same `idempotency_key`."
        super().__init__("server.unavailable", reason, next, retry_after=1)


class Dropped(Unavailable):
    """This connection broke, but the database answers, so another try may work."""


class Clock:
    """Postgres's time, kept as an offset so that every process judges leases alike."""

    offset = 0.0

    def now(self) -> datetime:
        return datetime.fromtimestamp(time.time() + self.offset, UTC)


class Database:
    """Reads and writes have a pool each, so that neither starves the other."""

    def __init__(self, url: str, clock: Clock | None = None) -> None:
        self.url = url
        self.clock = clock or Clock()
        self._down = False
        self._probe: asyncio.Task[None] | None = None
        self._probed = asyncio.Event()

    async def open(self) -> None:
        self._reads, self._writes = await self._pool(), await self._pool()
        await self.sync_clock()

    async def close(self) -> None:
        if self._probe:
            self._probe.cancel()
        await self._reads.close()
        await self._writes.close()

    def reading(self) -> contextlib.AbstractAsyncContextManager[Connection]:
        return self._borrow(self._reads)

    def writing(self) -> contextlib.AbstractAsyncContextManager[Connection]:
        return self._borrow(self._writes)

    async def read(self, work: Callable[[Connection], Awaitable[T]]) -> T:
        """Run a read, and once more if its connection turns out to have died while idle."""
        with contextlib.suppress(Dropped):
            async with self.reading() as conn:
                return await work(conn)
        async with self.reading() as conn:
            return await work(conn)

    async def connect(self) -> Connection:
        """A connection of the caller's own, for work that outlasts a call's deadline."""
        conn = await psycopg.AsyncConnection.connect(
            self.url, autocommit=True, connect_timeout=_CONNECT_SECONDS, client_encoding="utf8"
        )
        await _configure(conn)
        return conn

    async def sync_clock(self) -> None:
        async with self.reading() as conn:
            sent = time.time()
            cursor = await conn.execute("SELECT extract(epoch FROM clock_timestamp())::float8")
            [(theirs,)] = await cursor.fetchall()
            self.clock.offset = theirs - (sent + time.time()) / 2

    async def writable(self) -> bool:
        for _ in range(2):
            with contextlib.suppress(Unavailable):
                async with self.writing() as conn:
                    cursor = await conn.execute("SHOW transaction_read_only")
                    return await cursor.fetchone() == ("off",)
        return False

    async def _pool(self) -> AsyncConnectionPool[Connection]:
        pool: AsyncConnectionPool[Connection] = AsyncConnectionPool(
            self.url,
            kwargs={
                "autocommit": True,
                "connect_timeout": _CONNECT_SECONDS,
                "prepare_threshold": 1,
                "client_encoding": "utf8",
            },
            configure=_configure,
            min_size=1,
            max_size=6,
            timeout=3,
            max_waiting=2000,
            open=False,
        )
        await pool.open()
        return pool

    @contextlib.asynccontextmanager
    async def _borrow(self, pool: AsyncConnectionPool[Connection]) -> AsyncIterator[Connection]:
        if self._down:
            raise Unavailable
        try:
            conn = await pool.getconn()
        except psycopg.OperationalError:
            if pool.closed:
                raise Dropped from None
            if not pool.get_stats()["pool_size"] or pool.get_stats().get("connections_errors"):
                self._start_probe()
            raise Unavailable("No database connection came free in time.") from None
        deadline = asyncio.get_running_loop().call_later(DEADLINE, _cut, conn)
        try:
            yield conn
        except psycopg.Error as error:
            if conn.broken or isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
                self._start_probe()
                await self._probed.wait()
                raise Unavailable if self._down else Dropped from None
            if isinstance(error, psycopg.OperationalError):
                log.warning("database.refused", sqlstate=error.sqlstate)
                raise Unavailable("The database is busy, or short of space.") from None
            raise
        finally:
            deadline.cancel()
            await pool.putconn(conn)

    def _start_probe(self) -> None:
        if self._probe is None or self._probe.done():
            self._probed.clear()
            self._probe = asyncio.create_task(self._recover())

    async def _recover(self) -> None:
        while True:
            try:
                await (await self.connect()).close()
                break
            except psycopg.Error:
                if not self._down:
                    log.error("database.down")
                self._down = True
                self._probed.set()
                await _close_pools(self._reads, self._writes)  # so that calls waiting on them hear at once
                await asyncio.sleep(_RETRY_EVERY)
        # Fresh pools, because the old ones hold dead connections and are backing off.
        old, self._reads, self._writes = (self._reads, self._writes), await self._pool(), await self._pool()
        if self._down:
            log.info("database.up")
        self._down, self._probe = False, None
        self._probed.set()
        await _close_pools(*old)


async def _close_pools(*pools: AsyncConnectionPool[Connection]) -> None:
    for pool in pools:
        await pool.close(timeout=0)


async def _configure(conn: Connection) -> None:
    # A pooler accepts logins while the database behind it is away, so this needs a deadline of its own.
    deadline = asyncio.get_running_loop().call_later(_CONNECT_SECONDS, _cut, conn)
    try:
        await conn.execute(_SESSION, prepare=False)
    except BaseException:
        await conn.close()
        raise
    finally:
        deadline.cancel()


def _cut(conn: Connection) -> None:
    """End a wait on a database that has stopped answering. Cancelling would wait for it too."""
    with contextlib.suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(conn.fileno())) as link:
        link.shutdown(socket.SHUT_RDWR)
