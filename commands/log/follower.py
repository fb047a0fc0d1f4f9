"""One follower a process watches the logs that anyone is waiting on. A waiter holds no connection."""

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from commands.log.database import Database, Unavailable
from projections.changes import Notice, notices_after, positions

PAGE = 500
_RECENT = 5000
_POLL_SECONDS = 0.04  # how late another process's commit can be noticed; this one's are hinted at once
_REST_SECONDS = 0.01  # between rounds, so that a flood of writes wakes each waiter once for many


@dataclass(slots=True)
class Tail:
    """The end of one team's log: every notice up to `position`, as far back as is kept."""

    position: int
    recent: list[Notice] = field(default_factory=list)
    watchers: int = 0
    moved: asyncio.Event = field(default_factory=asyncio.Event)
    # By subject, with the position that each has seen, so that a busy log disturbs only those it concerns.
    waiters: dict[str | None, dict[asyncio.Event, int]] = field(default_factory=dict)

    def wake(self) -> None:
        moved, self.moved = self.moved, asyncio.Event()
        moved.set()

    def extend(self, notices: list[Notice]) -> None:
        for notice in notices:
            for waiter, seen in self.waiters.get(notice.subject, {}).items():
                if notice.position > seen:
                    waiter.set()
        self.recent += notices
        self.position = self.recent[-1].position
        del self.recent[:-_RECENT]
        self.wake()


class Follower:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._tails: dict[str, Tail] = {}
        self._hinted = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self.stopping = False

    def hint(self, team: str) -> None:
        if team in self._tails:
            self._hinted.set()

    def stop(self) -> None:
        """End every wait, so that the server can shut down."""
        self.stopping = True
        self._hinted.set()
        for tail in self._tails.values():
            tail.wake()
            for waiter in {waiter for waiters in tail.waiters.values() for waiter in waiters}:
                waiter.set()

    @contextlib.contextmanager
    def watching(self, team: str, position: int) -> Iterator[Tail]:
        """`position` is one that the log is known to have reached."""
        tail = self._tails.setdefault(team, Tail(position))
        tail.watchers += 1
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._follow())
        try:
            yield tail
        finally:
            tail.watchers -= 1
            if not tail.watchers:
                del self._tails[team]

    async def after(self, team: str, position: int, seconds: float) -> list[Notice]:
        """The next notices of a watched team, in order, or none if `seconds` pass first."""
        tail = self._tails[team]
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while tail.position <= position and not self.stopping:
                    await tail.moved.wait()
        if (behind := tail.position - position) <= 0:
            return []
        if behind <= len(tail.recent):
            start = len(tail.recent) - behind
            return tail.recent[start : start + PAGE]
        return await self._db.read(lambda conn: notices_after(conn, team, position, PAGE))

    async def news(self, team: str, position: int, subjects: set[str], seconds: float) -> bool:
        """Wait for an event after `position` about one of these subjects. False if `seconds` pass first."""
        with self.watching(team, position) as tail:
            behind, heard = max(tail.position - position, 0), asyncio.Event()
            missed = tail.recent[len(tail.recent) - behind :]
            if behind > len(tail.recent) or any(notice.subject in subjects for notice in missed):
                return True
            for subject in subjects:
                tail.waiters.setdefault(subject, {})[heard] = position
            try:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        await heard.wait()
            finally:
                for subject in subjects:
                    del tail.waiters[subject][heard]
                    if not tail.waiters[subject]:
                        del tail.waiters[subject]
            return heard.is_set()

    async def _follow(self) -> None:
        while self._tails and not self.stopping:
            self._hinted.clear()
            with contextlib.suppress(Unavailable):
                await self._advance()
            await asyncio.sleep(_REST_SECONDS)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._hinted.wait()

    async def _advance(self) -> None:
        tails = dict(self._tails)
        async with self._db.reading() as conn:
            for team, head in (await positions(conn, list(tails))).items():
                tail = tails[team]
                if head > tail.position:
                    tail.extend(await notices_after(conn, team, tail.position, _RECENT))
