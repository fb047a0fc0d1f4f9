"""One team's aggregates, on `eventsourcing`'s application, event store and cached repository."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import msgspec
from eventsourcing.application import AggregateNotFoundError, Application, Cache, Repository
from eventsourcing.persistence import AggregateRecorder, EventStore, Mapper, StoredEvent
from eventsourcing.utils import Environment
from msgspec import Raw, Struct

from commands.log.facts import Facts
from commands.log.records import EventRow
from commands.log.schema import SchemaError
from commands.log.sql import HISTORY
from domain.aggregates import TOPICS, apply, kind_of
from domain.events import Entry, Origin, State

CACHED_AGGREGATES = 10_000

_encode = msgspec.json.Encoder().encode
_DECODERS = {topic: msgspec.json.Decoder(event) for topic, event in TOPICS.items()}


@dataclass(frozen=True)
class Stored(StoredEvent):
    """The library's stored event, with the rest of our row."""

    row: EventRow


class _Snapshot(Struct, frozen=True):
    originator_id: str
    originator_version: int
    state: State


def entry_of(row: EventRow) -> Entry:
    if row.type not in _DECODERS:
        raise SchemaError(f"Event {row.position} has the unknown type {row.type}. Upgrade Crewlog.")
    origin = Origin(row.actor, row.actor_kind, row.token_id, row.on_behalf_of, row.via)  # type: ignore[arg-type]
    event = _DECODERS[row.type].decode(row.data)
    return Entry(row.stream, row.version, row.position, row.at, origin, row.project, row.subject, event)


class _Mapper(Mapper[str]):
    def to_stored_event(self, domain_event: Any) -> Stored:
        entry: Entry = domain_event
        origin, topic, data = entry.origin, entry.event.TOPIC, _encode(entry.event)
        row = EventRow(
            entry.position,
            entry.originator_id,
            entry.originator_version,
            topic,
            entry.at,
            origin.actor,
            origin.kind,
            origin.token_id,
            origin.on_behalf_of,
            origin.via,
            entry.project,
            entry.subject,
            Raw(data),
        )
        return Stored(row.stream, row.version, topic, data, row)

    def to_domain_event(self, stored_event: StoredEvent) -> Entry | _Snapshot:
        if isinstance(stored_event, Stored):
            return entry_of(stored_event.row)
        stream = str(stored_event.originator_id)
        state = msgspec.json.decode(stored_event.state, type=kind_of(stream))
        return _Snapshot(stream, stored_event.originator_version, state)


class _Recorder(AggregateRecorder):
    """Does no I/O, because the interface is synchronous: the writer loads what it serves, and commits."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.new: list[EventRow] = []

    def insert_events(self, stored_events: Sequence[Any], **kwargs: Any) -> None:
        self.new += [stored.row for stored in stored_events]

    def select_events(self, originator_id: UUID | str, **bounds: Any) -> Sequence[StoredEvent]:
        # The history starts at its snapshot and ends at the head, which are the only bounds asked for.
        rows = self.facts.ask(HISTORY, str(originator_id)).rows
        return [Stored(row.stream, row.version, row.type, bytes(row.data), row) for row in rows]


class _SnapshotRecorder(_Recorder):
    def select_events(self, originator_id: UUID | str, **bounds: Any) -> Sequence[StoredEvent]:
        snapshot = self.facts.ask(HISTORY, str(originator_id)).snapshot
        return [StoredEvent(originator_id, snapshot.version, "snapshot", bytes(snapshot.doc))] if snapshot else []


def _fold(state: Any, history: Iterable[Any]) -> Any:
    for item in history:
        state = item.state if isinstance(item, _Snapshot) else apply(state, item)
    return state


class Store(Application[str]):
    """Its cache holds committed states only, all as of the writer's head."""

    def __init__(self) -> None:
        self.facts = Facts()
        self._recorder = _Recorder(self.facts)
        super().__init__()
        assert self.repository.cache
        self._cache: Cache[str, Any] = self.repository.cache

    def construct_env(self, name: str, env: Any = None) -> Environment:
        return Environment(name)  # the library's variables in the user's shell are not meant for us

    def construct_mapper(self) -> Mapper[str]:
        return _Mapper(self.construct_transcoder())

    def construct_recorder(self) -> Any:
        return self._recorder

    def construct_repository(self) -> Repository[str]:
        return Repository(
            self.events,
            snapshot_store=EventStore(self.mapper, _SnapshotRecorder(self.facts)),
            cache_maxsize=CACHED_AGGREGATES,
            fastforward=False,
            deepcopy_from_cache=False,
        )

    def get(self, stream: str) -> State | None:
        """Raises `Missing` if it has to be loaded."""
        try:
            state: State = self.repository.get(stream, projector_func=_fold)
        except AggregateNotFoundError:
            if blank := kind_of(stream).blank(stream.partition(":")[2]):
                self.keep(stream, blank)
            return blank
        return state

    def cached(self, stream: str) -> State | None:
        try:
            state: State = self._cache.get(stream)
        except KeyError:
            return None
        return state

    def keep(self, stream: str, state: State) -> None:
        if state.CACHED:
            self._cache.put(stream, state)

    def record(self, entries: Sequence[Entry]) -> list[EventRow]:
        self.events.put(entries)
        rows, self._recorder.new = self._recorder.new, []
        return rows
