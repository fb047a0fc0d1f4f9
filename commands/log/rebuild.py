"""Rebuilding a team's views from its log, with the code that live writes use."""

import asyncio
from collections.abc import Callable

import msgspec

from commands.log import sql
from commands.log.records import EventRow
from commands.log.schema import SchemaError
from commands.log.store import Store, entry_of
from domain.aggregates import apply
from domain.events import Change, State, Unfoldable
from projections.lookups import Connection
from projections.tables import Rows
from projections.views import rows_for, view_tables

_CHUNK = 5000
_BETWEEN_TURNS = 25

Progress = Callable[[int, int], None]


async def rebuild(conn: Connection, team: str, progress: Progress = lambda *_: None) -> int:
    """Returns the position reached. Readers keep the old views until it commits; the team's writers wait."""
    async with conn.transaction():
        head = await sql.lock_head(conn, team)
        for table in view_tables():
            await conn.execute(f"DELETE FROM {table} WHERE team = %s", (team,))
        await replay(conn, team, head.position, progress)
    return head.position


async def replay(conn: Connection, team: str, upto: int, progress: Progress) -> None:
    """Fill empty views. Postgres writes the last chunk's rows and reads the next, while this one is worked out."""

    async def write_then_read(rows: Rows, after: int) -> list[EventRow]:
        await sql.write(conn, team, rows)
        return await sql.rows_between(conn, team, after, min(after + _CHUNK, upto))

    store, rows = Store(), Rows()
    chunk = await write_then_read(rows, 0)
    for after in range(0, upto, _CHUNK):
        states = await _states_before(conn, team, store, after, chunk)
        coming = asyncio.create_task(write_then_read(rows, after + _CHUNK))
        try:
            rows = await _project(store, states, chunk)
        finally:
            chunk = await coming
        progress(min(after + _CHUNK, upto), upto)
    await sql.write(conn, team, rows)


async def _project(store: Store, states: dict[str, State | None], chunk: list[EventRow]) -> Rows:
    made, changed = [], {}
    for count, row in enumerate(chunk):
        if not count % _BETWEEN_TURNS:
            await asyncio.sleep(0)  # to keep Postgres fed
        before = states.get(row.stream)
        try:
            entry = entry_of(row)
            states[row.stream] = changed[row.stream] = state = apply(before, entry)
        except (Unfoldable, msgspec.ValidationError):
            raise SchemaError(
                f"Event {row.position} ({row.type}) does not follow from those before it, or has a shape that this "
                "Crewlog does not know. Upgrade Crewlog, or use an earlier backup."
            ) from None
        made += rows_for(Change(entry, before, state))
    for stream, state in changed.items():
        store.keep(stream, state)
    rows = Rows()
    rows.add(made)
    return rows


async def _states_before(
    conn: Connection, team: str, store: Store, position: int, chunk: list[EventRow]
) -> dict[str, State | None]:
    """The cache is bounded, so whatever has dropped out of it is loaded again, as of `position`."""
    new = {row.stream for row in chunk if row.version == 1}
    states = {row.stream: store.cached(row.stream) for row in chunk if row.stream not in new}
    dropped = [stream for stream, state in states.items() if state is None]
    store.facts.forget()
    await store.facts.load(conn, team, position, [(sql.HISTORY, (stream,)) for stream in dropped])
    return states | {stream: store.get(stream) for stream in dropped}
