"""Creating agents and changing what they can do."""

from typing import Annotated, Any

from msgspec import Meta

from commands.abilities.settings import chosen
from commands.action import command, query
from commands.fields import Command, Handle, Paged, Version, about
from commands.log.batch import Tx
from commands.tasks.shared import held_by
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
from projections import agents as view
from projections.reader import Reader, Reply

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
    open: Annotated[bool, about("Its owner only: let others wake this personal agent.")] | None = None
    runs_per_day: (
        Annotated[int, Meta(ge=1, le=100_000), about("Runs it may start in a UTC day; 100 at first.")] | None
    ) = None
    minutes_per_run: Annotated[int, Meta(ge=1, le=1440), about("How long a run may last; 60 at first.")] | None = None
    abilities: (
        Annotated[
            dict[str, Any],
            about("Ability id to alone, asked, ask, never or default; or to {level, credentials}."),
        ]
        | None
    ) = None


@command("agent_update", TEAMMATE, positional=("handle",))
def update(tx: Tx, args: UpdateAgent) -> SavedAgent:
    """Change an agent's capabilities, abilities, owner, kind or budgets, or pause it, from its next call on."""
    agent = require_agent(tx.get(Agent, args.handle), args.handle)
    _may_edit(tx.caller, agent, args)
    owner, holding = (None if args.owner == agent.owner else args.owner), []
    if owner:
        _may_give(tx, owner)
        if agent.id.endswith(OWN_AGENT):
            raise invalid("owner", f"cannot change, because {agent.id} is how {agent.owner}'s own tokens act")
        holding = [task.id for task in held_by(tx, agent.id)]
    if args.version != agent.version:
        raise Refusal(
            "version.stale",
            f"{agent.id} is at version {agent.version}, not {args.version}.",
            "Read it again with `agents`.",
            version=agent.version,
        )
    capabilities = None if args.capabilities is None else tuple(sorted(set(args.capabilities)))
    budget = args.runs_per_day, args.minutes_per_run
    abilities = chosen(tx, agent, args.abilities) if args.abilities else None
    agent = tx.emit(
        agent, AgentUpdated(args.kind, owner, capabilities, args.paused, tuple(holding), args.open, *budget, abilities)
    )
    return SavedAgent(agent.id, agent.version)


def _may_give(tx: Tx, owner: str) -> None:
    if not tx.caller.is_admin:
        raise Refusal("access.role", "Only an admin gives an agent to someone else.", "Ask an admin.")
    present(tx.get(Person, owner), owner)


def _may_edit(caller: Caller, agent: Agent, args: UpdateAgent) -> None:
    if args.open and not agent.open and agent.owner != caller.handle:
        raise Refusal("access.role", f"{agent.id} runs on {agent.owner}'s machine: only they open it.", "Ask them.")
    if caller.is_admin:
        return
    if agent.owner != caller.handle:
        raise Refusal("access.role", f"Only {agent.owner} or an admin changes {agent.id}.", "Ask one of them.")
    if not agent.personal and (
        args.kind or args.capabilities is not None or args.runs_per_day or args.minutes_per_run or args.abilities
    ):
        raise Refusal("access.role", f"{agent.id} is a team agent: its owner may only pause it.", "Ask an admin.")


@query("agents", PERSON)
async def agents(reader: Reader, args: Paged) -> view.Agents:
    """List the team's agents. Owners, admins and auditors also see each one's ten newest tokens."""
    return await view.agents(reader, args.page)
