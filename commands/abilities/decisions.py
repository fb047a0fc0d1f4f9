"""Allowing and denying cards, and asking the admins for an ability."""

import json
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from commands.abilities import cards, settings
from commands.abilities.gating import is_collected
from commands.abilities.outward import leave
from commands.abilities.terms import agent_of, asker_of, catalog, lapse, words_of
from commands.action import Action, command
from commands.fields import Command, ConnectorName, ProjectKey, Prose, about, shaped
from commands.log.batch import Tx
from commands.wakes.raising import wake_for_card
from domain.abilities import Level
from domain.access import Access, Caller, check
from domain.agents import SCOPES, Agent, AgentUpdated
from domain.connectors import Connector, require_connector
from domain.deeds import (
    LEASE,
    UNSHOWN,
    ApprovalAllowed,
    ApprovalDenied,
    ApprovalVoided,
    Deed,
    EffectFinished,
    EffectStarted,
    no_card,
)
from domain.people import Person
from domain.refusals import Refusal, invalid
from projections.abilities.cards import Card, Outcome, may_read
from projections.people import ADMINS

DECIDER = Access(person_only=True, role="viewer", team_roles=("admin",))
ApprovalId = Annotated[str, shaped("^[A-Za-z0-9_]{1,40}$", "an approval id such as apr_512", "lower")]


class Allow(Command):
    approval: ApprovalId


def _pending(tx: Tx, id: str) -> Deed:
    deed, caller = tx.get(Deed, id), tx.caller
    if deed is None or deed.kind is None or not may_read(caller, deed):
        raise no_card(id)
    if not caller.is_admin and (deed.kind == "ability_request" or caller.handle != deed.request.person):
        who = "an admin" if deed.kind == "ability_request" else f"{deed.request.person} or an admin"
        raise Refusal("access.role", f"Only {who} decides {id}.", "Ask them.")
    if (state := deed.stage_at(tx.now)) != "pending":
        raise Refusal("approval.closed", f"{id} is {state}.", "Read it with `approval_wait`.", state=state)
    return deed


@command("approval_allow", DECIDER, positional=("approval",), outside=True, destructive=True)
def allow(tx: Tx, args: Allow) -> Card:
    """Run exactly what a card shows, once. For the person whom the agent was serving, or an admin."""
    deed = _pending(tx, args.approval)
    if deed.kind == "connect":
        next = f"{deed.request.person} gives their key with `connector_connect`, which closes it."
        raise invalid("approval", "asks for a connection, and has nothing to allow", next)
    words = words_of(tx, deed.request.arguments)
    if (rule := lapse(tx, deed)) or words is None:
        return cards.shown(tx, cards.end(tx, deed, ApprovalVoided(rule or "approval.changed")), Card)
    action, given = catalog()[deed.request.action], json.loads(words)
    call = action.parse(given | {name: kept for name in UNSHOWN if (kept := getattr(deed.request, name))})
    if isinstance(call, RequestAbility):
        return cards.shown(tx, _grant(tx, deed, call), Card)
    allower, origin, agent = tx.caller, tx.origin, asker_of(tx, deed.request)
    # The allower only narrows the call. It runs as the agent's own caller, so nothing that it sets off has their reach.
    both = replace(agent, minter=allower.person)
    check(both, action.access, deed.project)
    try:
        deed = _run(tx, deed, action, call, agent, both)
    finally:
        tx.caller, tx.origin = allower, origin
    return cards.shown(tx, deed, Card)


