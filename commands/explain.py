"""Whether an agent may do an action, without its doing it."""

from datetime import datetime
from typing import Annotated

from msgspec import Struct

from commands.action import Action, query
from commands.admission import authenticate, find_action
from commands.fields import ActionName, Handle, Input, ProjectKey, TokenId, about
from domain.abilities import OWN, forbids, never
from domain.access import PERSON, Caller, caller_of
from domain.agents import OWN_AGENT, Agent, own_agent, require_agent
from domain.explain import Layer, agent_layers, judge, refused_by, token_layers
from domain.people import Person
from domain.refusals import Refusal
from domain.tokens import Token, TokenCreated
from projections.reader import Reader, View
from projections.tokens import oversees

MOST_TOKENS = 5


class Explain(Input):
    agent: Annotated[Handle, about("The agent's handle.")]
    action: Annotated[ActionName, about("Such as task_claim.")]
    project: Annotated[ProjectKey, about("Without it, a role in any project counts.")] | None = None
    token_id: Annotated[TokenId, about("Only this token.")] | None = None


class TokenVerdict(Struct):
    token_id: str
    minter: str
    allowed: bool
    rule: str | None  # what the gate would refuse it under
    layers: list[Layer]


class Explained(View):
    agent: str
    action: str
    project: str | None
    allowed: bool  # with at least one of its tokens
    layers: list[Layer]
    tokens: list[TokenVerdict]
    token_count: int


@query("access_explain", PERSON, positional=("agent", "action"))
async def explain(reader: Reader, args: Explain) -> Explained:
    """Say whether an agent may do an action, layer by layer, without doing it. For its owner, admins and auditors."""
    from commands.catalog import WITH_TOKEN  # which lists this module

    agent, tokens, people = await _load(reader, args.agent, args.token_id)
    action = find_action(WITH_TOKEN, args.action, None)
    project = args.project if {"project", "task"} & action.schema["properties"].keys() else None
    callers = [caller_of(token, "mcp", lambda _: agent, people.__getitem__) for token in tokens]
    verdicts = [_verdict(caller, action, project, reader.now) for caller in callers if caller.agent]
    verdicts.sort(key=lambda verdict: not verdict.allowed)
    if project and not (reader.caller.is_admin or reader.caller.role_in(project)):
        for verdict in verdicts:  # others' roles there are not the caller's to know
            verdict.layers = [layer for layer in verdict.layers if layer.layer != "minter_role"]
    blank = Token(TokenCreated(holder=agent.id, minter=agent.owner), reader.now, id="")
    layers = agent_layers(agent, people[agent.owner], blank, action.access, project)
    layers += _ability(agent, action)
    if not verdicts:
        missing = Refusal("token.missing", f"{agent.id} has no token to call with.", "Mint one with `token_create`.")
        layers.append(refused_by("token", missing))
    allowed = any(verdict.allowed for verdict in verdicts)
    return Explained(agent.id, action.name, project, allowed, layers, verdicts[:MOST_TOKENS], len(verdicts))


async def _load(reader: Reader, handle: str, token_id: str | None) -> tuple[Agent, list[Token], dict[str, Person]]:
    """The agent, its unrevoked tokens or the one named, and the people behind them."""
    holder = handle.removesuffix(OWN_AGENT)
    agents = await reader.docs(Agent, "SELECT doc FROM views.agents WHERE team = %(team)s AND handle = %(h)s", h=handle)
    tokens = await reader.docs(
        Token,
        f"""SELECT doc FROM views.tokens WHERE team = %(team)s AND holder = %(holder)s
              AND {"id = %(id)s" if token_id else "purpose = 'api' AND NOT ended"} ORDER BY position DESC""",
        holder=holder,
        id=token_id,
    )
    found = await reader.docs(
        Person,
        "SELECT doc FROM views.people WHERE team = %(team)s AND handle = ANY(%(handles)s)",
        handles=list({holder, *(agent.owner for agent in agents), *(token.grant.minter for token in tokens)}),
    )
    people = {person.id: person for person in found}
    unrecorded = own_agent(holder) if holder != handle and holder in people else None
    agent = require_agent(agents[0] if agents else unrecorded, handle)
    if not oversees(reader.caller, agent.owner):
        raise Refusal("access.role", f"Only {agent.owner}, an admin or an auditor sees {handle}'s access.", "Ask them.")
    if token_id and not tokens:
        raise Refusal("token.not_found", f"{handle} has no token {token_id}.", "List its tokens with `agents`.")
    return agent, tokens, people


def _ability(agent: Agent, action: Action) -> list[Layer]:
    """Shown only when it refuses. A connector's abilities depend on the arguments, and `abilities` lists them."""
    return [refused_by("ability", never(OWN + action.name, agent.id))] if forbids(agent.abilities, action.name) else []


def _verdict(caller: Caller, action: Action, project: str | None, now: datetime) -> TokenVerdict:
    try:
        authenticate(caller, action, now)
        live, whole = Layer("token", True), judge("all", caller, action.access, project)
    except Refusal as refusal:
        live = whole = refused_by("token", refusal)
    if whole.allows and caller.agent:
        whole = next(iter(_ability(caller.agent, action)), whole)
    layers = [live, *token_layers(caller, action.access, project)]
    return TokenVerdict(caller.token.id, caller.minter.id, whole.allows, whole.rule, layers)
