"""Signing a browser in and out. A browser session is a token that works only on the web pages."""

from datetime import datetime, timedelta
from typing import Annotated, Any

from msgspec import UNSET, UnsetType

from commands.action import command, shown_once
from commands.fields import Command, Secret, about
from commands.log.batch import Tx
from commands.tokens import end, mint
from domain.access import Access
from domain.events import Change
from domain.people import MemberSignedIn
from domain.refusals import Refusal
from domain.tokens import Purpose, Token, TokenRevoked
from projections.reader import Reply
from projections.tokens import TOKENS_FROM

LINK_LASTS = timedelta(hours=1)
SESSION_LASTS = timedelta(days=30)

# Even an auditor, who may write nothing else, and a token that is limited to some projects.
_ANY_PERSON = Access(person_only=True, role="viewer")


class Pass(Reply):
    secret: str | None
    expires_at: datetime
    next: str | UnsetType = UNSET


def signin_url(address: str, secret: str | None) -> str:
    return f"{address}/signin?code={secret}"


def issue(tx: Tx, person: str, purpose: Purpose, lasts: timedelta, source: Token | None = None) -> Pass:
    """What comes from a token reaches no further than it does, and ends when it does."""
    expires_at = tx.now + lasts
    inherited: dict[str, Any] = {}
    if source:
        grant = source.grant
        inherited = {"projects": grant.projects, "parent": grant.parent}
        if grant.purpose == "api":
            inherited["parent"] = source.id
        if inherited["parent"]:
            expires_at = min(expires_at, tx.known(Token, inherited["parent"]).grant.expires_at or expires_at)
    return Pass(mint(tx, person, person, purpose=purpose, expires_at=expires_at, **inherited).token, expires_at)


def end_what_came_from_it(tx: Tx, change: Change) -> None:
    token, event = change.after, change.entry.event
    revoked = isinstance(event, TokenRevoked) and event.why == "revoked"
    if revoked and isinstance(token, Token) and token.grant.purpose == "api":
        tx.settle(Token)
        end(tx, tx.ask(TOKENS_FROM, token.grant.holder, token.id), "revoked")


@command("signin_link", _ANY_PERSON, replay=shown_once(Pass, "secret", "Ask for another with a new key."))
def link(tx: Tx, args: Command) -> Pass:
    """Get a one-time secret that signs a browser in as you, at /signin?code=SECRET. It lasts an hour."""
    return issue(tx, tx.caller.handle, "signin", LINK_LASTS, tx.caller.token)


class SignIn(Command):
    secret: Annotated[Secret, about("A sign-in link's secret, an invitation, or your own token.")]


@command(
    "browser_signin",
    _ANY_PERSON,
    credential="secret",
    accepts=("signin", "invite", "api"),
    replay=shown_once(Pass, "secret", "Sign in again."),
)
def sign_in(tx: Tx, args: SignIn) -> Pass:
    """Start a browser session of 30 days. The sign-in page calls this; its secret works only as that page's cookie."""
    caller = tx.caller
    if caller.token.grant.purpose != "api":
        end(tx, [caller.token.id], "used")
    if not caller.person.signed_in:
        tx.emit(caller.person, MemberSignedIn())
    return issue(tx, caller.handle, "browser", SESSION_LASTS, caller.token)


class SignedOut(Reply):
    token_id: str


@command("browser_signout", _ANY_PERSON)
def sign_out(tx: Tx, args: Command) -> SignedOut:
    """End the browser session that makes this call. Any other is ended with token_revoke."""
    token = tx.caller.token
    if token.grant.purpose != "browser":
        raise Refusal("input.invalid", "This call does not come from a browser session.", "Use `token_revoke`.")
    end(tx, [token.id], "signed_out")
    return SignedOut(token.id)
