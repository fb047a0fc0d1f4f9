"""One team's writer: it decides whatever commands are waiting, in order, and commits them together."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from commands.log import sql
from commands.log.batch import Batch, Later, Reaction, Tx
from commands.log.database import Database, Dropped, Unavailable
from commands.log.facts import Missing
from commands.log.records import Head
from commands.log.store import Store, entry_of
from domain.aggregates import KINDS, apply
from domain.redactions import TextRedacted
from projections.lookups import Connection, Need

T = TypeVar("T")

LARGEST_BATCH = 256
LONGEST_QUEUE = 4096
_WORTH_SPLITTING = 24
_LONGEST_CATCH_UP = 5000  # further behind than this, it is cheaper to start with an empty cache
_LONGEST_HOLD = 0.02  # seconds that a durable write's reply may wait on the next batch
_TRIES = 3
_IDLE_SECONDS = 300


@dataclass(slots=True, eq=False)
class _Command:
    decide: Callable[[Tx], Any]
    needs: Sequence[Need]
    future: "asyncio.Future[Any]"
    deferred: bool = False


@dataclass(slots=True)
class _Decided:
    batch: Batch
    results: list[tuple[_Command, Any]]
    failures: list[tuple[_Command, Exception]]
    later: list[_Command]


class Writer:
    def __init__(self, db: Database, team: str, reactions: Sequence[Reaction], committed: Callable[[], None]) -> None:
        self._db = db
        self._team = team
        self._reactions = reactions
        self._committed = committed
        self._store = Store()
        self._head: Head | None = None
        self._contended = False
        self._queue: deque[_Command] = deque()
        self._unanswered: list[tuple[_Command, Any]] = []
        self.task: asyncio.Task[None] | None = None
        self.last_busy = time.monotonic()

    def submit(self, decide: Callable[[Tx], T], needs: Sequence[Need]) -> "asyncio.Future[T]":
        if len(self._queue) >= LONGEST_QUEUE:
            raise Unavailable("The server has too many writes waiting.")
        loop = asyncio.get_running_loop()
        command = _Command(decide, needs, loop.create_future())
        self._queue.append(command)
        if self.task is None:
            self.task = loop.create_task(self._run())
        return command.future

    async def _run(self) -> None:
        try:
            size = 0
            while waiting := len(self._queue):
                # Half of the callers in play, so that one half's HTTP is handled while the other half commits.
                size = min(waiting, LARGEST_BATCH, max(_WORTH_SPLITTING, (waiting + size + 1) // 2))
                await self._settle([self._queue.popleft() for _ in range(size)])
        finally:
            self._answer()
            self.task, self.last_busy = None, time.monotonic()

    async def _settle(self, commands: list[_Command]) -> None:
        try:
            decided = await self._write(commands)
        except Unavailable as unavailable:
            # Those behind would only wait for the same answer.
            for command in (*commands, *self._queue):
                _fail(command, Unavailable(unavailable.reason))
            self._queue.clear()
        except Exception as error:
            self._head = None
            if len(commands) == 1:
                _fail(commands[0], error)
                return
            for command in commands:  # one at a time, so that only the culprit fails
                await self._settle([command])
        else:
            self._finish(decided)

    def _finish(self, decided: _Decided) -> None:
        decided.batch.enter_cache()
        self._head = decided.batch.head
        self._unanswered += decided.results
        if len(self._queue) < _WORTH_SPLITTING // 2:
            self._answer()
        else:
            # Sent while Postgres commits the next batch, these replies fill time that would be idle.
            asyncio.get_running_loop().call_later(_LONGEST_HOLD, self._answer)
        for command, error in decided.failures:
            _fail(command, error)
        for command in reversed(decided.later):
            command.deferred = True
            self._queue.appendleft(command)
        self._committed()

    def _answer(self) -> None:
        for command, result in self._unanswered:
            if not command.future.done():
                command.future.set_result(result)
        self._unanswered.clear()

    async def _write(self, commands: list[_Command]) -> _Decided:
        sent: list[_Decided] = []  # commits whose reply never came
        for tries_left in reversed(range(_TRIES)):
            try:
                async with self._db.writing() as conn:
                    if self._head and not self._contended and not sent:
                        if decided := await self._try(conn, self._head, commands, sent):
                            return decided
                        sent.clear()
                    return await self._write_locked(conn, commands, sent)
            except Unavailable as unavailable:
                if isinstance(unavailable, Dropped) and tries_left:
                    continue
                if sent:
                    raise Unavailable("The database went away, and this write may or may not be saved.") from None
                raise
        raise AssertionError("the last try returns or raises")

    async def _write_locked(self, conn: Connection, commands: list[_Command], sent: list[_Decided]) -> _Decided:
        async with conn.transaction():
            # The lock comes first: until it is ours, a commit whose reply was lost may still be in flight.
            head = await sql.lock_head(conn, self._team)
            for earlier in sent:
                batch = earlier.batch
                if batch.head != batch.base and await sql.holds(conn, self._team, batch.head):
                    return earlier
            await self._catch_up(conn, head)
            decided = await self._try(conn, head, commands, sent)
            assert decided, "the head cannot move while it is locked"
        return decided

    async def _try(
        self, conn: Connection, head: Head, commands: list[_Command], sent: list[_Decided]
    ) -> _Decided | None:
        """Even a refusal or a replay stands only if the head it was judged against is still the head."""
        self._store.facts.forget()
        decided = _Decided(Batch(self._team, self._store, head, self._reactions), [], [], [])
        await self._store.facts.load(conn, self._team, head.position, [n for c in commands for n in c.needs])
        # Each deferred command goes alone and first, so that newer ones cannot put it off for ever.
        for command in commands:
            if command.deferred:
                await self._decide(conn, decided, [command])
        await self._decide(conn, decided, [command for command in commands if not command.deferred])
        sent.append(decided)
        self._answer()
        batch = decided.batch
        return decided if await sql.commit(conn, self._team, head, batch.head, batch.rows) else None

    async def _decide(self, conn: Connection, decided: _Decided, commands: list[_Command]) -> None:
        batch = decided.batch
        while commands:
            now = max(self._db.clock.now(), batch.head.at)
            waiting, needs = [], []
            for command in commands:
                tx = Tx(batch, now)
                try:
                    result = command.decide(tx)
                    batch.accept(tx)
                except Missing as missing:
                    waiting.append(command)
                    needs += missing.needs
                except Later:
                    decided.later.append(command)
                except Exception as error:
                    decided.failures.append((command, error))
                else:
                    decided.results.append((command, result))
            if needs:
                await self._store.facts.load(conn, self._team, batch.base.position, needs)
            commands = waiting

    async def _catch_up(self, conn: Connection, head: Head) -> None:
        was = self._head
        # While other processes are writing, locking first saves deciding every batch twice.
        self._contended = was is not None and was != head
        if was == head:
            return
        rows = []
        if was and 0 < head.position - was.position <= _LONGEST_CATCH_UP:
            rows = await sql.rows_between(conn, self._team, was.position - 1, head.position)
        if was and rows and rows[0].hash == was.hash:
            for row in rows[1:]:
                before = self._store.cached(row.stream)
                if before or row.version == 1:
                    self._store.keep(row.stream, apply(before, entry_of(row)))
                if row.type == TextRedacted.TOPIC:
                    self._store.facts.forget_words()
            self._store.facts.forget(KINDS.values())
        else:
            self._store = Store()
        self._head = head


def _fail(command: _Command, error: Exception) -> None:
    if not command.future.done():
        command.future.set_exception(error)


class Writers:
    """This process's writers, one for each team that is busy."""

    def __init__(self, db: Database, reactions: Sequence[Reaction]) -> None:
        self._db = db
        self._reactions = reactions
        self._writers: dict[str, Writer] = {}
        self.on_commit: list[Callable[[str], None]] = []  # told the team, as a hint that its log has grown

    def submit(self, team: str, decide: Callable[[Tx], T], needs: Sequence[Need] = ()) -> "asyncio.Future[T]":
        """Run `decide`, perhaps more than once, and give its result once its events are durable.

        `needs` are what it is sure to ask for. Loading them first saves a run that would stop at once.
        """
        if team not in self._writers:
            self._writers[team] = Writer(self._db, team, self._reactions, lambda: self._hint(team))
        return self._writers[team].submit(decide, needs)

    def _hint(self, team: str) -> None:
        for listener in self.on_commit:
            listener(team)

    def drop_idle(self) -> None:
        long_ago = time.monotonic() - _IDLE_SECONDS
        self._writers = {team: w for team, w in self._writers.items() if w.task or w.last_busy > long_ago}

    async def drain(self) -> None:
        await asyncio.gather(*(writer.task for writer in self._writers.values() if writer.task))
