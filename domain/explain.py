"""Access, one layer at a time.

No rule is repeated here. A layer's verdict is what `check` says to a caller who is real in that layer alone, and
unrestricted in every other.
"""

from msgspec import Struct
from msgspec.structs import replace

from domain.access import Access, Caller, check
from domain.agents import SCOPES, Agent
from domain.people import Person
from domain.refusals import Refusal
from domain.tokens import Token


class Layer(Struct, omit_defaults=True):
    layer: str
    allows: bool
    rule: str | None = None
    reason: str | None = None
    next: str | None = None


def refused_by(name: str, refusal: Refusal) -> Layer:
    return Layer(name, False, refusal.rule, refusal.reason, refusal.next)


def judge(name: str, caller: Caller, access: Access, project: str | None) -> Layer:
    try:
        check(caller, access, project)
    except Refusal as refusal:
        return refused_by(name, refusal)
    return Layer(name, True)


def agent_layers(agent: Agent, owner: Person, blank: Token, access: Access, project: str | None) -> list[Layer]:
    """What holds whichever token is used. `blank` is one that narrows nothing."""
    able = replace(agent, paused=False, capabilities=SCOPES)
    anyone = _unrestricted(owner, project)
    free = Caller(blank, "rest", anyone, able, anyone)
    # A layer is a line here: the free caller, with that one part of the agent put back.
    callers = {
        "paused": replace(free, agent=replace(able, paused=agent.paused)),
        "capability": replace(free, agent=replace(able, capabilities=agent.capabilities)),
        "owner_role": replace(free, person=owner, minter=owner),
    }
    return [judge("person_only", free, access, project), *_each(callers, access, project)]


def token_layers(caller: Caller, access: Access, project: str | None) -> list[Layer]:
    assert caller.agent
    grant, minter = caller.token.grant, caller.minter
    anyone = _unrestricted(caller.person, project, *(grant.projects or ()), *minter.projects)
    able = replace(caller.agent, paused=False, capabilities=SCOPES)

    def token(**kept: tuple[str, ...] | None) -> Token:
        return replace(caller.token, grant=replace(grant, **{"scopes": None, "projects": None, **kept}))

    free = Caller(token(), caller.via, anyone, able, anyone)
    callers = {
        "scope": replace(free, token=token(scopes=grant.scopes)),
        "projects": replace(free, token=token(projects=grant.projects)),
        "minter_role": replace(free, person=minter, minter=minter),
    }
    return _each(callers, access, project)


def _each(callers: dict[str, Caller], access: Access, project: str | None) -> list[Layer]:
    open_to_agents = replace(access, person_only=False)
    return [_about(caller, judge(name, caller, open_to_agents, project), project) for name, caller in callers.items()]


def _about(caller: Caller, layer: Layer, project: str | None) -> Layer:
    """A caller is not told whether it is the token or the person that lacks a project. Here that is the question."""
    if layer.rule != "access.project" or layer.layer == "projects":
        return layer
    grant = "A maintainer or admin grants one with `project_member`."
    return replace(layer, reason=f"{caller.person.id} has no role in {project}, or it does not exist.", next=grant)


def _unrestricted(person: Person, *projects: str | None) -> Person:
    return replace(person, role="admin", projects={key or "": "maintainer" for key in projects})
