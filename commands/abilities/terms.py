"""The terms of a call: its level for this caller, whose connection it uses, and whether a card's still hold."""

from collections.abc import Mapping
from functools import partial

from msgspec import Struct

from commands.action import Action
from commands.log.batch import Tx
from domain.abilities import Ability, Level, credentials_of, freer, level_of, never, own, strictest
from domain.access import Caller, caller_of, check
from domain.agents import Agent
from domain.asked import named
from domain.connectors import TEAM, Connector, no_connector, require_connector
from domain.deeds import Deed, Request
from domain.people import Person
from domain.refusals import Refusal
from domain.text import Text
from domain.tokens import Token, require_live
from domain.wakes import Wake
from projections.abilities.connectors import reaches
from projections.lookups import Lookup


def catalog() -> Mapping[str, Action]:
    from commands.catalog import WITH_TOKEN  # which lists this package's own actions

    return WITH_TOKEN


def agent_of(caller: Caller) -> Agent:
    if caller.agent is None:
        raise Refusal("access.capability", "Only agents have abilities.", "Use an agent's token.")
    return caller.agent


def terms(caller: Caller, ability: Ability) -> tuple[Level, str | None]:
    """The level, and the holder of the connection."""
    agent = agent_of(caller)
    level = level_of(agent.abilities, ability)
    if level == "never":
        raise never(ability.id, agent.id)
    if ability.connector is None:
        return level, None
    if credentials_of(agent.abilities, ability, personal=agent.personal) == "team":
        return level, TEAM
    # Nobody's own connection is used freely by a token that they did not mint, or on a level that a peer chose.
    asker = caller.requester.id
    theirs = asker == caller.minter.id and (asker == agent.owner or not agent.personal)
    return level if theirs else strictest(level, "ask"), asker


def connector_for(tx: Tx, caller: Caller, name: str) -> Connector:
    connector = require_connector(tx.get(Connector, name), name)
    if not reaches(caller, connector):
        raise no_connector(name)
    if connector.status != "ready":
        rule = "connector.needs_key" if connector.status == "needs_key" else "connector.broken"
        raise Refusal(rule, f"{name} gives nothing until it is fixed.", "Tell a person: `connectors` shows them why.")
    return connector


class _Cause(Struct):
    actor: str
    text: Text | None
    choices: list[Text] | None


# What a person typed themselves. Over MCP a model wrote it, even with a token that acts as the person.
_CAUSE: Lookup[_Cause | None] = Lookup(
    _Cause | None,
    """SELECT json_build_object('actor', actor, 'text', coalesce(data -> 'text', data -> 'answer', data -> 'note'),
               'choices', (SELECT doc -> 'asked' -> 'choices' FROM views.questions
                           WHERE team = %(team)s AND id = data ->> 'question'))
       FROM crewlog.events
       WHERE team = %(team)s AND position = (arg ->> 0)::bigint AND actor_kind = 'person' AND via <> 'mcp'
         AND type IN ('comment.created', 'chat.posted', 'question.answered', 'task.changes_requested')""",
)


def was_asked(tx: Tx, ability: Ability, key: str | None) -> bool:
    run = tx.caller.token.grant.run
    cause = tx.ask(_CAUSE, tx.known(Wake, run.wake).raised.cause) if run else None
    if cause is None or cause.text is None or cause.text.source or cause.actor != tx.caller.requester.id:
        return False
    # A choice that the person picked is still in the agent's words.
    said, *offered = ((words_of(tx, text) or "").split() for text in (cause.text, *(cause.choices or ())))
    return said not in offered and named(words_of(tx, cause.text) or "", ability.words, key)


def words_of(tx: Tx, text: Text) -> str | None:
    """For a rule to read, and so without marking the reply as one that holds text."""
    had, said = tx.has_text, tx.texts([text], None).said(text)
    tx.has_text = had
    return None if said.erased else said.text


def asker_of(tx: Tx, request: Request) -> Caller:
    """The caller that made a request, as things stand now."""
    return caller_of(tx.known(Token, request.token_id), request.via, partial(tx.get, Agent), partial(tx.known, Person))


def lapse(tx: Tx, deed: Deed) -> str | None:
    """The rule by which a card no longer stands, if it does not."""
    try:
        _require_standing(tx, deed)
    except Refusal as refusal:
        return refusal.rule
    return None


def _require_standing(tx: Tx, deed: Deed) -> None:
    request, caller = deed.request, asker_of(tx, deed.request)
    _require_token(tx, caller.token)
    if agent_of(caller).paused:
        raise Refusal("access.paused", f"{request.agent} is paused.", "Resume it.")
    check(caller, catalog()[request.action].access, deed.project)
    if caller.person.id != request.owner:
        raise changed()
    ability: Ability | None = own(request.action)
    if request.connector:
        connector = connector_for(tx, caller, request.connector)
        ability = connector.abilities().get(request.ability.rpartition(":")[2])
        if ability is None or definition_of(connector, ability) != request.definition:
            raise changed()
    if deed.kind == "ability_request":
        return
    assert ability
    level, connection = terms(caller, ability)
    # One of Crewlog's own actions that is now alone passes its card by, so Allow would run it a second time.
    passed_by = level == "alone" and not request.connector
    if freer(request.level, level) or passed_by or connection != request.connection:
        raise changed()


def _require_token(tx: Tx, token: Token) -> None:
    """A run ends while its card waits, so what must last is its runner's token, and that nobody stopped it."""
    run, parent = token.grant.run, token.grant.parent
    if run and parent:
        if token.ended not in (None, "run_ended") or tx.known(Wake, run.wake).stop_requested:
            raise Refusal("token.revoked", "The run was stopped.", "Ask the agent again.")
        token = tx.known(Token, parent)
    require_live(token, tx.now)


def definition_of(connector: Connector, ability: Ability) -> str:
    return ability.definition or str(connector.added)


def changed() -> Refusal:
    return Refusal("approval.changed", "The terms of this call have changed.", "Have the agent ask again.")
