"""Every action, by name, and what follows from any change in the same commit."""

from typing import Annotated

from msgspec import Struct

from commands import (
    agents,
    audit,
    explain,
    flow,
    inbox,
    people,
    projects,
    proof,
    redaction,
    sessions,
    signin,
    teams,
    tokens,
)
from commands.abilities import cards, decisions, queries
from commands.action import Action, query
from commands.backlog import exporting, importing
from commands.connectors import manage, repository, tools, trackers
from commands.fields import Input, Title, about
from commands.lessons import learnings, notes, playbooks, reading
from commands.log.batch import Reaction
from commands.planning import edit, finding, links, plans, tags
from commands.schemas import Schema, without
from commands.talk import chat, comments, questions
from commands.tasks import assign, board, claims, create, leavers, report, review, work
from commands.wakes import delivery, raising, runs
from domain.abilities import forbids
from domain.access import ANYONE, Caller, allows
from projections.abilities.connectors import within_reach
from projections.reader import Reader, View

MOST_FOUND = 8


class Find(Input):
    query: Annotated[Title, about("Words for what you want to do.")] | None = None


class Found(Struct):
    action: str
    description: str
    arguments: Schema


class Actions(View):
    actions: list[Found]
    others: list[str]


@query("action_find", ANYONE, positional=("query",))
async def find(reader: Reader, args: Find) -> Actions:
    """Find rarer actions that you may use, with their arguments. Over MCP, run one with action_call."""
    words = (args.query or "").lower().split()

    def score(action: Action) -> int:
        return sum(3 * (word in action.name) + (word in action.description.lower()) for word in words)

    actions = sorted(await offered_actions(reader), key=lambda action: (-score(action), not action.rare))
    best = [action for action in actions if (score(action) if words else action.rare)][:MOST_FOUND]
    return Actions(
        [Found(action.name, action.description, without(action.schema)) for action in best],
        [action.name for action in actions if action not in best],
    )


def usable(caller: Caller) -> list[Action]:
    allowed = [action for action in WITH_TOKEN.values() if allows(caller, action.access)]
    if caller.agent is None or not caller.agent.abilities:
        return allowed
    return [action for action in allowed if not forbids(caller.agent.abilities, action.name)]


async def offered_actions(reader: Reader) -> list[Action]:
    """Less those outside actions that the caller has no connector for, or may never use."""
    actions = usable(reader.caller)
    have = await within_reach(reader) if any(action.plan for action in actions) else set()
    return [action for action in actions if not action.plan or have.intersection(action.uses)]


_FEATURES = (
    inbox,
    board,
    create,
    claims,
    work,
    review,
    assign,
    edit,
    plans,
    tags,
    finding,
    comments,
    questions,
    chat,
    delivery,
    runs,
    sessions,
    queries,
    decisions,
    trackers,
    repository,
    tools,
    manage,
    reading,
    learnings,
    playbooks,
    notes,
    flow,
    audit,
    report,
    explain,
    importing,
    exporting,
    redaction,
    proof,
    teams,
    people,
    projects,
    agents,
    tokens,
    signin,
)
CATALOG: dict[str, Action] = {
    action.name: action
    for action in (*(value for feature in _FEATURES for value in vars(feature).values()), find)
    if isinstance(action, Action)
}
# All that MCP offers. The rest trade a one-time secret for a person's token, which a model must not be handed.
WITH_TOKEN = {name: action for name, action in CATALOG.items() if not action.credential}

REACTIONS: tuple[Reaction, ...] = (
    leavers.hand_back,
    tokens.end_a_leavers,
    signin.end_what_came_from_it,
    raising.when_claimable,
    manage.disconnect_a_leaver,
    cards.judge_again,
    links.count_subtasks,
    learnings.outdate,
)
