"""Who may do what: pure functions of a caller."""

from collections.abc import Callable

from msgspec import Struct

from domain.agents import OWN_AGENT, SCOPES, Agent, Scope, own_agent
from domain.events import Origin, Via
from domain.people import RANK, Person, ProjectRole, TeamRole
from domain.refusals import Refusal
from domain.tokens import Token


class Access(Struct, frozen=True, kw_only=True):
    """What an action asks of its caller. With neither `scopes` nor `person_only`, any valid token will do."""

    scopes: tuple[Scope, ...] = ()  # any one of these
    person_only: bool = False
    role: ProjectRole | None = None  # at least this, in the action's project...
    team_roles: tuple[TeamRole, ...] = ()  # ...or one of these in the team


ANYONE = Access()
READER = Access(scopes=tuple(scope for scope in SCOPES if scope.endswith(":read")))
PERSON = Access(person_only=True)
TEAMMATE = Access(person_only=True, team_roles=("admin", "member"))
ADMIN = Access(person_only=True, team_roles=("admin",))
MAINTAINER = Access(person_only=True, role="maintainer")
MANAGER = Access(person_only=True, role="maintainer", team_roles=("admin",))


class Caller(Struct, frozen=True):
    token: Token
    via: Via
    person: Person  # the caller, or the agent's owner
    agent: Agent | None
    minter: Person  # has seen the secret, so the token must never reach further than they can

    @property
    def handle(self) -> str:
        return (self.agent or self.person).id

    @property
    def names(self) -> tuple[str, ...]:
        """Whose assignments are its own. A person's own agent is only the way that their token acts."""
        return tuple(dict.fromkeys((self.handle, self.handle.removesuffix(OWN_AGENT))))

    @property
    def origin(self) -> Origin:
        if self.agent:
            return Origin(self.agent.id, "agent", self.token.id, self.person.id, self.via)
        return Origin(self.person.id, "person", self.token.id, None, self.via)

    @property
    def scopes(self) -> list[Scope]:
        capable, granted = self.agent.capabilities if self.agent else SCOPES, self.token.grant.scopes
        return [scope for scope in capable if granted is None or scope in granted]

    @property
    def is_admin(self) -> bool:
        return self.person.role == "admin"

    @property
    def requester(self) -> Person:
        """The person whose request this call serves."""
        return self.minter if self.token.grant.run else self.person

    def works_in(self, project: str) -> bool:
        return RANK[self.role_in(project)] >= RANK["member"]

    def lists(self, project: str) -> bool:
        return self.token.grant.projects is None or project in self.token.grant.projects

    def role_in(self, project: str) -> ProjectRole | None:
        if not self.lists(project):
            return None
        own, minters = self.person.role_in(project), self.minter.role_in(project)
        return own if RANK[own] <= RANK[minters] else minters

    def projects(self) -> list[str] | None:
        """The projects that it can read. None means all of them, as for an auditor."""
        bounds = (self.token.grant.projects, *(
            None if person.role == "auditor" else person.projects for person in (self.person, self.minter)
        ))  # fmt: skip
        known = next((keys for keys in bounds if keys is not None), None)
        return None if known is None else sorted(key for key in known if self.role_in(key))


def caller_of(
    token: Token, via: Via, agent_named: Callable[[str], Agent | None], person_named: Callable[[str], Person]
) -> Caller:
    grant, agent = token.grant, None
    if grant.for_agent:
        agent = agent_named(grant.holder)
        assert agent, "a token is minted only for an agent that exists"
    elif via == "mcp" and not grant.mcp_as_person:
        # A model is holding this token, so it must not be the person.
        agent = agent_named(grant.holder + OWN_AGENT) or own_agent(grant.holder)
    person = person_named(agent.owner if agent else grant.holder)
    return Caller(token, via, person, agent, person if grant.minter == person.id else person_named(grant.minter))


def check(caller: Caller, access: Access, project: str | None = None, task: str | None = None) -> None:
    """Refuse unless every layer allows the call. With no project, a role in any project is enough."""
    check_credential(caller, access)
    if caller.person.role in access.team_roles and (project is None or caller.lists(project)):
        return
    if access.role and project:
        _check_project(caller, access.role, project, task)
    elif access.role:
        best = max((RANK[caller.role_in(key)] for key in caller.projects() or ()), default=0)
        if access.role != "viewer" and best < RANK[access.role]:
            raise _role_refusal(caller, f"the {access.role} role in a project")
    elif access.team_roles:
        raise _role_refusal(caller, "the team role " + " or ".join(access.team_roles))


def allows(caller: Caller, access: Access, project: str | None = None) -> bool:
    try:
        check(caller, access, project)
    except Refusal:
        return False
    return True


def check_credential(caller: Caller, access: Access) -> None:
    """The layers that do not depend on the call's arguments."""
    if access.person_only:
        require_person(caller)
        if access.role is None and caller.token.grant.projects is not None:
            raise Refusal(
                "access.project",
                "This token is limited to some projects, and this action concerns the whole team.",
                "Use a token that was minted without `projects`.",
            )
    if not access.scopes:
        return
    agent, granted = caller.agent, caller.token.grant.scopes
    if agent and agent.paused:
        raise Refusal("access.paused", f"{agent.id} is paused.", f"Stop, and ask {agent.owner} to resume the agent.")
    capable = [scope for scope in access.scopes if agent is None or scope in agent.capabilities]
    if not capable:
        raise Refusal(
            "access.capability",
            f"{caller.handle} does not have the {access.scopes[0]} capability.",
            f"Ask {caller.person.id} or an admin to add it with `agent_update`.",
        )
    if granted is not None and not any(scope in granted for scope in capable):
        raise Refusal(
            "access.scope",
            f"This token does not have the {capable[0]} scope.",
            f"Ask {caller.person.id} for a token that has it.",
        )


def require_person(caller: Caller) -> None:
    if caller.agent:
        raise Refusal(
            "access.person_only",
            f"Only a person may do this, and this call acts as the agent {caller.handle}.",
            f"Ask {caller.person.id} to do it, in the browser or with the CLI.",
        )
    if caller.token.grant.scopes is not None:
        raise Refusal(
            "access.person_only",
            "A token that was narrowed by `scopes` cannot do what only a person may do.",
            "Use a token that was minted without `scopes`.",
        )


def _check_project(caller: Caller, needed: ProjectRole, project: str, task: str | None) -> None:
    role = caller.role_in(project)
    if RANK[role] >= RANK[needed]:
        return
    if role is None and task:
        raise task_not_found(task)
    if role is None and project not in (caller.token.grant.projects or ()):
        raise no_project(project)
    raise _role_refusal(caller, f"the {needed} role in {project}")


def _role_refusal(caller: Caller, needed: str) -> Refusal:
    who = caller.person.id
    if caller.minter.id != who:
        who += f" or {caller.minter.id}, who minted this token,"
    return Refusal(
        "access.role",
        f"This needs {needed}, which {who} does not have.",
        "Ask someone who has that role to do it, or to grant it.",
    )


def no_project(project: str) -> Refusal:
    return Refusal(
        "access.project",
        f"{project} is not one of this token's projects.",
        "`whoami` lists yours. A maintainer or admin grants a role with `project_member`.",
    )


def task_not_found(task: str) -> Refusal:
    return Refusal("task.not_found", f"There is no task {task} that you can read.", "Find it on the `board`.")
