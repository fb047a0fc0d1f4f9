"""Work that a command leaves for after its commit: done outside the writer, at most once, and then recorded."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import structlog

from commands.log.batch import Tx
from commands.log.database import Unavailable
from commands.log.writer import Writers
from commands.outside.link import Link
from commands.outside.network import Failure, Line, Network
from domain.connectors import Connector
from domain.refusals import Refusal
from projections.reader import Reply
from projections.text import NOTICE

CALL_SECONDS = 20.0
QUEUE_SECONDS = 5.0
EACH_AT_ONCE = 8  # a connector, so that a slow one leaves room for the others
ALL_AT_ONCE = 256
_TRIES = 4


@dataclass(frozen=True)
class Job:
    """`record` is given what `perform` returned, or its `Failure`. Like any handler, it may run more than once."""

    connector: Connector
    key: str | None = field(repr=False)
    perform: Callable[[Link], Awaitable[Any]]
    record: Callable[[Tx, Link, Any], Reply | Refusal]


class Effects:
    def __init__(self, writers: Writers, network: Network, board: str) -> None:
        self.network = network
        self._writers = writers
        self._board = board
        self._room = asyncio.Semaphore(ALL_AT_ONCE)
        self._rooms: WeakValueDictionary[tuple[str, str], asyncio.Semaphore] = WeakValueDictionary()
        self._tasks: set[asyncio.Task[Any]] = set()

    def shielded(self, work: Awaitable[Reply]) -> Awaitable[Reply]:
        """A client that hangs up must not come between an intent and its outcome."""
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return asyncio.shield(task)

    async def close(self) -> None:
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.network.close()

    async def run(self, intent: Tx, job: Job) -> Reply | Refusal:
        link = Link(job.connector, Line(self.network), self._board, job.key)
        result = await self._perform(intent.team, job, link)

        def record(tx: Tx) -> Reply | Refusal:
            tx.caller, tx.origin, tx.vault = intent.caller, intent.origin, intent.vault
            reply = job.record(tx, link, result)
            if tx.has_text and isinstance(reply, Reply):
                reply.notice = NOTICE
            return reply

        for pause in range(1, _TRIES):
            with contextlib.suppress(Unavailable):
                return await self._writers.submit(intent.team, record)
            await asyncio.sleep(pause)
        return await self._writers.submit(intent.team, record)

    async def _perform(self, team: str, job: Job, link: Link) -> Any:
        room = self._rooms.setdefault((team, job.connector.id), asyncio.Semaphore(EACH_AT_ONCE))
        async with contextlib.AsyncExitStack() as stack:
            try:
                async with asyncio.timeout(QUEUE_SECONDS):
                    await stack.enter_async_context(room)
                    await stack.enter_async_context(self._room)
            except TimeoutError:
                return Failure("connector.busy", retry_after=5)
            try:
                async with asyncio.timeout(CALL_SECONDS):
                    return await job.perform(link)
            except Failure as failure:
                return failure
            except TimeoutError:
                return Failure("connector.timeout", unsure=True)
            except Exception as error:  # a reply of a shape that the vendor does not document
                structlog.get_logger().warning("connector.failed", error=type(error).__name__, team=team)
                return Failure("connector.failed", unsure=True)
