"""The gate's check of `crewlog:ACTION` levels. It is reached only for an agent that has ability settings."""

from commands.abilities import cards
from commands.abilities.terms import lapse, was_asked
from commands.action import Action
from commands.fields import Input
from commands.log.batch import Tx
from domain.abilities import Level, level_of, own
from domain.access import Caller
from domain.deeds import ApprovalVoided, EffectFinished
from projections.abilities.cards import Outcome


def own_level(caller: Caller, action: Action) -> Level:
    return level_of(caller.agent.abilities, own(action.name)) if caller.agent else "alone"


def is_collected(action: Action) -> bool:
    """Whether Allow only grants it. A read or a claim is answered with what nobody but the agent may be handed."""
    return action.kind == "query" or (action.replay is not None and not action.replay.fits_a_card)


def held_back(tx: Tx, action: Action, args: Input, project: str | None) -> Outcome | None:
    """The call's card, or None if it may run now."""
    level, ability = own_level(tx.caller, action), own(action.name)
    if level == "alone":
        return None
    deed = cards.earlier(tx, "approval", action.name, args)
    if deed and (rule := lapse(tx, deed)):
        cards.end(tx, deed, ApprovalVoided(rule))
    elif deed and deed.stage == "granted":
        cards.end(tx, deed, EffectFinished("done"))
        return None
    elif deed:
        return cards.shown(tx, deed, Outcome)
    if level == "asked" and was_asked(tx, ability, getattr(args, "task", None)):
        return None
    project = cards.home(tx, project)
    request = cards.request_for(tx, action.name, args, ability.id, level, project)
    return cards.shown(tx, cards.post(tx, "approval", request, args, project), Outcome)
