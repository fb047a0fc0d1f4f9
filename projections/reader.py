"""What a query is given: one snapshot of the views, its caller, and paging."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import UNSET, Struct, UnsetType

from domain.access import Caller, no_project
from domain.refusals import invalid
from domain.text import Text
from projections.lookups import Connection, Lookup, answer
from projections.text import LIST_CUT, Texts, needs_for

T = TypeVar("T")
Derive = Callable[[str], bytes]  # the server's key for a purpose

PAGE_ROWS = 50
PAGE_BYTES = 8500  # leaves room under 10 KB for the rest of the reply


class Reply(Struct, kw_only=True):
    notice: str | UnsetType = UNSET  # the gate sets it whenever the reply holds free text


class View(Reply, kw_only=True):
    position: int = 0  # the gate sets it


class Page(Struct, frozen=True):
    """Paging by key. Without a `limit`, a page ends before it grows large."""

    limit: int | None
    cursor: str | None

    @property
    def fetch(self) -> int:
        """One row more than is shown, to learn whether there is a next page."""
        return (self.limit or PAGE_ROWS) + 1

    def numbers(self, count: int = 1) -> list[int] | None:
        """The cursor of a query whose key is numbers, joined by dots."""
        if self.cursor is None:
            return None
        if not re.fullmatch(r"\.".join(["[0-9]{1,18}"] * count), self.cursor):
            raise invalid("cursor", "is not one that this query gave", "Start again without it.")
        return [int(number) for number in self.cursor.split(".")]

    @property
    def before(self) -> int:
        """The cursor of a query that goes back by position."""
        return (self.numbers() or [2**62])[0]

    def of(self, items: Sequence[T], keys: Sequence[object]) -> tuple[list[T], str | None]:
        shown = list(items[: self.fetch - 1])
        if self.limit is None:
            size = 0
            for count, item in enumerate(shown):
                size += len(msgspec.json.encode(item)) + 1
                if size > PAGE_BYTES and count:
                    del shown[count:]
                    break
        return shown, str(keys[len(shown) - 1]) if len(shown) < len(items) else None


@dataclass(slots=True)
class Reader:
    conn: Connection
    team: str
    caller: Caller
    position: int
    now: datetime
    just_seen: Mapping[tuple[str, str], datetime]  # by team and key: what this process has not yet saved in last_seen
    derive: Derive
    key_id: Callable[[], str]  # of the server's key, to tell which credentials it can open
    has_text: bool = False

    async def rows(self, kind: type[T], sql: str, *, prepare: bool | None = None, **params: Any) -> list[T]:
        """`sql` may also use `%(team)s` and `%(now)s`. Turn `prepare` off where the best plan varies."""
        rows: list[T] = await self._all("r", kind, sql, params, prepare)
        return rows

    async def docs(self, kind: type[T], sql: str, **params: Any) -> list[T]:
        """The aggregate states in the `doc` column of `sql`."""
        docs: list[T] = await self._all("r.doc", kind, sql, params, None)
        return docs

    async def _all(self, part: str, kind: Any, sql: str, params: dict[str, Any], prepare: bool | None) -> Any:
        cursor = await self.conn.execute(
            f"SELECT coalesce(json_agg({part}), '[]')::text FROM ({sql}) r",
            {"team": self.team, "now": self.now, **params},
            prepare=prepare,
        )
        [(found,)] = await cursor.fetchall()
        return _decoder(kind).decode(found)

    async def ask(self, lookup: Lookup[T], *args: str | int) -> T:
        found: T = (await answer(self.conn, self.team, self.position, [(lookup, args)]))[lookup, args]
        return found

    async def texts(self, texts: Iterable[Text | None], cut: int | None = LIST_CUT, dated: bool = False) -> Texts:
        needs = needs_for(texts)
        found = await answer(self.conn, self.team, self.position, needs.values())
        self.has_text |= bool(needs)
        return Texts({text: found[need] for text, need in needs.items()}, cut, dated=dated)

    async def projects(self, only: str | None = None) -> list[str]:
        """The projects that a query covers. The gate has already checked `only`."""
        keys = self.caller.projects()
        if keys is None:
            cursor = await self.conn.execute(
                "SELECT key FROM views.projects WHERE team = %s ORDER BY key", (self.team,)
            )
            keys = [key for (key,) in await cursor.fetchall()]
        if only and only not in keys:
            raise no_project(only)
        return [only] if only else keys


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(list[kind])
