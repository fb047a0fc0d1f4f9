"""Posting a card, and ending one: by a change in its terms, or by time."""

import json
import re
from datetime import datetime
from typing import Any

import msgspec

from commands.abilities.terms import agent_of, lapse
from commands.fields import Input
from commands.log.batch import Tx, memo_key
from commands.wakes.raising import wake_for_card
from domain.abilities import Level
from domain.agents import AgentUpdated
from domain.chat import direct_place, participants
from domain.connectors import ConnectionSet, Connector, ConnectorChecked, ConnectorRemoved
from domain.deeds import (
    CARD_LASTS,
    MOST_OPEN,
    UNSHOWN,
    ApprovalExpired,
    ApprovalRequested,
    ApprovalVoided,
    CardKind,
    Deed,
    EffectFinished,
    Request,
)
from domain.events import Change, Event
from domain.people import ProjectRoleSet
from domain.refusals import Refusal, invalid
from domain.tasks.state import project_of
from domain.text import is_hidden
from domain.tokens import TokenRevoked
from domain.wakes import Wake, WakeStopped
from projections.abilities.cards import C, Outcome, card, texts_of
from projections.abilities.rows import LIVE_CARDS, OPEN_CARDS_OF
from projections.tasks.rows import EXISTS

LONGEST_ARGUMENTS = 200_000

_SUMMARIES: dict[CardKind, str] = {
    "approval": "May I use {ability} for {person}? See {id}.",
    "connect": "To use {ability} for {person}, I need their own connection. See {id}.",
    "ability_request": "I ask the admins for {ability}. See {id}.",
}
_MAY_VOID = frozenset(
    {AgentUpdated, TokenRevoked, WakeStopped, ProjectRoleSet, ConnectorChecked, ConnectorRemoved, ConnectionSet}
)


def home(tx: Tx, project: str | None) -> str:
    """The project that a card belongs to, when its call may name none."""
    caller = tx.caller
    project = project or next(iter(sorted(caller.projects() or (), key=lambda key: not caller.works_in(key))), None)
    if project is None or not caller.role_in(project):
        raise Refusal("access.project", "A card needs a project, and this token has none.", "Ask for a role in one.")
    return project


def new_id(tx: Tx) -> str:
    return f"apr_{tx.position + 1}"


def _shown(args: Input) -> str:
    given = msgspec.to_builtins(args)
    shown = {name: value for name, value in given.items() if value is not None and name not in UNSHOWN}
    text = json.dumps(shown, ensure_ascii=False, sort_keys=True)
    if len(text) > LONGEST_ARGUMENTS:
        raise invalid("arguments", f"are over {LONGEST_ARGUMENTS:,} characters, more than a card shows", "Send less.")
    # Escaped, so that no interface can drop or hide part of what is being allowed.
    return re.sub("[^ -~]", lambda char: json.dumps(char[0])[1:-1] if is_hidden(char[0]) else char[0], text)


def request_for(tx: Tx, action: str, args: Input, ability: str, level: Level, project: str, **more: Any) -> Request:
    """Stores the arguments as text, so the next event must be the one that holds this."""
    caller, place = tx.caller, _place(tx, args, project)
    return Request(
        action=action,
        # A direct message stays private even when its card is elsewhere.
        arguments=tx.text(_shown(args), private=bool(participants(place))),
        ability=ability,
        level=level,
        agent=agent_of(caller).id,
        owner=caller.person.id,
        person=caller.requester.id,
        token_id=caller.token.id,
        via=caller.via,
        place=place,
        attempt=getattr(args, "attempt", None),
        session_ref=getattr(args, "session_ref", None),
        **more,
    )


def _place(tx: Tx, args: Input, project: str) -> str:
    """Where the request came from; failing that the task that it is about, or else in private."""
    caller, task = tx.caller, getattr(args, "task", None)
    if run := caller.token.grant.run:
        return run.place
    if task and project_of(task) == project and tx.ask(EXISTS, task):
        return str(task)
    return direct_place(caller.handle, caller.requester.id)


