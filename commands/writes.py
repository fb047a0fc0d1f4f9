"""The gate's part inside the writer: who is calling, whether it is a repeat, and recording a refusal."""

from datetime import timedelta
from typing import Any

import msgspec
from msgspec import Struct

from commands.abilities.cards import shown
from commands.abilities.gating import held_back, is_collected
from commands.abilities.outward import refusal_for
from commands.action import Action
from commands.admission import Call, admit, authenticate
from commands.log.batch import Tx, memo_key, memo_need
from domain.agents import Agent, AgentCreated
from domain.deeds import Deed, no_card
from domain.refusals import CallRefused, Refusal, Refused
from projections.abilities.cards import Card, Outcome, may_read
from projections.lookups import Need
from projections.reader import Reply
from projections.text import NOTICE

REMEMBERED = timedelta(hours=24)
FLOOD_PAUSE = timedelta(minutes=1)
_FLOODS = (401, 429)
_ERASED = "erased"  # what a redaction leaves of a receipt's fingerprint


class _Receipt(Struct, omit_defaults=True):
    fingerprint: str
    project: str | None = None
    reply: Any = None
    refusal: dict[str, Any] | None = None
    deed: str | None = None  # whose outcome, as it is by then, is the reply


def needs(call: Call, handle: str) -> list[Need]:
    """What deciding this call will look up, given whom its token acts as."""
    preload = call.action and call.args and call.action.preload
    wanted = preload(handle, call.args) if preload else []
    return [*wanted, memo_need(key)] if (key := _receipt_key(call, handle)) else wanted


def _receipt_key(call: Call, handle: str) -> str | None:
    call.receipt = call.receipt or (call.key and memo_key("call", handle, call.key))
    return call.receipt


def decide(tx: Tx, call: Call) -> Reply | Refusal:
    caller = tx.identify(call.token_id, call.via)
    try:
        authenticate(caller, call.action, tx.now)
    except Refusal as refusal:
        return refuse(tx, call, refusal)
    handle = call.acts_as[call.via] = caller.handle
    key = _receipt_key(call, handle)
    if key and (receipt := tx.recall(key, _Receipt)):
        return _repeat(tx, call, receipt)
    try:
        action, args = admit(caller, call)
        _record_own_agent(tx)
        card = held_back(tx, action, args, call.project) if caller.agent and caller.agent.abilities else None
        reply: Reply = card or action.handler(tx, args)
    except Refusal as refusal:
        refuse(tx, call, refusal)
        if key:
            tx.remember(key, _Receipt(call.fingerprint, call.project, refusal=refusal.body), REMEMBERED)
        return refusal
    if key and isinstance(reply, Card):
        if not (card and is_collected(action)):  # whose repeat is how the grant is used
            tx.remember(key, _Receipt(call.fingerprint, call.project, deed=reply.approval), REMEMBERED)
    # An unfinished wait is not an outcome: its repeat should look again.
    elif key and not (action.wait and action.wait.on(reply)):
        kept = action.replay.keep(reply) if action.replay else reply
        tx.remember(key, _Receipt(call.fingerprint, call.project, kept), REMEMBERED)
    return _labelled(tx, reply)


def clear(tx: Tx, call: Call) -> Reply | Refusal | None:
    """For a query that is behind a card: its card, or None once it may run."""
    caller = tx.identify(call.token_id, call.via)
    try:
        authenticate(caller, call.action, tx.now)
        card = held_back(tx, *admit(caller, call), call.project)
    except Refusal as refusal:
        return refuse(tx, call, refusal)
    return card and _labelled(tx, card)


def rehearse(tx: Tx, call: Call) -> Refusal | None:
    """What a command would be told, with nothing written: how a page knows why a button is off."""
    caller = tx.identify(call.token_id, call.via)
    try:
        authenticate(caller, call.action, tx.now)
        action, args = admit(caller, call)
        action.handler(tx, args)
    except Refusal as refusal:
        return refusal
    finally:
        tx.undo()
    return None


def refuse(tx: Tx, call: Call, refusal: Refusal) -> Refusal:
    """Drop whatever the call had done so far, and record the refusal in its place."""
    tx.undo()
    if refusal.status in _FLOODS:
        key = memo_key("flood", call.token_id, refusal.rule)
        if tx.recall(key, bool):
            return refusal
        tx.remember(key, True, FLOOD_PAUSE)
    event = CallRefused(call.action.name if call.action else None, refusal.rule)
    subject = call.task or refusal.facts.get("task") or getattr(call.args, "handle", None) or call.project
    tx.note(Refused, event, call.project, subject)
    return refusal


def _repeat(tx: Tx, call: Call, receipt: _Receipt) -> Reply | Refusal:
    if receipt.fingerprint == _ERASED:
        reason = "The write with this `idempotency_key` was made, and its text has since been erased."
        return refuse(tx, call, Refusal("idempotency.mismatch", reason, "Do not send that text again."))
    first = Refusal(**receipt.refusal) if receipt.refusal else None
    same = receipt.fingerprint == call.fingerprint
    try:
        # Today's access to the first call's project, so that a replay never shows what is now hidden.
        action, _ = admit(tx.caller, call, receipt.project if same else None)
        if not same:
            raise Refusal(
                "idempotency.mismatch",
                "This `idempotency_key` was used in the last 24 hours with other arguments.",
                "Use a new key for a new write, or the same arguments to retry the old one.",
            )
        if receipt.deed:
            return _outcome(tx, tx.known(Deed, receipt.deed))
        return first or _labelled(tx, _restore(tx, action, receipt.reply))
    except Refusal as refusal:
        return first if same and first and first.rule == refusal.rule else refuse(tx, call, refusal)


def _outcome(tx: Tx, deed: Deed) -> Reply | Refusal:
    if not may_read(tx.caller, deed):
        raise no_card(deed.id)
    reply = shown(tx, deed, Outcome if tx.caller.agent else Card)
    return refusal_for(deed, reply) or _labelled(tx, reply)


def _restore(tx: Tx, action: Action, kept: Any) -> Reply:
    return action.replay.restore(tx, kept) if action.replay else msgspec.convert(kept, action.outputs[0])


def _record_own_agent(tx: Tx) -> None:
    agent = tx.caller.agent
    if agent and not agent.version:
        tx.create(Agent, agent.id, AgentCreated(agent.kind, agent.owner, agent.personal, agent.capabilities))


def _labelled(tx: Tx, reply: Reply) -> Reply:
    if tx.has_text:
        reply.notice = NOTICE
    return reply
