"""The inbox: the tasks that need someone, and what waits on the caller in particular, oldest first."""

from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from msgspec import Struct

from domain.text import Text
from projections.alerts import AlertKind
from projections.reader import Page, Reader, View
from projections.talk.messages import where
from projections.text import Said

Kind = Literal["review", "blocked", "stale"] | AlertKind


class InboxItem(Struct, omit_defaults=True):
    kind: Kind
    project: str
    task: str | None
    since: datetime
    stale: bool
    title: Said | None = None
    version: int | None = None
    priority: int | None = None
    holder: str | None = None
    owner: str | None = None
    next_step: Said | None = None
    item: str | None = None  # what `inbox_dismiss` takes
    by: str | None = None
    text: Said | None = None
    question: str | None = None
    choices: list[Said] = []
    approval: str | None = None
    channel: str | None = None
    to: str | None = None


class Inbox(View):
    count: int
    items: list[InboxItem]
    cursor: str | None


class _Row(Struct):
    kind: Kind
    project: str
    place: str
    since: datetime
    item: str | None
    by: str | None
    text: Text | None
    cursor: str
    key: str | None
    version: int | None
    title: Text | None
    priority: int | None
    holder: str | None
    owner: str | None
    stale: bool | None
    next_step: Text | None
    choices: list[Text] | None


class _Total(Struct):
    count: int


# A parked task and the question that it waits on are one matter, to whoever was asked.
NOT_ASKED = """(assignee = '' OR NOT EXISTS (
    SELECT FROM views.alerts a
    WHERE a.team = %(team)s AND a.place = key AND a.kind = 'question' AND person = %(me)s))"""

_AFTER = "(%(since)s, %(tiebreak)s::bigint)"
_STALE = """FROM views.tasks
    WHERE team = %(team)s AND project = ANY(%(projects)s) AND stage = 'active' AND lease_until <= %(now)s"""
# Reviews and blockers can pile up, so a page reads a page of each from the index, which is in this order.
_TASKS = f"""
    SELECT 'stale' AS kind, project, key AS place, lease_until AS since, rank AS tiebreak,
           NULL AS item, NULL AS by, NULL::json AS text {_STALE}
    UNION ALL
    SELECT t.*, NULL, NULL, NULL FROM unnest(%(projects)s::text[]) AS p (name),
                                      unnest('{{blocked,review}}'::text[]) AS kind,
    LATERAL (SELECT stage, project, key, since, rank FROM views.tasks
             WHERE team = %(team)s AND project = p.name AND stage = kind AND stage IN ('blocked', 'review')
               AND (since, rank) > {_AFTER} AND {NOT_ASKED}
             ORDER BY since, rank LIMIT %(fetch)s) t"""

ALERTS = """
    SELECT kind, project, place, since, position AS tiebreak, item, by, text FROM views.alerts a
    WHERE team = %(team)s AND person = %(me)s AND since <= %(now)s AND (until IS NULL OR until > %(now)s)
      AND (project = ANY(%(projects)s) OR (kind = 'ability_request' AND %(team_wide)s))"""

_EPOCH = datetime.fromtimestamp(0, UTC)
_ALL = f"{_TASKS} UNION ALL {ALERTS}"
_COUNT = f"""
    SELECT (SELECT coalesce(sum(tasks), 0) FROM views.task_counts
            WHERE team = %(team)s AND project = ANY(%(projects)s) AND stage IN ('blocked', 'review'))
         - (SELECT count(*) FROM views.tasks WHERE team = %(team)s AND project = ANY(%(projects)s)
            AND assignee <> '' AND stage = 'blocked' AND NOT {NOT_ASKED})
         + (SELECT count(*) {_STALE}) + (SELECT count(*) FROM ({ALERTS}) a) AS count"""
_MICROS = "(extract(epoch FROM i.since) * 1000000)::bigint"
_PAGE = f"""
    SELECT i.*, {_MICROS} || '.' || tiebreak AS cursor, t.key, t.version, t.title, t.priority, t.holder, t.owner,
           t.lease_until <= %(now)s AND t.assignee = '' AS stale,
           CASE WHEN kind IN ('blocked', 'stale') THEN t.doc -> 'next_step' END AS next_step,
           (SELECT doc -> 'asked' -> 'choices' FROM views.questions WHERE team = %(team)s AND id = item) AS choices
    FROM (SELECT * FROM ({_ALL}) i
          WHERE (since, tiebreak) > {_AFTER}
          ORDER BY since, tiebreak LIMIT %(fetch)s) i
    LEFT JOIN LATERAL (SELECT * FROM views.tasks WHERE team = %(team)s AND key = i.place LIMIT 1) t ON true
    ORDER BY i.since, tiebreak"""


def addressee(reader: Reader, project: str | None) -> dict[str, Any]:
    """Whose own items the caller sees. They can quote chat, so a token narrowed to less sees none."""
    caller = reader.caller
    return {
        "me": caller.handle if {"chat:read", "comments:read"} <= set(caller.scopes) else "",
        # An admin is asked for abilities from projects that they have no role in, too.
        "team_wide": caller.is_admin and project is None and caller.token.grant.projects is None,
    }


async def inbox(reader: Reader, project: str | None, page: Page) -> Inbox:
    mine: dict[str, Any] = {"projects": await reader.projects(project), **addressee(reader, project)}
    micros, tiebreak = page.numbers(2) or (0, 0)
    since = _EPOCH + min(timedelta(microseconds=micros), reader.now - _EPOCH + timedelta(days=1))
    found = await reader.rows(_Row, _PAGE, **mine, since=since, tiebreak=tiebreak, fetch=page.fetch)
    [total] = await reader.rows(_Total, _COUNT, **mine)
    texts = await reader.texts(t for row in found for t in (row.title, row.next_step, row.text, *(row.choices or ())))
    items = [
        InboxItem(
            kind=row.kind,
            project=row.project,
            task=row.key,
            since=row.since,
            stale=bool(row.stale),
            title=texts.said(row.title),
            version=row.version,
            priority=row.priority,
            holder=row.holder,
            owner=row.owner,
            next_step=texts.said(row.next_step),
            item=row.item,
            by=row.by,
            text=texts.said(row.text),
            question=row.item if row.kind == "question" else None,
            choices=[texts.said(choice) for choice in row.choices or ()],
            approval=row.item if (row.item or "").startswith("apr_") else None,
            channel=at.channel,
            to=at.to,
        )
        for row in found
        if (at := where(row.project, row.place, mine["me"]))
    ]
    return Inbox(total.count, *page.of(items, [row.cursor for row in found]))