def _same_call(tx: Tx, kind: CardKind, action: str, args: Input) -> str:
    unshown = (getattr(args, name, None) or "" for name in UNSHOWN)
    return memo_key("card", kind, tx.caller.handle, tx.caller.requester.id, action, _shown(args), *unshown)


def earlier(tx: Tx, kind: CardKind, action: str, args: Input) -> Deed | None:
    """This same call's card, while it is open."""
    id = tx.recall(_same_call(tx, kind, action, args), str)
    deed = tx.get(Deed, id) if id else None
    return deed if deed and deed.open and deed.until > tx.now and tx.caller.role_in(deed.project) else None


def post(tx: Tx, kind: CardKind, request: Request, args: Input, project: str, people: tuple[str, ...] = ()) -> Deed:
    if sum(deed.until > tx.now for deed in open_cards(tx, request.agent)) >= MOST_OPEN:
        raise Refusal("approval.limit", f"You have {MOST_OPEN} cards open.", "Wait for a person to decide some.")
    id = new_id(tx)
    words = _SUMMARIES[kind].format(ability=request.ability, person=request.person, id=id)
    summary = tx.text(words, private=request.arguments.private)
    event = ApprovalRequested(kind, request, summary, people or (request.person,), tx.now + CARD_LASTS)
    tx.remember(_same_call(tx, kind, request.action, args), id, CARD_LASTS * 2)
    return tx.create(Deed, id, event, project, request.agent)


def open_cards(tx: Tx, agent: str | None = None) -> list[Deed]:
    ids = tx.ask(OPEN_CARDS_OF, agent) if agent else tx.ask(LIVE_CARDS)
    deeds = tx.known_all(Deed, list(dict.fromkeys((*ids, *tx.changed(Deed)))))
    return [deed for deed in deeds if deed.kind and deed.open and agent in (None, deed.request.agent)]


def shown(tx: Tx, deed: Deed, shape: type[C]) -> C:
    texts = tx.texts(texts_of(tx.caller, deed)[shape is Outcome :], None)
    return card(shape, tx.caller, deed, texts, tx.now, tx.position)


def end(tx: Tx, deed: Deed, event: Event) -> Deed:
    """Close a deed, and wake its agent if it was waiting on a card. A card wakes it only once."""
    ended = tx.emit(deed, event, deed.project)
    if deed.kind and deed.stage in ("pending", "running"):
        wake_for_card(tx, ended)
    return ended


def close_overdue(tx: Tx, agent: str) -> tuple[list[Wake], list[datetime]]:
    """Run when an agent asks for a wake, so none waits on a sweeper. Gives the new wakes, and when to look again."""
    cards, before = open_cards(tx, agent), len(tx.changes)
    for deed in cards:
        if deed.until <= tx.now:
            unknown = EffectFinished("unknown", rule="outside.unknown")
            end(tx, deed, unknown if deed.stage == "running" else ApprovalExpired())
    wakes = [change.after for change in tx.changes[before:] if isinstance(change.after, Wake)]
    return wakes, [deed.until for deed in cards if deed.until > tx.now]


def judge_again(tx: Tx, change: Change) -> None:
    """Void cards as soon as their terms change, so that changing the terms back does not revive them."""
    event = change.entry.event
    if type(event) not in _MAY_VOID or (isinstance(event, TokenRevoked) and event.why == "run_ended"):
        return
    for deed in open_cards(tx):
        request = deed.request
        if deed.stage_at(tx.now) not in ("pending", "granted"):
            continue
        if rule := lapse(tx, deed):
            end(tx, deed, ApprovalVoided(rule))
        elif deed.kind == "connect" and request.connection in tx.known(Connector, request.connector or "").connections:
            end(tx, deed, EffectFinished("done"))
