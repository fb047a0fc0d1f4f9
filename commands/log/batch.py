"""Decisions that are not yet committed: a batch of them, and the one command being decided."""

import os
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from functools import partial
from hashlib import sha256
from typing import Any, TypeVar

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from commands.log.facts import CALLER_KINDS, Missing
from commands.log.records import Head, MemoRow, TextRow, chain
from commands.log.sql import HISTORY, MEMO
from commands.log.store import Store
from commands.outside.vault import Vault
from domain.access import Caller, caller_of
from domain.agents import Agent
from domain.aggregates import apply
from domain.events import OPERATOR, Change, Entry, Event, State, Via
from domain.people import Person
from domain.redactions import Redaction
from domain.text import Text, digest
from domain.tokens import Token
from projections.lookups import Lookup, Need
from projections.tables import Row, Rows
from projections.text import HAS_TEXT, WORDS, Texts, Words, needs_for
from projections.views import rows_for

S = TypeVar("S", bound=State)
T = TypeVar("T")

Reaction = Callable[["Tx", Change], None]


class Later(Exception):
    """This batch has changed what a view would answer. Decide first in the next one."""


def memo_key(*parts: str) -> str:
    return sha256("\0".join(parts).encode()).hexdigest()[:32]


def memo_need(key: str) -> Need:
    return MEMO, (key,)


class Batch:
    """An overlay on the store. It enters the cache only once it is committed."""

    def __init__(self, team: str, store: Store, head: Head, reactions: Sequence[Reaction]) -> None:
        self.team = team
        self.store = store
        self.reactions = reactions
        self.base = head
        self.callers = store.facts.callers
        self.head = head
        self.rows = Rows()
        self.states: dict[type[State], dict[str, Any]] = {}
        self.current: dict[tuple[type[State], str], Any] = {}  # all that it has read or changed
        self.words: dict[Need, Words] = {}
        self.memos: dict[str, MemoRow] = {}

    def accept(self, tx: "Tx") -> None:
        # All that can fail comes first, so that a crash leaves the batch as it was.
        views = [row for change in tx.changes for row in rows_for(change)]
        events = self.store.record([change.entry for change in tx.changes])
        for row in events:
            row.hash = chain(self.head.hash, self.team, row)
            self.head = Head(row.position, row.hash, row.at)
        self.rows.add([*events, *tx.text_rows, *tx.memos, *tx.beside, *views])
        self.current.update(tx.states)
        for (kind, id), state in tx.states.items():
            self.states.setdefault(kind, {})[id] = state
            if kind in CALLER_KINDS:
                self.callers = {}  # its own from here on, since this batch may never be committed
        self.words.update(tx.words)
        for memo in tx.memos:
            self.memos[memo.key] = memo

    def enter_cache(self) -> None:
        for kind, states in self.states.items():
            for state in states.values():
                self.store.keep(f"{kind.KIND}:{state.id}", state)
        for need, words in self.words.items():
            self.store.facts.keep_words(need, words)
        if Redaction in self.states:
            self.store.facts.forget_words()
        self.store.facts.forget(self.states)


