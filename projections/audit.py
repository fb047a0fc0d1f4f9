"""The audit view: the log itself, filtered by what the caller may see."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from domain.agents import AgentUpdated
from domain.tasks.state import project_of
from domain.text import Text
from projections.audit_search import ACCESS_CHANGE, Condition, Range, matching, search
from projections.people import ONLY_PERSON
from projections.reader import PAGE_BYTES, Page, Reader, View
from projections.text import LIST_CUT

_COLUMNS = (
    "position, type, at, actor, actor_kind, token_id, on_behalf_of, via, project, subject, stream, version, data, hash"
)

_GO_ON = "The search paused, and more may match. Repeat it with this cursor, until the cursor is null."

# Time never goes backwards within a team, so a binary search of the primary key stands in for an index on it.
_LAST_BEFORE = """
    WITH RECURSIVE search (low, high) AS (
        SELECT 0::bigint, %(head)s::bigint + 1
        UNION ALL
        SELECT CASE WHEN early THEN middle ELSE low END, CASE WHEN early THEN high ELSE middle END
        FROM search, LATERAL (
            SELECT position AS middle, at < %(moment)s AS early FROM crewlog.events
            WHERE team = %(team)s AND position = (low + high) / 2 LIMIT 1) probe
        WHERE high - low > 1)
    SELECT max(low) AS position FROM search"""


class AuditEvent(Struct):
    position: int
    type: str
    at: datetime
    actor: str
    actor_kind: str
    token_id: str | None
    on_behalf_of: str | None
    via: str
    project: str | None
    subject: str | None
    stream: str
    version: int
    data: dict[str, Any]
    hash: str
    truncated: bool = False  # lists in `data` were cut to fit a page


class Audit(View):
    events: list[AuditEvent]
    cursor: str | None
    next: str | UnsetType = UNSET  # when the page ended early


class Span(Struct, frozen=True):
    since: datetime | None
    until: datetime | None
    after: int
    order: Literal["asc", "desc"]


class _Place(Struct):
    position: int


async def last_before(reader: Reader, moment: datetime) -> int:
    [place] = await reader.rows(_Place, _LAST_BEFORE, moment=moment, head=reader.position)
    return place.position


async def audit(reader: Reader, filters: dict[str, str | None], span: Span, page: Page, *, full: bool) -> Audit:
    low = max(span.after, await last_before(reader, span.since) if span.since else 0)
    high = await last_before(reader, span.until) if span.until else reader.position
    if cursor := page.numbers():
        low, high = (max(low, cursor[0]), high) if span.order == "asc" else (low, min(high, cursor[0] - 1))
    conditions = [matching(name, value) for name, value in filters.items() if value is not None]
    found = await search(reader, conditions + await _visible(reader), _COLUMNS, low, high, span.order, page.fetch)
    events = await reader.rows(AuditEvent, found.sql, prepare=False, **found.params)
    await _fill_texts(reader, events, None if full else LIST_CUT)
    for event in events:
        _hide_unreadable_tasks(reader, event)
        if not full:
            _fit(event)
    shown, more = page.of(events, [event.position for event in events])
    if found.stopped_at and not more:
        return Audit(shown, str(found.stopped_at), _GO_ON)
    return Audit(shown, more)


async def _visible(reader: Reader) -> list[Condition]:
    caller = reader.caller
    whole_team = caller.token.grant.projects is None
    if whole_team and (caller.person.role == "auditor" or await reader.ask(ONLY_PERSON)):
        return []
    maintained = [
        key for key in await reader.projects() if caller.person.role == "auditor" or caller.role_in(key) == "maintainer"
    ]
    access = [Range("access", predicate=ACCESS_CHANGE)] if whole_team and caller.is_admin else []
    return [[Range("maintained", "project", tuple(maintained)), *access]]


def _hide_unreadable_tasks(reader: Reader, event: AuditEvent) -> None:
    """An admin sees that an agent changed hands, but not its tasks in projects where they have no role."""
    if event.type == AgentUpdated.TOPIC and "holding" in event.data:
        event.data["holding"] = [task for task in event.data["holding"] if reader.caller.role_in(project_of(task))]


def _fit(event: AuditEvent) -> None:
    """One event can hold 500 texts, and a page is never less than one event."""
    lists = [value for value in event.data.values() if isinstance(value, list)]
    while any(lists) and len(msgspec.json.encode(event)) > PAGE_BYTES:
        largest = max(filter(None, lists), key=lambda items: len(msgspec.json.encode(items)))
        del largest[len(largest) // 2 :]
        event.truncated = True


async def _fill_texts(reader: Reader, events: list[AuditEvent], cut: int | None) -> None:
    found: list[Text] = []
    map_texts([event.data for event in events], found.append)
    texts = await reader.texts((text for text in found if not text.private), cut)

    def shown(text: Text) -> dict[str, Any]:
        said = {"private": True} if text.private else msgspec.to_builtins(texts.said(text))
        return {**said, "digest": text.digest}

    for event in events:
        event.data = map_texts(event.data, shown)


def map_texts(value: Any, change: Callable[[Text], Any]) -> Any:
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    if not isinstance(value, dict):
        return value
    if "digest" in value and "index" in value:
        return change(Text(**value))
    return {name: map_texts(item, change) for name, item in value.items()}
