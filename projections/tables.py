"""Rows for the database, and the one statement that writes any mix of them."""

from collections.abc import Callable, Hashable, Iterable
from functools import cache
from operator import attrgetter
from typing import Any, ClassVar

import msgspec
from msgspec import Struct

_encode = msgspec.json.Encoder().encode


class Row(Struct, gc=False):
    """A row of `TABLE`, less its team. A later row with the same `KEY` replaces it; with no key, it is new."""

    TABLE: ClassVar[str]
    KEY: ClassVar[tuple[str, ...]] = ()
    ADDS: ClassVar[tuple[str, ...]] = ()  # columns that are added to what is there
    KEEPS: ClassVar[tuple[str, ...]] = ()  # columns that only the first row sets


class Rows:
    """Rows waiting to be written. Postgres lets a statement touch a row once, so they are merged here."""

    def __init__(self) -> None:
        self._tables: dict[type[Row], tuple[Callable[[Row], Hashable], dict[Hashable, Row]]] = {}

    def __bool__(self) -> bool:
        return bool(self._tables)

    def add(self, rows: Iterable[Row]) -> None:
        for row in rows:
            kind = type(row)
            if kind not in self._tables:
                self._tables[kind] = attrgetter(*kind.KEY) if kind.KEY else id, {}
            key_of, table = self._tables[kind]
            earlier = table.setdefault(key := key_of(row), row)
            if earlier is not row:
                for column in kind.ADDS:
                    setattr(row, column, getattr(row, column) + getattr(earlier, column))
                for column in kind.KEEPS:
                    setattr(row, column, getattr(earlier, column))
                table[key] = row

    def statement(self, guard: str) -> tuple[str, dict[str, Any]]:
        """SQL that writes them all if `guard`, a statement, returns a row. It needs a `team` parameter."""
        kinds = tuple(sorted(self._tables, key=attrgetter("TABLE")))
        params = {kind.__name__: _encode(list(self._tables[kind][1].values())).decode() for kind in kinds}
        return _statement(guard, kinds), params


@cache
def _statement(guard: str, kinds: tuple[type[Row], ...]) -> str:
    parts = [f"guard AS ({guard})", *(f"w{n} AS ({_insert(kind)})" for n, kind in enumerate(kinds))]
    return f"WITH {', '.join(parts)} SELECT FROM guard"


def _insert(kind: type[Row]) -> str:
    columns = ", ".join(kind.__struct_fields__)
    insert = (
        f"INSERT INTO {kind.TABLE} AS t (team, {columns}) SELECT %(team)s, {columns} "
        f"FROM json_populate_recordset(NULL::{kind.TABLE}, %({kind.__name__})s) WHERE EXISTS (SELECT FROM guard)"
    )
    if not kind.KEY:
        return insert
    updates = [
        f"{column} = excluded.{column}" + (f" + t.{column}" if column in kind.ADDS else "")
        for column in kind.__struct_fields__
        if column not in kind.KEY + kind.KEEPS
    ]
    action = f"UPDATE SET {', '.join(updates)}" if updates else "NOTHING"
    return f"{insert} ON CONFLICT (team, {', '.join(kind.KEY)}) DO {action}"
