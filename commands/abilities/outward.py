"""Actions that go outside. Each only plans its call; whether and when the plan runs is decided here."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack, get_type_hints

import msgspec
from msgspec.structs import replace

from commands.abilities import cards
from commands.abilities.terms import definition_of, lapse, terms, was_asked
from commands.action import Action, Options
from commands.fields import Input
from commands.log.batch import Tx
from commands.outside.effects import Job
from commands.outside.link import Link
from commands.outside.network import Failure
from commands.outside.vault import SEALED
from domain.abilities import Ability
from domain.access import Access
from domain.connectors import TEAM, Connector
from domain.deeds import LEASE, ApprovalVoided, CardKind, Deed, EffectFinished, EffectStarted
from domain.refusals import RULES, Refusal
from projections.abilities.cards import Card, Outcome
from projections.text import NOTICE

LONGEST_RESULT = 20_000

Signature = str  # who a comment is from and for, and where to find out more


@dataclass(frozen=True)
class Plan:
    connector: Connector
    ability: Ability
    project: str
    perform: Callable[[Link, Signature], Awaitable[Any]]
    key: str | None = None  # how a person's request would name its item
    target: str | None = None  # what its arguments come to, which must be the same at Allow
    then: Callable[[Tx, Link, Any], str] | None = None  # makes a task of the result


def effect(name: str, access: Access, **options: Unpack[Options]) -> Callable[[Callable[[Tx, Any], Plan]], Action]:
    """Declare a command that goes outside. Its function gives a plan, and must write nothing."""

    def declare(plan: Callable[[Tx, Any], Plan]) -> Action:
        def handler(tx: Tx, args: Input) -> Outcome:
            return cards.shown(tx, _attempt(tx, name, args, plan(tx, args)), Outcome)

        handler.__doc__, handler.__annotations__["args"] = plan.__doc__, get_type_hints(plan)["args"]
        options["outside"] = True
        return Action(name, "command", access, handler, plan=plan, **options)

    return declare


def _attempt(tx: Tx, action: str, args: Input, plan: Plan) -> Deed:
    connector, ability = plan.connector, plan.ability
    level, holder = terms(tx.caller, ability)
    assert holder is not None
    kind: CardKind | None = None
    if holder != TEAM and holder not in connector.connections:
        kind = "connect"
    else:
        credential(tx, connector, holder)  # nobody is asked to allow what cannot run
        kind = None if level == "alone" or (level == "asked" and was_asked(tx, ability, plan.key)) else "approval"
    # A call that may now run alone still waits on its open card, or Allow would run it a second time.
    if ability.kind != "read" or kind:
        if (deed := cards.earlier(tx, kind or "approval", action, args)) and deed.stage == "running":
            return deed
        if deed and (rule := lapse(tx, deed)):
            cards.end(tx, deed, ApprovalVoided(rule))
        elif deed:
            return deed
    outside = {"connector": connector.id, "connection": holder, "definition": definition_of(connector, ability)}
    request = cards.request_for(tx, action, args, ability.id, level, plan.project, target=plan.target, **outside)
    if kind:
        return cards.post(tx, kind, request, args, plan.project)
    deed = tx.create(Deed, cards.new_id(tx), EffectStarted(tx.now + LEASE, request), plan.project, request.agent)
    return leave(tx, deed, plan, Outcome)


def credential(tx: Tx, connector: Connector, holder: str) -> str | None:
    tx.settle(Connector)  # or this might read a credential that the batch has replaced
    if holder in connector.connections:
        return tx.vault.unseal(tx.team, connector, holder, tx.ask(SEALED, connector.id, holder))
    if connector.is_server and holder == TEAM:
        return None
    whose = "The team" if holder == TEAM else holder
    raise Refusal(
        "connector.needs_key",
        f"{whose} has no connection to {connector.id}.",
        f"{'An admin' if holder == TEAM else holder} gives its key with `connector_connect`.",
    )


def leave(tx: Tx, deed: Deed, plan: Plan, shape: type[Card]) -> Deed:
    """Leave the call for after this commit, which holds its intent."""
    key = credential(tx, plan.connector, deed.request.connection or TEAM)
    record = partial(_record, deed.id, plan, shape, tx.origin)
    tx.job = Job(plan.connector, key, lambda link: plan.perform(link, _signature(deed, link.board)), record)
    return deed


def _signature(deed: Deed, board: str) -> Signature:
    request = deed.request
    allowed = f", allowed by {deed.decided_by}" if deed.decided_by not in (None, request.person) else ""
    page = "" if request.place[0] in "#@" else f"/tasks/{request.place}"
    return f"By {request.agent} for {request.person}{allowed}, from Crewlog: {board}{page}"


def _record(id: str, plan: Plan, shape: type[Card], origin: Any, tx: Tx, link: Link, result: Any) -> Card | Refusal:
    deed, tx.origin = tx.known(Deed, id), origin
    if deed.finished is None or (deed.stage == "unknown" and not isinstance(result, Failure)):
        deed = cards.end(tx, deed, _finished(tx, deed, plan, link, result))
    reply = cards.shown(tx, deed, shape)
    return refusal_for(deed, reply) or reply if shape is Outcome else reply


def _finished(tx: Tx, deed: Deed, plan: Plan, link: Link, result: Any) -> EffectFinished:
    event = EffectFinished("done")
    if plan.then and not isinstance(result, Failure):
        # Unlike what was sent, this is still in our hands, so it needs the caller's access to have lasted.
        rule = lapse(tx, deed)
        event = EffectFinished("failed", rule=rule) if rule else replace(event, task=plan.then(tx, link, result))
    if isinstance(result, Failure):
        outcome: Any = "unknown" if result.unsure and link.changing else "failed"
        event, result = EffectFinished(outcome, rule=result.rule, retry_after=result.retry_after), result.detail
    words = link.clean(
        result if isinstance(result, str) else json.dumps(msgspec.to_builtins(result), ensure_ascii=False)
    )
    if len(words) > LONGEST_RESULT:
        words = f"{words[:LONGEST_RESULT]}\n[Cut by Crewlog, from {len(words):,} characters.]"
    private = deed.request.connection != TEAM or deed.request.arguments.private
    return replace(event, result=tx.text(words, private=private, source=plan.connector.id) if words else None)


def refusal_for(deed: Deed, reply: Card) -> Refusal | None:
    """An agent's own call that went wrong is told so as a refusal. A card's outcome is always a reply."""
    if deed.kind or reply.state not in ("failed", "unknown"):
        return None
    rule = "outside.unknown" if reply.state == "unknown" or deed.rule not in RULES else deed.rule
    facts: dict[str, Any] = {"approval": deed.id, "connector": deed.request.connector}
    next = (
        reply.next if reply.state == "unknown" else "Correct the call if the fault is in it. Otherwise tell a person."
    )
    if deed.finished and deed.finished.retry_after:
        facts["retry_after"], next = deed.finished.retry_after, "Wait `retry_after` seconds, then make a new call."
    if reply.result:
        facts |= {"result": reply.result, "notice": NOTICE}
    cause = f"{reply.reason} " if reply.reason and rule != deed.rule else ""
    return Refusal(rule, f"{deed.request.connector}: {cause}{RULES[rule][1]}", next, **facts)
