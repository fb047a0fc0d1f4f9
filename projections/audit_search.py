"""Finding a page of events in a time that does not grow with the log.

Each filter has an index, but a combination has none, since every index slows every write. So a combination walks
the index that is sparsest from the cursor on, for a bounded number of events, and its page may end early.
"""

from typing import Any, NamedTuple

from msgspec import Struct

from projections.reader import Reader

MOST_EXAMINED = 4000

# The same words as the events_of_access index, which Postgres uses only if they match.
ACCESS_CHANGE = (
    "(project IS NULL AND stream NOT LIKE 'session:%%' OR stream LIKE 'person:%%' OR stream LIKE 'project:%%')"
)
FILTERS = {
    "project": "project",
    "task": "subject",
    "actor": "actor",
    "type": "type",
    "rule": "data ->> 'rule'",
    "token_id": "token_id",
}


class Range(NamedTuple):
    """The events whose `column` is any of `values`, and that fit `predicate`. One index holds them."""

    name: str
    column: str | None = None
    values: tuple[str, ...] = ("",)
    predicate: str = "true"

    @property
    def test(self) -> str:
        return f"{self.predicate} AND {self.column} = ANY(%({self.name})s)" if self.column else self.predicate

    def walk(self, order: str, columns: str, most: int) -> tuple[str, str]:
        """SQL for the first events that have the value `wanted`, and the order that they come in."""
        beyond, edge, within = (">", "%(low)s", "<=") if order == "asc" else ("<=", "%(high)s", ">=")
        where, sort = f"position {beyond} {edge}", f"position {order}"
        if self.column and self.predicate == "true":
            # Given an equality with a common value, Postgres may walk the primary key instead, through the whole log.
            where = f"({self.column}, position) {beyond} (wanted, {edge}) AND {self.column} {within} wanted"
            sort = f"{self.column} {order}, {sort}"
        elif self.column:
            where += f" AND {self.column} = wanted"
        where = f"team = %(team)s AND {self.predicate} AND {where}"
        return f"SELECT {columns} FROM crewlog.events WHERE {where} ORDER BY {sort} LIMIT {most}", sort

    def for_each_value(self, select: str) -> str:
        return f"SELECT e.* FROM unnest(%({self.name})s::text[]) AS v (wanted), LATERAL ({select}) e"


Condition = list[Range]  # met by an event that is in any of them


def matching(name: str, value: str) -> Condition:
    return [Range(name, FILTERS[name], (value,), "type = 'call.refused'" if name == "rule" else "true")]


class Search(NamedTuple):
    sql: str
    params: dict[str, Any]
    stopped_at: int | None  # the last position examined, if the search could not cover them all


class _Reach(Struct):
    condition: int
    position: int | None


async def search(
    reader: Reader, conditions: list[Condition], columns: str, low: int, high: int, order: str, fetch: int
) -> Search:
    """For events after `low` and up to `high` that meet every condition."""
    conditions = conditions or [[Range("everything")]]
    params: dict[str, Any] = {each.name: list(each.values) for condition in conditions for each in condition}
    params |= {"low": low, "high": high}
    chosen, most, stopped_at = conditions[0], fetch, None
    if len(conditions) > 1:
        chosen, reach = await _sparsest(reader, conditions, order, params)
        most = _share(chosen)
        if reach is not None and (reach < high if order == "asc" else reach > low + 1):
            stopped_at = reach
            params |= {"high": reach} if order == "asc" else {"low": reach - 1}
    tests = ["position > %(low)s AND position <= %(high)s"]
    tests += [f"({' OR '.join(each.test for each in other)})" for other in conditions if other is not chosen]
    parts = []
    for each in chosen:
        walk, sort = each.walk(order, columns, most)
        parts.append(
            each.for_each_value(f"SELECT * FROM ({walk}) w WHERE {' AND '.join(tests)} ORDER BY {sort} LIMIT {fetch}")
        )
    # An event can be in two ranges.
    first = f"SELECT DISTINCT ON (position) * FROM ({' UNION ALL '.join(parts)}) e ORDER BY position {order}"
    return Search(f"{first} LIMIT {fetch}", params, stopped_at)


def _share(condition: Condition) -> int:
    return max(1, MOST_EXAMINED // max(1, sum(len(each.values) for each in condition)))


async def _sparsest(
    reader: Reader, conditions: list[Condition], order: str, params: dict[str, Any]
) -> tuple[Condition, int | None]:
    """The condition whose share of events reaches furthest, and how far. None is to the end of the log."""
    probes = []
    nearest, backwards = ("min", "desc") if order == "asc" else ("max", "asc")
    for number, condition in enumerate(conditions):
        skip = f" OFFSET {_share(condition) - 1}"
        lasts = " UNION ALL ".join(each.for_each_value(each.walk(order, "position", 1)[0] + skip) for each in condition)
        probes.append(f"SELECT {number} AS condition, {nearest}(position) AS position FROM ({lasts}) p")
    furthest = f"{' UNION ALL '.join(probes)} ORDER BY position {backwards} NULLS FIRST LIMIT 1"
    [best] = await reader.rows(_Reach, furthest, prepare=False, **params)
    return conditions[best.condition], best.position
