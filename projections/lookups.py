"""Small questions to the database, any number of which are answered in one round trip."""

from collections.abc import Iterable
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec
from psycopg import AsyncConnection
from psycopg.rows import TupleRow

from domain.events import State

T = TypeVar("T")
Connection = AsyncConnection[TupleRow]


class Lookup(Generic[T]):
    """`sql` gives one value. It may use `%(team)s`, `%(position)s` and `arg`, a JSON array of its arguments.

    A writer keeps the answer until an aggregate of kind `kept_until` changes; with none, for one batch.
    """

    def __init__(self, returns: Any, sql: str, kept_until: type[State] | None = None) -> None:
        self.sql = sql
        self.kept_until = kept_until
        self.decoder: msgspec.json.Decoder[list[T]] = msgspec.json.Decoder(list[returns])


Need = tuple[Lookup[Any], tuple[str | int, ...]]


def keys(select: str, kept_until: type[State] | None = None) -> Lookup[list[str]]:
    """A lookup of the one column that `select` gives."""
    return Lookup(list[str], f"ARRAY({select})", kept_until)


async def answer(conn: Connection, team: str, position: int, needs: Iterable[Need]) -> dict[Need, Any]:
    asked: dict[Lookup[Any], list[tuple[str | int, ...]]] = {}
    for lookup, args in dict.fromkeys(needs):
        asked.setdefault(lookup, []).append(args)
    if not asked:
        return {}
    lookups = tuple(sorted(asked, key=id))  # one order, so that the prepared statement is found again
    params = {f"a{n}": msgspec.json.encode(asked[lookup]).decode() for n, lookup in enumerate(lookups)}
    cursor = await conn.execute(_statement(lookups), {"team": team, "position": position, **params})
    [columns] = await cursor.fetchall()
    return {
        (lookup, args): value
        for lookup, column in zip(lookups, columns, strict=True)
        for args, value in zip(asked[lookup], lookup.decoder.decode(column), strict=True)
    }


@cache
def _statement(lookups: tuple[Lookup[Any], ...]) -> str:
    return "SELECT " + ", ".join(
        f"(SELECT json_agg(({lookup.sql}) ORDER BY n)::text "
        f"FROM json_array_elements(%(a{n})s) WITH ORDINALITY AS asked (arg, n))"
        for n, lookup in enumerate(lookups)
    )
