"""Sessions, in the three groups that people watch."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct

from domain.events import Change
from domain.sessions import Group, Need, Session, SessionState, standing
from projections.abilities.cards import Waiting, waiting
from projections.lookups import keys
from projections.presence import last_seen
from projections.reader import Page, Reader, View
from projections.tables import Row
from projections.text import Said

GROUPS: tuple[Group, ...] = get_args(Group)
_NEWEST = 2**62

# A busy session's group depends on the time, so all of those are read. Resting ones pile up, and are read by the page.
Shelf = Literal["busy", "resting", "dismissed"]


class SessionRow(Row):
    TABLE = "views.sessions"
    KEY = ("ref", "reporter")
    ref: str
    reporter: str
    person: str
    project: str | None
    shelf: Shelf
    position: int
    doc: Session


def project(change: Change, session: Session) -> Iterator[Row]:
    busy = session.state in ("working", "needs_you")
    shelf: Shelf = "dismissed" if session.dismissed else "busy" if busy else "resting"
    position = change.entry.position
    yield SessionRow(session.ref, session.reporter, session.person, session.project, shelf, position, session)


REPORTERS = keys("SELECT reporter FROM views.sessions WHERE team = %(team)s AND ref = arg ->> 0")


def seen_key(id: str, *, tool_open: bool) -> str:
    """A report touches one of a session's two keys, so the later one says whether a tool call is open."""
    return f"session:{'tool' if tool_open else 'free'}:{id}"


class SessionInfo(Struct):
    session: str
    reporter: str
    person: str
    title: Said | None
    state: SessionState
    need: Need | Literal["approval"] | None
    silent: bool  # it needs you only because nothing has been heard from it
    tool_open: bool
    task: str | None
    project: str | None
    since: datetime
    last_seen: datetime


class Sessions(View):
    needs_you: list[SessionInfo]
    working: list[SessionInfo]
    idle: list[SessionInfo]
    counts: dict[str, int]  # of needs_you and working, over all pages
    cursor: str | None


class _Found(Struct):
    position: int
    doc: Session


class _Placed(Struct):
    group: Group
    found: _Found
    info: SessionInfo

    @property
    def order(self) -> tuple[int, int]:
        return GROUPS.index(self.group), -self.found.position


async def sessions(reader: Reader, only: str | None, group: Group | None, page: Page) -> Sessions:
    rank, before = page.numbers(2) or (0, _NEWEST)
    found = await _shelf(reader, only, "busy", _NEWEST, None)
    if group in (None, "idle"):
        found += await _shelf(reader, only, "resting", before if rank == GROUPS.index("idle") else _NEWEST, page.fetch)
    placed = sorted(await _place(reader, found), key=lambda each: each.order)
    counts: dict[str, int] = {name: sum(each.group == name for each in placed) for name in GROUPS if name != "idle"}
    wanted = [each for each in placed if each.order > (rank, -before) and group in (None, each.group)][: page.fetch]
    texts = await reader.texts(each.found.doc.title for each in wanted)
    for each in wanted:
        each.info.title = texts.said(each.found.doc.title)
    cursors = [f"{each.order[0]}.{each.found.position}" for each in wanted]
    shown, cursor = page.of([each.info for each in wanted], cursors)
    needs_you, working, idle = ([each.info for each in wanted[: len(shown)] if each.group == name] for name in GROUPS)
    return Sessions(needs_you, working, idle, counts, cursor)


async def _shelf(reader: Reader, only: str | None, shelf: Shelf, before: int, most: int | None) -> list[_Found]:
    """Those that `may_see` allows, newest first, with each part read from an index of its own."""
    caller = reader.caller
    select = "SELECT position, doc FROM views.sessions WHERE team = %(team)s AND shelf = %(shelf)s"
    select += " AND position < %(before)s"
    first = "ORDER BY position DESC LIMIT %(most)s"
    whole_team = only is None and caller.token.grant.projects is None
    sql = f"SELECT s.* FROM unnest(%(projects)s::text[]) AS p (key), LATERAL ({select} AND project = p.key {first}) s"
    if whole_team and caller.person.role == "auditor":
        sql = select
    elif whole_team:
        sql = f"SELECT DISTINCT ON (position) * FROM ({sql} UNION ALL ({select} AND person = %(me)s {first})) seen"
    projects = await reader.projects(only)
    return await reader.rows(
        _Found, f"{sql} {first}", shelf=shelf, before=before, most=most, projects=projects, me=caller.handle
    )


async def _place(reader: Reader, found: list[_Found]) -> list[_Placed]:
    wanted = [seen_key(each.doc.id, tool_open=tool_open) for each in found for tool_open in (True, False)]
    seen = await last_seen(reader, wanted)
    cards = await waiting(reader, list({each.doc.reporter for each in found})) if found else []
    return [_placed(each, seen, reader.now, cards) for each in found]


def _placed(found: _Found, seen: dict[str, datetime], now: datetime, cards: list[Waiting]) -> _Placed:
    session = found.doc
    in_tool, free = (seen.get(seen_key(session.id, tool_open=tool_open)) for tool_open in (True, False))
    at = max(filter(None, (in_tool, free, session.since)))
    tool_open = session.state == "working" and in_tool == at
    group, need = standing(session, at, tool_open, now)
    if asking := any(_waits_on(session, card, at) for card in cards):
        group = "needs_you"
    info = SessionInfo(
        session=session.ref,
        reporter=session.reporter,
        person=session.person,
        title=None,
        state=session.state,
        need="approval" if asking else need,
        silent=session.state == "working" and need == "attention" and not asking,
        tool_open=tool_open,
        task=session.task,
        project=session.project,
        since=session.since,
        last_seen=at,
    )
    return _Placed(group, found, info)


def _waits_on(session: Session, card: Waiting, last_seen: datetime) -> bool:
    """A call does not name its session, so a card marks those of its agent that were about, and not on other tasks."""
    about = session.state == "working" or last_seen >= card.created_at
    return card.agent == session.reporter and about and (session.task in (None, card.place) or card.place[0] in "#@")
