"""Statements on the log."""

from msgspec import Raw, Struct

from commands.log.records import EventRow, Head, MemoRow
from projections.lookups import Connection, Lookup
from projections.tables import Rows

_MOVE_HEAD = """UPDATE crewlog.heads SET position = %(position)s, hash = %(hash)s, at = %(at)s
    WHERE team = %(team)s AND position = %(was)s AND hash = %(was_hash)s RETURNING 1"""
_CHECK_HEAD = "SELECT FROM crewlog.heads WHERE team = %(team)s AND position = %(was)s AND hash = %(was_hash)s"

_ENVELOPE = ", ".join(EventRow.__struct_fields__[:-2])


class Snapshot(Struct):
    version: int
    doc: Raw


class History(Struct, array_like=True):
    snapshot: Snapshot | None
    rows: list[EventRow]


# Bounded by position, so that what is loaded matches the head even if another process has moved on.
HISTORY: Lookup[History] = Lookup(
    History,
    """SELECT json_build_array(CASE WHEN s.version IS NOT NULL THEN to_json(s) END, ARRAY(
                  SELECT to_json(e) FROM crewlog.events e
                  WHERE e.team = %(team)s AND e.stream = arg ->> 0 AND e.version > coalesce(s.version, 0)
                    AND e.position + 0 <= %(position)s
                    AND e.version < coalesce((SELECT min(version) FROM views.snapshots
                                              WHERE team = %(team)s AND stream = arg ->> 0
                                                AND version > coalesce(s.version, 0)), 2147483647)
                  ORDER BY e.version))
       FROM (SELECT) one LEFT JOIN LATERAL (
           SELECT version, doc FROM views.snapshots
           WHERE team = %(team)s AND stream = arg ->> 0 AND position <= %(position)s
           ORDER BY version DESC LIMIT 1) s ON true""",
)
MEMO: Lookup[MemoRow | None] = Lookup(
    MemoRow | None, "SELECT to_json(m) FROM crewlog.memos m WHERE team = %(team)s AND key = arg ->> 0"
)


async def commit(conn: Connection, team: str, was: Head, head: Head, rows: Rows) -> bool:
    """Write everything in one statement, or nothing if the head is no longer `was`."""
    statement, params = rows.statement(_MOVE_HEAD if rows else _CHECK_HEAD)
    params.update(team=team, was=was.position, was_hash=was.hash, position=head.position, hash=head.hash, at=head.at)
    return (await conn.execute(statement, params)).rowcount == 1


async def write(conn: Connection, team: str, rows: Rows) -> None:
    """For rows that do not depend on the head, or whose writer holds its lock."""
    statement, params = rows.statement("SELECT")
    await conn.execute(statement, {"team": team, **params})


async def lock_head(conn: Connection, team: str) -> Head:
    """Waits out any commit in flight. A new team gets its head here."""
    cursor = await conn.execute(
        """INSERT INTO crewlog.heads AS h (team) VALUES (%s)
           ON CONFLICT (team) DO UPDATE SET position = h.position RETURNING position, hash, at""",
        (team,),
    )
    [row] = await cursor.fetchall()
    return Head(*row)


async def holds(conn: Connection, team: str, head: Head) -> bool:
    """Whether the log passes through this head."""
    cursor = await conn.execute(
        "SELECT hash FROM crewlog.events WHERE team = %s AND position = %s", (team, head.position)
    )
    return await cursor.fetchone() == (head.hash,)


async def rows_between(conn: Connection, team: str, after: int, upto: int) -> list[EventRow]:
    cursor = await conn.execute(
        f"""SELECT hash, textsend(data::text), {_ENVELOPE} FROM crewlog.events
            WHERE team = %s AND position > %s AND position <= %s ORDER BY position""",
        (team, after, upto),
        binary=True,
    )
    return [EventRow(*row[2:], Raw(row[1]), row[0]) for row in await cursor.fetchall()]  # type: ignore[call-arg]


async def teams(conn: Connection) -> list[str]:
    cursor = await conn.execute("SELECT team FROM crewlog.heads WHERE position > 0 ORDER BY team")
    return [team for (team,) in await cursor.fetchall()]


async def forget_expired(conn: Connection, most: int) -> int:
    cursor = await conn.execute(
        """DELETE FROM crewlog.memos WHERE ctid = ANY(ARRAY(
               SELECT ctid FROM crewlog.memos WHERE expires_at < now() - interval '1 minute'
               LIMIT %s FOR UPDATE SKIP LOCKED))""",
        (most,),
    )
    return cursor.rowcount
