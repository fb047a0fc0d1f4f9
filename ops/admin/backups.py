"""Copying the `crewlog` schema out of one snapshot, and into an empty database. The views are made again."""

import asyncio
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from typing import IO, Any

import psycopg
from psycopg.sql import SQL, Composed, Identifier

from commands.log.rebuild import rebuild
from commands.log.schema import MIGRATIONS, applied, migrate_in, require_known_types
from ops.admin import archive
from ops.admin.archive import Archive, Header, Table
from ops.admin.verify import teams_in
from ops.client.jobs import progress
from ops.server.direct import Session, twin
from ops.server.problem import Problem

LEFT_OUT = ["migrations"]  # the header names them, and a restore applies them

# In the order that they were made, so that a table comes after any that it refers to.
_TABLES = """
    SELECT relname, ARRAY(SELECT attname::text FROM pg_attribute
                          WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
                          ORDER BY attnum)
    FROM pg_class c WHERE relnamespace = 'crewlog'::regnamespace AND relkind = 'r' AND relname <> ALL(%s)
    ORDER BY oid"""
_SEQUENCES = "SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = 'crewlog' AND last_value IS NOT NULL"
_ROWS = "SELECT reltuples::bigint FROM pg_class WHERE relnamespace = 'crewlog'::regnamespace AND relname = %s"


def _tables(conn: Session) -> list[Table]:
    return [Table(*row) for row in conn.execute(_TABLES, (LEFT_OUT,))]


def _copy(table: Table, direction: Any) -> Composed:
    columns = SQL(", ").join(map(Identifier, table.columns))
    return SQL("COPY {} ({}) {}").format(Identifier("crewlog", table.name), columns, SQL(direction))


def dump(conn: Session, file: IO[bytes], public_key: str | None, key: str | None) -> None:
    tables, now = _tables(conn), datetime.now(UTC)
    sequences: dict[str, int] = dict(conn.execute(_SEQUENCES).fetchall())
    header = Header(archive.FORMAT, version("crewlog"), now, applied(conn), tables, sequences, public_key, key)
    archive.write(file, header, (_rows(conn, table) for table in tables))


def _rows(conn: Session, table: Table) -> Iterator[Any]:
    [(estimate,)] = conn.execute(_ROWS, (table.name,))
    with progress(f"Copying {table.name}") as step, conn.cursor().copy(_copy(table, "TO STDOUT")) as rows:
        for count, row in enumerate(rows):
            if not count % 10_000:
                step(count, max(estimate, count + 1))
            yield row


def require_not_newer(header: Header) -> None:
    if unknown := set(header.migrations).difference(MIGRATIONS):
        raise Problem(f"This backup was made by a newer Crewlog, with {max(unknown)!r}. Upgrade Crewlog.")


def load(conn: Session, backup: Archive, moved: Callable[[], None]) -> None:
    """Fill the schema that the backup was made from, and then migrate it, as an upgrade in place would."""
    header = backup.header
    _require_empty(conn)  # before any lock too, so that a live database's writers never queue behind one
    migrate_in(conn, header.migrations)
    conn.execute("LOCK TABLE crewlog.heads IN EXCLUSIVE MODE")
    _require_empty(conn)
    if later := set(applied(conn)).difference(header.migrations):
        raise Problem(
            f"This backup is from before {min(later)}, which this database has had. "
            "Restore it into a new database or --data-dir, and it is migrated there."
        )
    try:
        for table in header.tables:
            with conn.cursor().copy(_copy(table, "FROM STDIN")) as rows:
                for frame in backup.table():
                    rows.write(frame)
                    moved()
    except (psycopg.DataError, psycopg.IntegrityError):
        backup.finish()  # a damaged file is the likelier cause, and its checksum tells
        raise
    backup.finish()
    for name, value in header.sequences.items():
        conn.execute("SELECT setval(format('crewlog.%%I', %s::text), %s)", (name, value))
    migrate_in(conn, MIGRATIONS)
    _analyse(conn, "crewlog")


def _require_empty(conn: Session) -> None:
    if applied(conn) and (teams := teams_in(conn)):
        raise Problem(
            f"This database already holds the team {teams[0]}, and a restore never overwrites one. "
            "Give a new --data-dir, or the --database-url of an empty database."
        )


def make_views(conn: Session) -> dict[str, int]:
    """Returns how many events each team has."""
    require_known_types(conn)
    events = {}
    for team in teams_in(conn):
        with progress(f"Rebuilding {team}") as step:
            events[team] = asyncio.run(rebuild(twin(conn), team, step))
    _analyse(conn, "views")
    return events


def _analyse(conn: Session, schema: str) -> None:
    for (table,) in conn.execute("SELECT tablename FROM pg_tables WHERE schemaname = %s", (schema,)):
        conn.execute(SQL("ANALYZE {}").format(Identifier(schema, table)))