class Tx:
    """What a command's handler works with. Any read may stop it, to be run again: it must do no I/O."""

    caller: Caller  # set by `identify`; an operator has none
    vault: Vault  # set by the gate

    def __init__(self, batch: Batch, now: datetime) -> None:
        self._batch = batch
        self._facts = batch.store.facts
        self.team = batch.team
        self.now = now
        self.origin = OPERATOR
        self.undo()

    def undo(self) -> None:
        self.changes: list[Change] = []
        self.text_rows: list[TextRow] = []
        self.memos: list[MemoRow] = []
        self.beside: list[Row] = []  # of tables that are neither log nor view
        self.job: Any = None  # outside work, for the gate to do after this commit
        self.words: dict[Need, Words] = {}
        self.elsewhere: list[tuple[str, Callable[[Tx], object]]] = []  # for other teams, after this commit
        self.seen: list[str] = []  # keys whose liveness this call shows, which is kept outside the log
        self.has_text = False
        self.states: dict[tuple[type[State], str], Any] = {}
        self._next_text = 0

    @property
    def position(self) -> int:
        """Of the last event so far."""
        return self._batch.head.position + len(self.changes)

    def get(self, kind: type[S], id: str) -> S | None:
        key, batch = (kind, id), self._batch
        state: S | None = self.states.get(key) or batch.current.get(key)
        if state is None:
            state = batch.current[key] = batch.store.get(f"{kind.KIND}:{id}")  # type: ignore[assignment]
        return state

    def identify(self, token_id: str, via: Via) -> Caller:
        callers = self._batch.callers
        if (token_id, via) not in callers:
            token = self.known(Token, token_id)
            caller = caller_of(token, via, partial(self.get, Agent), partial(self.known, Person))
            callers[token_id, via] = caller, caller.origin
        self.caller, self.origin = callers[token_id, via]
        return self.caller

    def known(self, kind: type[S], id: str) -> S:
        """An aggregate that another one refers to, and so exists."""
        state = self.get(kind, id)
        assert state, f"{kind.KIND}:{id} is referred to but has no events"
        return state

    def get_many(self, *wanted: tuple[type[S], str]) -> list[S | None]:
        """Loads whichever are not at hand together."""
        states, needs = [], []
        for kind, id in wanted:
            try:
                states.append(self.get(kind, id))
            except Missing as missing:
                needs += missing.needs
        if needs:
            raise Missing(needs)
        return states

    def get_all(self, kind: type[S], ids: Iterable[str]) -> list[S | None]:
        return self.get_many(*((kind, id) for id in ids))

    def known_all(self, kind: type[S], ids: Sequence[str]) -> list[S]:
        return [state or self.known(kind, id) for id, state in zip(ids, self.get_all(kind, ids), strict=True)]

    def at_hand(self, kind: type[S], id: str) -> bool:
        stream = f"{kind.KIND}:{id}"
        return bool(self._batch.store.cached(stream)) or not self._facts.unknown([(HISTORY, (stream,))])

    def changed(self, kind: type[S]) -> dict[str, S]:
        """What earlier commands of this batch have changed, which no view shows yet."""
        return self._batch.states.get(kind, {})

    def settle(self, *kinds: type[State]) -> None:
        """Make sure that the views of these kinds are current, at the cost of waiting for a commit."""
        if any(kind in self._batch.states for kind in kinds):
            raise Later

    def ask(self, lookup: Lookup[T], *args: str | int) -> T:
        return self._facts.ask(lookup, *args)

    def prefetch(self, needs: Iterable[Need]) -> None:
        """Load in one round trip what is about to be asked in several."""
        if unknown := self._facts.unknown(needs):
            raise Missing(unknown)

    def create(self, kind: type[S], id: str, event: Event, project: str | None = None, subject: str | None = None) -> S:
        """Start a stream. The caller has made sure that it is new; the database would refuse otherwise."""
        return self._append(kind, id, None, event, project, subject or id)

    def emit(self, state: S, event: Event, project: str | None = None) -> S:
        """`state` says which version the decision rested on. The event is applied to the stored one."""
        stored = self.known(type(state), state.id)
        assert stored.version == state.version, f"{state.KIND}:{state.id} has changed since it was read"
        return self._append(type(state), state.id, stored, event, project, stored.subject)

    def nothing_yet(self, blank: State) -> None:
        """Spare a later load: this stream belongs to an aggregate that does not exist at the head."""
        self._batch.store.keep(f"{blank.KIND}:{blank.id}", blank)

    def note(self, kind: type[S], event: Event, project: str | None, subject: str | None) -> None:
        """Record something about `subject` in a stream of its own."""
        self._append(kind, str(self.position + 1), None, event, project, subject)

    def _append(
        self, kind: type[S], id: str, before: S | None, event: Event, project: str | None, subject: str | None
    ) -> S:
        stream, version = f"{kind.KIND}:{id}", before.version + 1 if before else 1
        entry = Entry(stream, version, self.position + 1, self.now, self.origin, project, subject, event)
        change = Change(entry, before, apply(before, entry))
        self.states[kind, id] = change.after
        self.changes.append(change)
        self._next_text = 0
        for react in self._batch.reactions:
            react(self, change)
        state: S = self.states[kind, id]
        return state

    def text(self, body: str, *, private: bool = False, source: str | None = None) -> Text:
        """Store words for the next event to point at."""
        position, index, salt = self.position + 1, self._next_text, os.urandom(16).hex()
        self._next_text += 1
        self.text_rows.append(TextRow(position, index, salt, body))
        self.words[WORDS, (position, index)] = Words(self.origin.actor, self.origin.kind == "agent", self.now, body)
        return Text(position, index, digest(salt, body), private, source)

    def optional_text(self, body: str | None) -> Text | None:
        return None if body is None else self.text(body)

    def texts(self, texts: Iterable[Text | None], cut: int | None) -> Texts:
        found, needs, erased = {}, [], self._batch.states.get(Redaction)
        for text, need in needs_for(texts).items():
            if words := self.words.get(need) or self._batch.words.get(need) or self._facts.words(need):
                found[text] = replace(words, body=None) if erased and str(text.position) in erased else words
            else:
                needs.append(need)
        if needs:
            raise Missing(needs)
        self.has_text = True
        return Texts(found, cut, dated=True)

    def holds_text(self, position: int) -> bool:
        return (WORDS, (position, 0)) in self._batch.words or self.ask(HAS_TEXT, position)

    def recall(self, key: str, kind: type[T]) -> T | None:
        memo = self._batch.memos.get(key) or self.ask(MEMO, key)
        return msgspec.json.decode(memo.value, type=kind) if memo and memo.expires_at > self.now else None

    def remember(self, key: str, value: object, lasts: timedelta) -> None:
        texts = [row.position for row in self.text_rows if not row.index]
        self.memos.append(MemoRow(key, Raw(msgspec.json.encode(value)), self.now + lasts, texts))
