"""A credential. Only its hash is ever stored."""

import re
from datetime import datetime
from hashlib import sha256
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from domain.agents import Scope
from domain.events import Entry, Event, State, Unfoldable
from domain.refusals import Refusal

# `api`, `browser` and `run` tokens make calls. An `invite` or a `signin` link is traded for one of those, once.
Purpose = Literal["api", "browser", "run", "invite", "signin"]
CALLING: tuple[Purpose, ...] = ("api", "browser", "run")
Ending = Literal["revoked", "used", "replaced", "signed_out", "run_ended", "member_removed"]

# What each is called, and how to get another.
PURPOSES: dict[Purpose, tuple[str, str]] = {
    "api": ("token", "Get a new token from `token_create`, or from whoever gave you this one."),
    "browser": ("browser session", "Sign in again."),
    "run": ("run's token", "Stop: the run is over."),
    "invite": ("invitation", "Ask an admin for a new invitation."),
    "signin": ("sign-in link", "Get another from `crewlog signin link`, or from `crewlog admin signin`."),
}

PREFIX = "crew_"
SECRET = re.compile(PREFIX + "[0-9a-f]{48}")


def secret_hash(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()


class Run(Struct, frozen=True):
    """The wake that a run's token serves."""

    wake: str
    place: str
    chat: bool


class TokenCreated(Event, frozen=True, kw_only=True):
    """What a token allows. None for `projects` or `scopes` means that the token does not narrow them."""

    TOPIC = "token.created"
    holder: str
    minter: str
    for_agent: bool = False
    purpose: Purpose = "api"
    hash: str = ""
    projects: tuple[str, ...] | None = None
    scopes: tuple[Scope, ...] | None = None
    expires_at: datetime | None = None
    team_wide: bool = False
    mcp_as_person: bool = False
    parent: str | None = None  # the token that a link, a browser session or a run's token came from
    run: Run | None = None
    handed_over: bool = False  # minted for someone else's agent


class TokenRevoked(Event, frozen=True):
    TOPIC = "token.revoked"
    why: Ending


class Token(State, frozen=True):
    KIND = "token"
    grant: TokenCreated
    created_at: datetime
    ended: Ending | None = None

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        if isinstance(grant := entry.event, TokenCreated):
            return cls(grant, entry.at, id=entry.id)
        raise Unfoldable(entry)

    def evolve(self, entry: Entry) -> Self:
        if isinstance(entry.event, TokenRevoked):
            return replace(self, ended=self.ended or entry.event.why)
        raise Unfoldable(entry)

    def expired(self, now: datetime) -> bool:
        return self.grant.expires_at is not None and self.grant.expires_at <= now


def require_live(token: Token, now: datetime) -> None:
    if not token.ended and not token.expired(now):
        return
    what, renew = PURPOSES[token.grant.purpose]
    if token.ended:
        how = {"used": "has been used", "signed_out": "was signed out"}.get(token.ended, "was revoked")
        raise Refusal("token.revoked", f"This {what} {how}.", renew)
    raise Refusal("token.expired", f"This {what} has expired.", renew, expired_at=token.grant.expires_at)
