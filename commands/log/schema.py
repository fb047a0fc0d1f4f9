"""Numbered, forward-only migrations, and the role that the server runs as."""

from collections.abc import Collection
from importlib.resources import files

import psycopg
from psycopg.rows import TupleRow

from domain.aggregates import TOPICS

RUNTIME_ROLE = "crewlog_runtime"
OLDEST_POSTGRES = 15
_LOCK = 0x637265776C6F67  # "crewlog"

_FILES = files("commands.log")
MIGRATIONS = sorted(file.name for file in (_FILES / "migrations").iterdir() if file.name.endswith(".sql"))

# A skip scan: one step down the index for each team and type, however long the logs are.
_TYPES = """
    WITH RECURSIVE found (team, type) AS (
        (SELECT team, type FROM crewlog.events ORDER BY team, type LIMIT 1)
        UNION ALL
        SELECT next.* FROM found, LATERAL (
            SELECT team, type FROM crewlog.events WHERE (team, type) > (found.team, found.type)
            ORDER BY team, type LIMIT 1) next)
    SELECT * FROM found"""


class SchemaError(Exception):
    """The database cannot be used as it is. The message says what to do."""


def migrate(url: str) -> list[str]:
    """Bring a database up to date, and return what was applied. If it already is, any login can call this."""
    with psycopg.connect(url, connect_timeout=10, client_encoding="utf8") as conn:
        return migrate_in(conn, MIGRATIONS)


def migrate_in(conn: psycopg.Connection[TupleRow], wanted: Collection[str]) -> list[str]:
    """Apply these migrations, within the connection's transaction."""
    _require_fit(conn)
    # Servers that start together take turns, and all but the first find nothing to do.
    conn.execute("SELECT pg_advisory_xact_lock(%s)", (_LOCK,))
    try:
        pending = [name for name in _pending(conn) if name in wanted]
        for name in pending:
            conn.execute((_FILES / "migrations" / name).read_bytes())
            conn.execute("INSERT INTO crewlog.migrations (name) VALUES (%s)", (name,))
        _ensure_role(conn)
        if pending and not _pending(conn):  # the grants name the tables of the latest schema
            conn.execute((_FILES / "grants.sql").read_bytes())
    except psycopg.errors.InsufficientPrivilege as error:
        raise SchemaError(
            f"The database login {conn.info.user} may not set Crewlog up: {error.diag.message_primary}. "
            f"It must own the database and have the role {RUNTIME_ROLE}. With CREATEROLE it makes that role "
            f"itself, unless another login already has. Otherwise, as a superuser: CREATE ROLE {RUNTIME_ROLE} "
            f"if there is none, and GRANT {RUNTIME_ROLE} TO {conn.info.user}."
        ) from None
    return pending


def _require_fit(conn: psycopg.Connection[TupleRow]) -> None:
    if (major := conn.info.server_version // 10000) < OLDEST_POSTGRES:
        raise SchemaError(f"Crewlog needs PostgreSQL {OLDEST_POSTGRES} or newer, and this is {major}.")
    if (encoding := conn.info.parameter_status("server_encoding")) != "UTF8":
        raise SchemaError(f"The database's encoding is {encoding}. Create one with ENCODING 'UTF8'.")


def applied(conn: psycopg.Connection[TupleRow]) -> list[str]:
    """The migrations that a database has had. It is refused if one is unknown here."""
    if not _has_ledger(conn):
        return []
    names = sorted(name for (name,) in conn.execute("SELECT name FROM crewlog.migrations"))
    if unknown := set(names).difference(MIGRATIONS):
        raise SchemaError(f"This database was migrated by a newer Crewlog ({max(unknown)}). Upgrade Crewlog.")
    return names


def require_known_types(conn: psycopg.Connection[TupleRow]) -> None:
    for team, type in conn.execute(_TYPES):
        if type not in TOPICS:
            raise SchemaError(
                f"The log of {team} holds events of the type {type!r}, which this Crewlog does not know. "
                "If a newer Crewlog wrote them, upgrade. Otherwise run `crewlog admin verify`."
            )


def _has_ledger(conn: psycopg.Connection[TupleRow]) -> bool:
    return bool(
        conn.execute("SELECT FROM pg_tables WHERE (schemaname, tablename) = ('crewlog', 'migrations')").rowcount
    )


def _pending(conn: psycopg.Connection[TupleRow]) -> list[str]:
    if not _has_ledger(conn):
        conn.execute(
            """CREATE SCHEMA IF NOT EXISTS crewlog;
            CREATE TABLE crewlog.migrations (name text PRIMARY KEY, at timestamptz NOT NULL DEFAULT now())"""
        )
    return sorted(set(MIGRATIONS).difference(applied(conn)))


def _ensure_role(conn: psycopg.Connection[TupleRow]) -> None:
    if not conn.execute("SELECT FROM pg_roles WHERE rolname = %s", (RUNTIME_ROLE,)).rowcount:
        try:
            with conn.transaction():
                conn.execute(f"CREATE ROLE {RUNTIME_ROLE}")
        except (psycopg.errors.DuplicateObject, psycopg.errors.UniqueViolation):
            pass  # Roles belong to the cluster, so another database's migration may have got there first.
    try:
        with conn.transaction(force_rollback=True):
            conn.execute(f"SET LOCAL ROLE {RUNTIME_ROLE}")
    except psycopg.errors.InsufficientPrivilege:
        conn.execute(f"GRANT {RUNTIME_ROLE} TO CURRENT_USER")
