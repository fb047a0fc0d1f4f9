"""A credential. Only its hash is ever stored."""

import re
from datetime import datetime
from hashlib import sha256
from typing import Literal, Self

from msgspec.structs import replace

from domain.agents import Scope
from domain.events import Entry, Event, State, Unfoldable
from domain.refusals import Refusal

# An `api` token makes calls. An `invite` does one thing, once: it is traded for a token.
Purpose = Literal["api", "invite"]
Ending = Literal["revoked", "used", "replaced", "member_removed"]

PREFIX = "crew_"
SECRET = re.compile(PREFIX + "[0-9a-f]{48}")


def secret_hash(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()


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
    if token.grant.purpose == "invite":
        what, renew = "invitation", "Ask an admin for a new invitation, or run `crewlog admin signin`."
    else:
        what, renew = "token", "Get a new token from `token_create`, or from whoever gave you this one."
    if token.ended:
        how = "has been used" if token.ended == "used" else "was revoked"
        raise Refusal("token.revoked", f"This {what} {how}.", renew)
    raise Refusal("token.expired", f"This {what} has expired.", renew, expired_at=token.grant.expires_at)
