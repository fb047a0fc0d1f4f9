"""What a writer has learned from the database. Deciding does no I/O: it asks here, and stops on a miss."""

from collections.abc import Iterable
from typing import Any, TypeVar

from eventsourcing.application import LRUCache

from domain.access import Caller
from domain.agents import Agent
from domain.events import Origin, State, Via
from domain.people import Person
from domain.tokens import Token
from projections.lookups import Connection, Lookup, Need, answer
from projections.text import WORDS, Words

T = TypeVar("T")

CALLER_KINDS = frozenset({Token, Agent, Person})
_CACHED_CALLERS = 10_000
_CACHED_TEXTS = 10_000
_LONGEST_CACHED = 1000


class Missing(Exception):
    """Load these, then decide again."""

    def __init__(self, needs: list[Need]) -> None:
        self.needs = needs


class Facts:
    def __init__(self) -> None:
        self.callers: dict[tuple[str, Via], tuple[Caller, Origin]] = {}  # by token id
        self._batch: dict[Need, Any] = {}
        self._kept: dict[type[State] | None, dict[Need, Any]] = {None: self._batch}
        self._words: LRUCache[Need, Words] = LRUCache(_CACHED_TEXTS)

    def ask(self, lookup: Lookup[T], *args: str | int) -> T:
        try:
            found: T = self._kept[lookup.kept_until][lookup, args]
        except KeyError:
            raise Missing([(lookup, args)]) from None
        return found

    def unknown(self, needs: Iterable[Need]) -> list[Need]:
        return [need for need in needs if need not in self._kept.get(need[0].kept_until, ())]

    def words(self, need: Need) -> Words | None:
        try:
            return self._words.get(need)
        except KeyError:
            found: Words | None = self._batch.get(need)
            return found

    def keep_words(self, need: Need, words: Words) -> None:
        if len(words.body or "") <= _LONGEST_CACHED:
            self._words.put(need, words)

    def forget_words(self) -> None:
        """Some text has been erased. That is rare enough to start afresh."""
        self._words = LRUCache(_CACHED_TEXTS)

    async def load(self, conn: Connection, team: str, position: int, needs: Iterable[Need]) -> None:
        for need, value in (await answer(conn, team, position, self.unknown(needs))).items():
            self._kept.setdefault(need[0].kept_until, {})[need] = value
            if need[0] is WORDS:
                self.keep_words(need, value)

    def forget(self, changed: Iterable[type[State]] = ()) -> None:
        """The log has moved on, and aggregates of these kinds with it."""
        self._batch.clear()
        for kind in changed:
            self._kept.pop(kind, None)
            if kind in CALLER_KINDS:
                self.callers.clear()
        if len(self.callers) > _CACHED_CALLERS:
            self.callers.clear()
