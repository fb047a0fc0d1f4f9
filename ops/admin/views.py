"""Rebuilding a team's views, and checking them against its log."""

import asyncio
import re
from typing import Any, Self

from psycopg import AsyncCursor
from psycopg.rows import TupleRow

from commands.log.database import Database
from commands.log.rebuild import rebuild, replay
from ops.client.jobs import progress
from ops.server.direct import Session, twin

_TABLES = """
    SELECT c.relname, (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
                       WHERE attrelid = c.oid AND attnum = ANY(i.indkey))
    FROM pg_class c LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indisprimary
    WHERE c.relnamespace = 'views'::regnamespace AND c.relkind = 'r' ORDER BY 1"""
_FUNCTIONS = "SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'views'::regnamespace ORDER BY oid"
_TRIGGERS = """SELECT pg_get_triggerdef(t.oid) FROM pg_trigger t JOIN pg_class c ON c.oid = tgrelid
               WHERE relnamespace = 'views'::regnamespace AND NOT tgisinternal"""
_FIRST_DIFFERENCE = """
    SELECT concat_ws(' ', {key}) FROM (
        SELECT {key}, sha256(textsend(t::text)) AS whole_row, 1 AS side FROM views.{table} t WHERE team = %(team)s
        UNION ALL
        SELECT {key}, sha256(textsend(t::text)), -1 FROM pg_temp.{table} t) both_sides
    GROUP BY {key}, whole_row HAVING sum(side) <> 0 ORDER BY {key} LIMIT 1"""


async def rebuild_views(url: str, team: str) -> int:
    with progress(f"Rebuilding {team}") as step:
        async with await Database(url).connect() as conn:
            return await rebuild(conn, team, step)


def _aside(statement: str) -> str:
    return re.sub(r"\bviews\.", "pg_temp.", statement)


class _Aside(AsyncCursor[TupleRow]):
    async def execute(self, query: Any, *args: Any, **options: Any) -> Self:
        return await super().execute(_aside(query), *args, **options)


def wrong_views(conn: Session, team: str, position: int) -> dict[str, str]:
    """Each view that differs from the log, with its first wrong row's key.

    The log is replayed into temporary copies of the views and their triggers, so no writer waits.
    """
    with conn.transaction(force_rollback=True), progress(f"Replaying {team}") as step:
        conn.execute("SET LOCAL search_path = pg_catalog; SET LOCAL check_function_bodies = off")
        tables = conn.execute(_TABLES).fetchall()
        for table, _ in tables:
            conn.execute(f"CREATE TEMP TABLE {table} (LIKE views.{table} INCLUDING ALL)")
        for (definition,) in (*conn.execute(_FUNCTIONS), *conn.execute(_TRIGGERS)):
            conn.execute(_aside(definition))
        asyncio.run(replay(twin(conn, _Aside), team, position, step))
        conn.execute("SET LOCAL enable_seqscan = on")
        return {
            f"views.{table}": first
            for table, key in tables
            for (first,) in conn.execute(_FIRST_DIFFERENCE.format(table=table, key=key or "team"), {"team": team})
        }
