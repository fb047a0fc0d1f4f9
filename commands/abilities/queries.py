"""Reading abilities and cards."""

from typing import Annotated, Any

from commands.abilities.decisions import DECIDER, ApprovalId
from commands.abilities.settings import levels_for, own_actions
from commands.action import Wait, query
from commands.fields import Handle, Input, Paged, ProjectKey, TaskKey, WaitSeconds, about
from commands.talk.chat import Channel, To
from domain.access import ANYONE, READER
from domain.chat import channel_place, direct_place
from domain.refusals import invalid
from domain.tasks.state import project_of
from projections.abilities import agents, cards
from projections.reader import Reader


class OfAgent(Paged):
    agent: Annotated[Handle, about("By default, the caller.")] | None = None


def _handle(reader: Reader, args: OfAgent) -> str:
    if not args.agent and not reader.caller.agent:
        raise invalid("agent", "is required", "Name one from `agents`.")
    return args.agent or reader.caller.handle


@query("abilities", READER, positional=("agent",), rare=True)
async def abilities(reader: Reader, args: OfAgent) -> agents.Abilities:
    """Show what an agent may do alone, when asked, after asking, or never."""
    actions = [(name, action.access.scopes, levels_for(action)) for name, action in own_actions().items()]
    return await agents.abilities(reader, _handle(reader, args), actions, args.page)


@query("ability_history", READER, positional=("agent",), rare=True)
async def history(reader: Reader, args: OfAgent) -> agents.AbilityHistory:
    """List the changes to an agent's abilities and MCP servers, newest first."""
    return await agents.history(reader, _handle(reader, args), args.page)


class WaitForCard(Input):
    approval: ApprovalId
    wait_seconds: WaitSeconds = 0


def _undecided(reply: Any) -> list[str] | None:
    return [reply.agent] if reply.state in ("pending", "running") else None


@query("approval_wait", ANYONE, positional=("approval",), rare=True, wait=Wait(_undecided))
async def wait(reader: Reader, args: WaitForCard) -> cards.Card:
    """Read an approval card in full, with its result once it has one."""
    return await cards.one(reader, args.approval)


class ListCards(Paged):
    project: ProjectKey | None = None
    task: TaskKey | None = None
    channel: Annotated[Channel, about("A channel's cards.")] | None = None
    to: To | None = None
    person: Annotated[Handle, about("The person whom the agent was serving.")] | None = None
    agent: Handle | None = None
    pending: Annotated[bool, about("Only those that wait for a decision, or only the others.")] | None = None


@query("approvals", DECIDER, positional=("task",))
async def approvals(reader: Reader, args: ListCards) -> cards.Cards:
    """List cards, newest first. Long text is cut, so read a card with approval_wait before you allow it."""
    channel = args.channel and channel_place(args.channel.lstrip("#"))
    places = [place for place in (args.task, channel, args.to and direct_place(reader.caller.handle, args.to)) if place]
    if len(places) > 1:
        raise invalid("task", "or `channel` or `to` may be given, but only one of them")
    wanted = {"place": next(iter(places), None), "person": args.person, "agent": args.agent}
    only = {column: value for column, value in wanted.items() if value}
    return await cards.cards(
        reader, project_of(args.task) if args.task else args.project, only, args.pending, args.page
    )
