"""Creating agents and changing what they can do."""

from typing import Annotated

from commands.action import command, query
from commands.fields import Command, Handle, Paged, Version, about
from commands.log.batch import Tx
from domain.access import PERSON, TEAMMATE, Caller
from domain.agents import (
    OWN_AGENT,
    WORKER,
    Agent,
    AgentCreated,
    AgentKind,
    AgentUpdated,
    Scope,
    require_agent,
    require_unreserved,
)
from domain.people import Person, handle_taken, present
from domain.refusals import Refusal, invalid
from domain.tasks.state import Task
from projections import agents as view
from projections.reader import Reader, Reply
from projections.tasks.rows import HELD_BY

Kind = Annotated[AgentKind, about("script is for dashboards and CI.")]
Owner = Annotated[Handle, about("The person who answers for it. Only an admin names someone else.")]
Capabilities = Annotated[list[Scope], about("The most that its tokens may do. A new agent gets a worker's.")]


class CreateAgent(Command):
    handle: Annotated[Handle, about("Its name on the board.")]
    kind: Kind = "coding"
    owner: Owner | None = None
    capabilities: Capabilities | None = None


class SavedAgent(Reply):
    handle: str
    version: int


@command("agent_create", TEAMMATE, positional=("handle",))
def create(tx: Tx, args: CreateAgent) -> SavedAgent:
    """Create an agent: a team agent if you are an admin, otherwise a personal one. Then mint it a token."""
    caller = tx.caller
    owner = args.owner or caller.handle
    if owner != caller.handle:
        _may_give(tx, owner)
    require_unreserved(args.handle)
    if any((tx.get(Agent, args.handle), tx.get(Person, args.handle))):
        raise handle_taken(args.handle)
    capabilities = WORKER if args.capabilities is None else tuple(sorted(set(args.capabilities)))
    agent = tx.create(Agent, args.handle, AgentCreated(args.kind, owner, not caller.is_admin, capabilities))
    return SavedAgent(agent.id, agent.version)


class UpdateAgent(Command):
    handle: Annotated[Handle, about("The agent.")]
    version: Annotated[Version, about("Its current version, from `agents`.")]
    kind: Kind | None = None
    owner: Owner | None = None
    capabilities: Capabilities | None = None
    paused: Annotated[bool, about("A paused agent's calls are refused.")] | None = None


@command("agent_update", TEAMMATE, positional=("handle",))
def update(tx: Tx, args: UpdateAgent) -> SavedAgent:
    """Change an agent's capabilities, owner or kind, or pause it. It takes effect on the agent's next call."""
    agent = require_agent(tx.get(Agent, args.handle), args.handle)
    _may_edit(tx.caller, agent, args)
    owner, holding = (None if args.owner == agent.owner else args.owner), []
    if owner:
        _may_give(tx, owner)
        if agent.id.endswith(OWN_AGENT):
            raise invalid("owner", f"cannot change, because {agent.id} is how {agent.owner}'s own tokens act")
        tx.settle(Task)
        holding = tx.ask(HELD_BY, agent.id)
    if args.version != agent.version:
        raise Refusal(
            "version.stale",
            f"{agent.id} is at version {agent.version}, not {args.version}.",
            "Read it again with `agents`.",
            version=agent.version,
        )
    capabilities = None if args.capabilities is None else tuple(sorted(set(args.capabilities)))
    agent = tx.emit(agent, AgentUpdated(args.kind, owner, capabilities, args.paused, tuple(holding)))
    return SavedAgent(agent.id, agent.version)


def _may_give(tx: Tx, owner: str) -> None:
    if not tx.caller.is_admin:
        raise Refusal("access.role", "Only an admin gives an agent to someone else.", "Ask an admin.")
    present(tx.get(Person, owner), owner)


def _may_edit(caller: Caller, agent: Agent, args: UpdateAgent) -> None:
    if caller.is_admin:
        return
    if agent.owner != caller.handle:
        raise Refusal("access.role", f"Only {agent.owner} or an admin changes {agent.id}.", "Ask one of them.")
    if not agent.personal and (args.kind or args.capabilities is not None):
        raise Refusal("access.role", f"{agent.id} is a team agent: its owner may only pause it.", "Ask an admin.")


@query("agents", PERSON)
async def agents(reader: Reader, args: Paged) -> view.Agents:
    """List the team's agents. Owners, admins and auditors also see each one's ten newest tokens."""
    return await view.agents(reader, args.page)
