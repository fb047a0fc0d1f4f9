"""Rebuilding a team's views from its log, with the code that live writes use."""

from collections.abc import Callable

from commands.log import sql
from commands.log.records import EventRow
from commands.log.store import Store, entry_of
from domain.aggregates import apply
from domain.events import Change, State
from projections.lookups import Connection
from projections.tables import Rows
from projections.views import rows_for, view_tables

_CHUNK = 2000


async def rebuild(conn: Connection, team: str, progress: Callable[[int, int], None] = lambda *_: None) -> int:
    """Returns the position reached. Readers keep the old views until it commits; the team's writers wait."""
    store = Store()
    async with conn.transaction():
        head = await sql.lock_head(conn, team)
        for table in view_tables():
            await conn.execute(f"DELETE FROM {table} WHERE team = %s", (team,))
        for after in range(0, head.position, _CHUNK):
            chunk = await sql.rows_between(conn, team, after, after + _CHUNK)
            states = await _states_before(conn, team, store, after, chunk)
            rows = Rows()
            for entry in map(entry_of, chunk):
                before = states.get(entry.originator_id)
                states[entry.originator_id] = state = apply(before, entry)
                store.keep(entry.originator_id, state)
                rows.add(rows_for(Change(entry, before, state)))
            await sql.write(conn, team, rows)
            progress(after + len(chunk), head.position)
    return head.position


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
