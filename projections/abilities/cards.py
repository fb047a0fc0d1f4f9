"""Cards, and the outcomes of calls, as their readers see them."""

from datetime import datetime
from typing import TypeVar

from msgspec import Struct

from domain.abilities import Level
from domain.access import Caller
from domain.chat import participants
from domain.connectors import TEAM
from domain.deeds import CardKind, Deed, Stage, no_card
from domain.refusals import RULES
from domain.text import Text
from projections.reader import Page, Reader, View
from projections.talk.messages import where
from projections.text import Said, Texts

_NEXT: dict[Stage, str] = {
    "pending": "Call `approval_wait` with `approval`. If it is still pending, checkpoint and stop: you will be woken.",
    "granted": "Repeat the call, with the same arguments. It runs once.",
    "running": "Call `approval_wait` with `approval` for the result.",
    "done": "Carry on.",
    "failed": "Read `reason` and `result`. Crewlog does not try again.",
    "unknown": "It may or may not have happened. Look in the outside service before you repeat it.",
    "denied": "Do not repeat it, or look for another way to do it.",
    "expired": "Nobody decided in time. Carry on without it, or say what you need in a comment.",
    "void": "Its terms changed before it was allowed, so nothing was done.",
}


class Card(View, omit_defaults=True):
    approval: str
    state: Stage
    pending: bool
    kind: CardKind | None
    action: str
    ability: str
    level: Level
    agent: str
    person: str
    project: str
    created_at: datetime
    retry_at: datetime | None  # when it expires, or its outcome becomes unknown
    next: str
    task: str | None = None
    channel: str | None = None
    to: str | None = None
    target: str | None = None
    connection: str | None = None  # `(team)`, or the person whose own it is
    arguments: Said | None = None
    decided_by: str | None = None
    note: Said | None = None
    rule: str | None = None
    reason: str | None = None
    result: Said | None = None
    imported: str | None = None


class Outcome(Card):
    """What a call that needed a card, or went outside, is answered with. It leaves out the caller's arguments."""


C = TypeVar("C", bound=Card)


def may_read(caller: Caller, deed: Deed) -> bool:
    request, has_role = deed.request, bool(caller.role_in(deed.project))
    if caller.agent:  # another person's run must not learn what this one's connection returned
        return has_role and (caller.handle, caller.requester.id) == (request.agent, request.person)
    if caller.token.grant.scopes is not None:
        return False
    if deed.kind == "ability_request" and caller.is_admin:
        return caller.lists(deed.project)
    shared = deed.kind is not None and not participants(request.place)
    return has_role and (shared or caller.handle == request.person or (caller.is_admin and deed.kind is not None))


def texts_of(caller: Caller, deed: Deed) -> tuple[Text | None, Text | None, Text | None]:
    """Its arguments, note and result. A private result is for the agent and the person whom it served."""
    result = deed.finished.result if deed.finished else None
    hidden = result and result.private and caller.handle not in (deed.request.agent, deed.request.person)
    return deed.request.arguments, deed.note, None if hidden else result


def card(shape: type[C], caller: Caller, deed: Deed, texts: Texts, now: datetime, position: int) -> C:
    request, state = deed.request, deed.stage_at(now)
    at, (arguments, note, result) = where(deed.project, request.place, request.agent), texts_of(caller, deed)
    ready = state == "done" and deed.kind in ("connect", "ability_request")
    return shape(
        approval=deed.id,
        state=state,
        pending=state == "pending",
        kind=deed.kind,
        action=request.action,
        ability=request.ability,
        level=request.level,
        agent=request.agent,
        person=request.person,
        project=deed.project,
        created_at=deed.created_at,
        retry_at=deed.until if deed.open and state == deed.stage else None,
        next="You have what was missing. Make the call that needed it." if ready else _NEXT[state],
        task=None if at.channel or at.to else request.place,
        channel=at.channel,
        to=at.to,
        target=request.target,
        connection="(team)" if request.connection == TEAM else request.connection,
        arguments=None if shape is Outcome else texts.said(arguments),
        decided_by=deed.decided_by,
        note=texts.said(note),
        rule=deed.rule,
        reason=RULES[deed.rule][1] if deed.rule in RULES else None,
        result=texts.said(result),
        imported=deed.finished.task if deed.finished else None,
        position=position,
    )


async def one(reader: Reader, id: str) -> Card:
    """Never cut: this is what a person allows."""
    found = await reader.docs(Deed, "SELECT doc FROM views.deeds WHERE team = %(team)s AND id = %(id)s", id=id)
    if not found or not may_read(reader.caller, found[0]):
        raise no_card(id)
    texts = await reader.texts(texts_of(reader.caller, found[0]), None)
    return card(Card, reader.caller, found[0], texts, reader.now, reader.position)


class Cards(View):
    approvals: list[Card]
    cursor: str | None


class _Listed(Struct):
    position: int
    doc: Deed


async def cards(reader: Reader, project: str | None, only: dict[str, str], pending: bool | None, page: Page) -> Cards:
    """`only` is columns with the values that they must have."""
    caller = reader.caller
    filters = [f"AND {column} = %({column})s" for column in only]
    if pending is not None:
        filters.append(f"AND {'' if pending else 'NOT'} (open AND stage = 'pending' AND until > %(now)s)")
    found = await reader.rows(
        _Listed,
        f"""SELECT position, doc FROM views.deeds
            WHERE team = %(team)s AND kind IS NOT NULL AND position < %(before)s {" ".join(filters)}
              AND (project = ANY(%(projects)s) OR (%(requests)s AND kind = 'ability_request'))
              AND (place NOT LIKE '@%%' OR person = %(me)s OR %(admin)s)
            ORDER BY position DESC LIMIT %(fetch)s""",
        prepare=False,
        projects=await reader.projects(project),
        requests=caller.is_admin and not project and caller.token.grant.projects is None,
        admin=caller.is_admin,
        me=caller.handle,
        before=page.before,
        fetch=page.fetch,
        **only,
    )
    texts = await reader.texts(text for row in found for text in texts_of(caller, row.doc))
    items = [card(Card, caller, row.doc, texts, reader.now, row.position) for row in found]
    return Cards(*page.of(items, [row.position for row in found]))


class Waiting(Struct):
    agent: str
    place: str
    created_at: datetime


async def waiting(reader: Reader, agents: list[str]) -> list[Waiting]:
    return await reader.rows(
        Waiting,
        """SELECT agent, place, doc -> 'created_at' AS created_at FROM views.deeds
           WHERE team = %(team)s AND agent = ANY(%(agents)s) AND kind IS NOT NULL AND open
             AND stage = 'pending' AND until > %(now)s""",
        agents=agents,
    )
