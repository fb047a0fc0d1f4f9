"""Chat in a project's channels, and direct messages within a project."""

from typing import Annotated

from commands.action import command, query
from commands.admission import only_project
from commands.fields import Command, Handle, Paged, Position, ProjectKey, Prose, about, shaped
from commands.log.batch import Tx
from commands.talk.shared import Sent, addressed
from commands.wakes.raising import wake_all
from domain.access import Access, Caller
from domain.agents import Agent
from domain.chat import GENERAL, ChatPosted, Message, channel_place, direct_place
from domain.mentions import mentions
from domain.people import Person
from domain.refusals import Refusal, invalid
from domain.wakes import Kind, Wake, WakeAnswered
from projections.reader import Reader, View
from projections.talk import messages as view

READ_CHAT = Access(scopes=("chat:read",), role="viewer")

Channel = Annotated[
    str,
    shaped("^#?[A-Za-z0-9][A-Za-z0-9_-]{0,39}$", "a channel name: up to 40 letters, digits, - or _", "lower"),
    about("Default general."),
]
To = Annotated[Handle, about("A person or agent, for a direct conversation in place of a channel.")]


def _place(caller: Caller, channel: str | None, to: str | None) -> str:
    run = caller.token.grant.run
    if channel and to:
        raise invalid("to", "cannot go with `channel`", "Send one or the other.")
    if to == caller.handle:
        raise invalid("to", "is your own handle")
    if not channel and not to and run and run.chat:
        return run.place
    place = direct_place(caller.handle, to) if to else channel_place((channel or GENERAL).lstrip("#"))
    if to and run and run.place != place:
        raise Refusal(
            "access.run",
            "A run reaches no direct conversation but the one that woke it, because others will read its work.",
            "Use a channel, or comment on the task.",
        )
    return place


class Post(Command):
    text: Annotated[Prose, about("Markdown. @handle tells a person, or wakes an agent.")]
    project: ProjectKey | None = None
    channel: Channel | None = None
    to: To | None = None
    reply_to: Annotated[Position, about("The message that this answers.")] | None = None


class PostMade(Sent):
    project: str
    channel: str | None
    to: str | None
    message: int


@command("chat_post", Access(scopes=("chat:write",), role="member"), positional=("text",), rare=True)
def post(tx: Tx, args: Post) -> PostMade:
    """Post in a project's channel, or send a direct message. A chat run posts once, where it was woken."""
    assert args.project
    place = _place(tx.caller, args.channel, args.to)
    reply_to, at = _answering(tx, args, place), view.where(args.project, place, tx.caller.handle)
    people, agents = addressed(tx, args.project, [at.to] if at.to else mentions(args.text))
    if at.to and not people and not _agent_reads(tx, agents, args.project):
        raise Refusal("member.not_found", f"Nobody called {at.to} reads {args.project}.", "Check the handle.")
    text = tx.text(args.text, private=bool(at.to))
    tx.note(Message, ChatPosted(place, text, people, agents, reply_to), args.project, place)
    reply = PostMade(args.project, at.channel, at.to, tx.position)
    kind: Kind = "direct_message" if at.to else "chat_mention"
    reply.woke, reply.not_woken = wake_all(tx, agents, kind, args.project, place)
    return reply


def _agent_reads(tx: Tx, agents: tuple[str, ...], project: str) -> bool:
    return any(tx.known(Person, agent.owner).role_in(project) for agent in tx.known_all(Agent, agents))


def _answering(tx: Tx, args: Post, place: str) -> int | None:
    run = tx.caller.token.grant.run
    if run and run.chat:
        wake = tx.known(Wake, run.wake)
        if place != run.place or args.reply_to not in (None, wake.raised.cause):
            reason = "A chat run may answer only the message that woke it."
            raise Refusal("access.run", reason, "Send `text` alone.")
        if wake.answered:
            raise Refusal("wake.answered", "This run has given its one reply.", "Stop.")
        tx.emit(wake, WakeAnswered(), wake.project)
        return None if wake.raised.kind == "approval" else wake.raised.cause  # a decision is not a message
    if args.reply_to is not None:
        earlier = tx.get(Message, str(args.reply_to))
        if earlier is None or (earlier.project, earlier.place) != (args.project, place):
            raise invalid("reply_to", "is not a message of this conversation", "Answer a question by its id.")
    return args.reply_to


class ReadChat(Paged):
    project: ProjectKey | None = None
    channel: Channel | None = None
    to: To | None = None
    full: Annotated[bool, about("Do not cut text at 2000 characters.")] = False


class Chat(View):
    project: str
    channel: str | None
    to: str | None
    messages: list[view.Posted]
    cursor: str | None


@query("chat_read", READ_CHAT, positional=("channel",), rare=True)
async def read(reader: Reader, args: ReadChat) -> Chat:
    """Read the latest messages of a channel or of your direct conversation. cursor goes further back."""
    [project] = await reader.projects(args.project or only_project(reader.caller, READ_CHAT))
    place = _place(reader.caller, args.channel, args.to)
    at = view.where(project, place, reader.caller.handle)
    return Chat(project, at.channel, at.to, *await view.messages(reader, project, place, args.page, full=args.full))


class ListChannels(Paged):
    project: ProjectKey | None = None


@query("channels", READ_CHAT, positional=("project",), rare=True)
async def channels(reader: Reader, args: ListChannels) -> view.Channels:
    """List your projects' channels, and your direct conversations. Posting in a channel creates it."""
    return await view.channels(reader, args.project, args.page)
