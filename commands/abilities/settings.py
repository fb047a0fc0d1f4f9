"""Choosing an agent's levels and credentials."""

import re
from typing import Any

from msgspec import Struct

from commands.abilities.terms import catalog
from commands.action import Action
from commands.arguments import Parser, nearest
from commands.log.batch import Tx
from commands.schemas import input_schema
from domain.abilities import LEVELS, OWN, Ability, Credentials, Level, Setting, credentials_of, freer, level_of, own
from domain.agents import Agent
from domain.connectors import VENDORS, Connector, ConnectorAdded
from domain.people import Person
from domain.refusals import Refusal, invalid

ABILITY_ID = "(crewlog|(integration|mcp):[a-z0-9]{1,20}):[a-z0-9_]{1,60}"
MOST_SETTINGS = 1000
# A card cannot stand in the way of what delivers cards, or of a runner's or a hook's routine.
_ROUTINE = ("wakes:run", "sessions:write")
# A card shows its call's arguments to other people, and keeps them.
_WRITES_PRIVATE_TEXT = ("note_save", "learning_draft", "learning_edit")


class _Choice(Struct):
    level: Level | None = None
    credentials: Credentials | None = None


_parse = Parser(_Choice, input_schema(_Choice))


def own_actions() -> dict[str, Action]:
    """Those that `crewlog:ACTION` can name. An outside action has its connector's abilities instead."""
    return {name: each for name, each in catalog().items() if not each.access.person_only and not each.plan}


def levels_for(action: Action) -> tuple[Level, ...]:
    routine = action.wait or action.name == "ability_request" or set(action.access.scopes) & set(_ROUTINE)
    return ("alone", "never") if routine or action.name in _WRITES_PRIVATE_TEXT else LEVELS


def find(tx: Tx, agent: Agent, id: str) -> Ability:
    family, _, rest = id.partition(":")
    name, _, last = rest.rpartition(":")
    known = {action: own(action) for action in own_actions()} if family == "crewlog" else {}
    connector = tx.get(Connector, name) if family == "mcp" else None
    if family == "integration" and name in VENDORS:  # which can be chosen before it is connected
        vendor: Any = name
        known = Connector(ConnectorAdded(vendor, ""), 0, {}, id=name).abilities()
    elif connector and connector.is_server and connector.given_to(agent, tx.known(Person, agent.owner)):
        known = connector.abilities()
    if last not in known:
        near = nearest(last, known)
        next = f"Did you mean `{known[near].id}`?" if near else "List them with `abilities`."
        raise invalid("abilities", f"names {id}, which is not an ability of {agent.id}", next)
    return known[last]


def chosen(tx: Tx, agent: Agent, given: dict[str, Any]) -> dict[str, Setting]:
    """The new settings. An empty one returns its ability to the default."""
    if len(given.keys() | agent.abilities.keys()) > MOST_SETTINGS:
        raise invalid("abilities", f"would give the agent over {MOST_SETTINGS} settings")
    settings = {}
    for key, value in given.items():
        if not re.fullmatch(ABILITY_ID, id := key.strip().lower()):
            raise invalid("abilities", "has a key that is not an ability id such as integration:linear:comment")
        gone = value in (None, "default") and id.startswith("mcp:") and id in agent.abilities
        settings[id] = Setting() if gone and tx.caller.is_admin else _setting(tx, agent, find(tx, agent, id), value)
    return settings


def _setting(tx: Tx, agent: Agent, ability: Ability, value: Any) -> Setting:
    setting, was = Setting(), agent.abilities.get(ability.id, Setting())
    if value not in (None, "default"):
        choice = _choice(ability, value)
        # A level that is not chosen again stays tied to the definition that it was chosen for.
        fits = ability.definition if choice.level else was.fits
        setting = Setting(choice.level or was.level, choice.credentials or was.credentials, fits)
        require_possible(ability, choice.level, choice.credentials)
    connector = tx.get(Connector, ability.connector) if ability.connector else None
    its_own = connector is not None and connector.is_server and connector.setup.for_agent == agent.id
    if ability.connector and not its_own and not tx.caller.is_admin:
        before, after = agent.abilities, {ability.id: setting}
        on_team = [credentials_of(each, ability, personal=agent.personal) == "team" for each in (before, after)]
        if on_team[1] and (not on_team[0] or freer(level_of(after, ability), level_of(before, ability))):
            reason = "Only an admin puts an agent on the team's connection, or gives it more freedom there."
            raise Refusal("access.role", reason, "Ask an admin, or use your own connection.")
    return setting


def _choice(ability: Ability, value: Any) -> _Choice:
    try:
        return _parse(value if isinstance(value, dict) else {"level": value})
    except Refusal as fault:
        raise invalid("abilities", f"is wrong for {ability.id}: {fault.reason.rstrip('.')}") from None


def require_possible(ability: Ability, level: Level | None, credentials: Credentials | None = None) -> None:
    if level and freer(level, ability.freest):
        raise invalid("abilities", f"makes {ability.id} freer than {ability.freest}, which is its limit")
    if ability.connector:
        return
    if credentials:
        raise invalid("abilities", f"gives credentials to {ability.id}, which uses none")
    if level and level not in levels_for(own_actions()[ability.id.removeprefix(OWN)]):
        raise invalid("abilities", f"puts {ability.id} behind a card, and it can only be alone or never")
