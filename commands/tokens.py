"""Minting, listing and revoking tokens."""

import secrets
from typing import Annotated, Any

from msgspec import UNSET, Meta, UnsetType

from commands.action import command, query, shown_once
from commands.fields import Command, Handle, Moment, Paged, ProjectOrAll, TokenId, about
from commands.log.batch import Tx
from domain.access import PERSON, TEAMMATE, Caller, no_project
from domain.agents import Agent, Scope, require_agent
from domain.events import Change
from domain.people import MemberRemoved, Person, present
from domain.refusals import Refusal, invalid
from domain.tokens import PREFIX, Ending, Token, TokenCreated, TokenRevoked, secret_hash
from projections import tokens as view
from projections.agents import OWNER
from projections.reader import Reader, Reply


class Minted(Reply):
    token: str | None
    token_id: str
    next: str | UnsetType = UNSET


def new_secret() -> str:
    return PREFIX + secrets.token_hex(24)


def mint(tx: Tx, holder: str, minter: str, secret: str | None = None, **grant: Any) -> Minted:
    """`grant` is the rest of `TokenCreated`."""
    secret = secret or new_secret()
    event = TokenCreated(holder=holder, minter=minter, hash=secret_hash(secret), **grant)
    return Minted(secret, tx.create(Token, "tok_" + secrets.token_hex(8), event).id)


def end(tx: Tx, ids: list[str], why: Ending) -> None:
    for token in tx.known_all(Token, ids):
        if not token.ended:
            tx.emit(token, TokenRevoked(why))


def end_a_leavers(tx: Tx, change: Change) -> None:
    if isinstance(change.entry.event, MemberRemoved):
        tx.settle(Token, Agent)
        end(tx, tx.ask(view.TOKENS_OF_PERSON, change.after.id), "member_removed")


class CreateToken(Command):
    agent: Annotated[Handle, about("The agent that it is for. Leave it out for a token of your own.")] | None = None
    projects: (
        Annotated[
            list[ProjectOrAll],
            Meta(min_length=1, max_length=200),
            about("Required for an agent. * means all of its owner's, now and later."),
        ]
        | None
    ) = None
    scopes: Annotated[list[Scope], Meta(min_length=1), about("By default, the agent's capabilities today.")] | None = (
        None
    )
    expires_at: Annotated[Moment, about("By default it does not expire.")] | None = None
    team_wide: Annotated[bool, about("Admins only: also reach items outside any project.")] = False
    mcp_as_person: Annotated[bool, about("Let a model that holds your token act as you, approvals included.")] = False


@command(
    "token_create",
    TEAMMATE,
    replay=shown_once(Minted, "token", "Revoke it, and create another with a new key."),
)
def create(tx: Tx, args: CreateToken) -> Minted:
    """Mint a token for an agent, or for yourself. It is shown once."""
    caller, scopes, handed_over = tx.caller, args.scopes, False
    if args.agent:
        agent = _agent_for(tx, args.agent, args)
        scopes, handed_over = scopes or list(agent.capabilities), agent.owner != caller.handle
    if args.team_wide and not caller.is_admin:
        raise Refusal("access.role", "Only an admin marks a token `team_wide`.", "Ask an admin to mint it.")
    if args.expires_at and args.expires_at <= tx.now:
        raise invalid("expires_at", "is in the past")
    return mint(
        tx,
        args.agent or caller.handle,
        caller.handle,
        for_agent=bool(args.agent),
        projects=_within_reach(caller, args.projects),
        scopes=None if scopes is None else tuple(sorted(set(scopes))),
        expires_at=args.expires_at,
        team_wide=args.team_wide,
        mcp_as_person=args.mcp_as_person,
        handed_over=handed_over,
    )


def _agent_for(tx: Tx, handle: str, args: CreateToken) -> Agent:
    agent = require_agent(tx.get(Agent, handle), handle)
    if agent.owner != tx.caller.handle and not tx.caller.is_admin:
        raise Refusal("access.role", f"Only {agent.owner} or an admin mints {handle}'s tokens.", "Ask one of them.")
    present(tx.get(Person, agent.owner), agent.owner)
    if args.projects is None:
        raise invalid("projects", "is required for an agent's token", "List its projects, or send * for its owner's.")
    if args.mcp_as_person:
        raise invalid("mcp_as_person", "is only for a person's own token")
    if beyond := sorted(set(args.scopes or ()).difference(agent.capabilities)):
        raise Refusal(
            "access.capability",
            f"{handle} does not have the {beyond[0]} capability.",
            "Leave that scope out, or add the capability with `agent_update`.",
        )
    return agent


def _within_reach(caller: Caller, projects: list[str] | None) -> tuple[str, ...] | None:
    if projects is None or "*" in projects:
        return None
    for project in projects:
        if not caller.role_in(project):
            raise no_project(project)
    return tuple(sorted(set(projects)))


class RevokeToken(Command):
    token_id: Annotated[TokenId, about("As `agents` or `tokens` shows it.")]


class Revoked(Reply):
    token_id: str


@command("token_revoke", TEAMMATE, positional=("token_id",), destructive=True)
def revoke(tx: Tx, args: RevokeToken) -> Revoked:
    """End a token at once: your own, your agent's or, for an admin, anyone's."""
    token = tx.get(Token, args.token_id)
    if token is None:
        raise Refusal(
            "token.not_found", f"There is no token {args.token_id}.", "Find its id with `agents` or `tokens`."
        )
    grant = token.grant
    person = tx.known(Agent, grant.holder).owner if grant.for_agent else grant.holder
    if tx.caller.handle not in (person, grant.minter) and not tx.caller.is_admin:
        raise Refusal("access.role", f"Only {person} or an admin revokes that token.", "Ask one of them.")
    end(tx, [token.id], "revoked")
    return Revoked(token.id)


class ListTokens(Paged):
    handle: Annotated[Handle, about("A person or agent. By default, you.")] | None = None


@query("tokens", PERSON, positional=("handle",))
async def tokens(reader: Reader, args: ListTokens) -> view.Tokens:
    """List a person's or an agent's tokens, newest first. Secrets are never shown."""
    holder = args.handle or reader.caller.handle
    owner = await reader.ask(OWNER, holder)
    if not view.oversees(reader.caller, owner or holder):
        raise Refusal("access.role", "Only admins and auditors see other people's tokens.", "Ask one of them.")
    return await view.tokens(reader, holder, args.page)