def _run(tx: Tx, pending: Deed, action: Action, call: Any, agent: Caller, both: Caller) -> Deed:
    as_allower = tx.origin
    # Work on a held task stays its owner's, or the allower could no longer review it.
    as_agent = agent.origin if pending.request.attempt else replace(agent.origin, on_behalf_of=as_allower.actor)

    def allowed() -> Deed:
        tx.origin = as_allower
        deed = tx.emit(pending, ApprovalAllowed(), pending.project)
        tx.caller, tx.origin = agent, as_agent
        return deed

    if action.plan:
        for caller in (agent, both):  # a plan checks access that depends on the arguments
            tx.caller = _only_in(caller, pending.project)
            plan = action.plan(tx, call)
        if plan.target != pending.request.target:
            return cards.end(tx, pending, ApprovalVoided("approval.changed"))
        deed = tx.emit(allowed(), EffectStarted(tx.now + LEASE), pending.project)
        return leave(tx, deed, plan, Card)
    deed = allowed()
    if not is_collected(action):
        try:
            outcome, rule, reply = "done", None, action.handler(tx, call)
            reply = action.replay.keep(reply) if action.replay else reply
        except Refusal as refusal:
            tx.undo()
            deed, outcome, rule, reply = allowed(), "failed", refusal.rule, refusal.body
        result = tx.text(msgspec.json.encode(reply).decode(), private=deed.request.arguments.private)
        deed = tx.emit(deed, EffectFinished(outcome, result, rule), deed.project)  # type: ignore[arg-type]
    tx.origin = as_allower
    wake_for_card(tx, deed)
    return deed


def _only_in(caller: Caller, project: str) -> Caller:
    token = caller.token
    return replace(caller, token=replace(token, grant=replace(token.grant, projects=(project,))))


class Deny(Allow):
    note: Annotated[Prose, about("Why, for the agent.")] | None = None


@command("approval_deny", DECIDER, positional=("approval", "note"))
def deny(tx: Tx, args: Deny) -> Card:
    """Refuse what a card asks for. The agent is woken and told."""
    deed = _pending(tx, args.approval)
    note = tx.text(args.note, private=deed.request.arguments.private) if args.note else None
    return cards.shown(tx, cards.end(tx, deed, ApprovalDenied(note)), Card)


class RequestAbility(Command):
    reason: Annotated[Prose, about("Why the work needs it.")]
    ability: (
        Annotated[str, shaped(f"^{settings.ABILITY_ID}$", "an id such as integration:linear:comment", "lower")] | None
    ) = None
    level: Annotated[Level, about("The level that you ask for; default ask.")] = "ask"
    connector: Annotated[ConnectorName, about("In place of an ability: a connector that you lack.")] | None = None
    project: ProjectKey | None = None


@command("ability_request", Access(scopes=SCOPES, role="member"), positional=("ability", "reason"), rare=True)
def request_ability(tx: Tx, args: RequestAbility) -> Outcome:
    """Ask the admins for an ability or a connector. It posts a card; you are woken when they decide."""
    agent = agent_of(tx.caller)
    if bool(args.ability) == bool(args.connector):
        raise invalid("ability", "or `connector` is required, and not both")
    tool: dict[str, Any] = {}
    if args.ability:
        ability = settings.find(tx, agent, args.ability)
        settings.require_possible(ability, args.level)
        tool = {"connector": ability.connector, "definition": ability.definition} if ability.definition else {}
    wanted, project = args.ability or f"connector:{args.connector}", cards.home(tx, args.project)
    for deed in cards.open_cards(tx, agent.id):  # however it is worded
        same = (deed.kind, deed.request.ability, deed.request.level) == ("ability_request", wanted, args.level)
        if same and deed.until > tx.now and may_read(tx.caller, deed):
            return cards.shown(tx, deed, Outcome)
    tx.settle(Person)
    request = cards.request_for(tx, "ability_request", args, wanted, args.level, project, **tool)
    return cards.shown(tx, cards.post(tx, "ability_request", request, args, project, tuple(tx.ask(ADMINS))), Outcome)


def _grant(tx: Tx, pending: Deed, args: RequestAbility) -> Deed:
    agent = tx.known(Agent, pending.request.agent)
    if args.connector:
        require_connector(tx.get(Connector, args.connector), args.connector)
    deed = tx.emit(tx.emit(pending, ApprovalAllowed(), pending.project), EffectFinished("done"), pending.project)
    if args.ability:
        tx.emit(agent, AgentUpdated(abilities=settings.chosen(tx, agent, {args.ability: args.level})))
    wake_for_card(tx, deed)
    return deed
