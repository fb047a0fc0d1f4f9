"""Tokens: whose they are, what they allow and when they were last used."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from domain.access import Caller, caller_of
from domain.agents import OWN_AGENT, Agent, Scope
from domain.events import Change, Via
from domain.people import Person
from domain.tokens import Purpose, Token
from projections.lookups import Connection, keys
from projections.reader import Page, Reader, View
from projections.tables import Row


class TokenRow(Row):
    TABLE = "views.tokens"
    KEY = ("id",)
    KEEPS = ("position",)
    id: str
    hash: str
    holder: str
    minter: str
    purpose: Purpose
    ended: bool
    position: int
    doc: Token


def project(change: Change, token: Token) -> Iterator[Row]:
    grant, position = token.grant, change.entry.position
    yield TokenRow(token.id, grant.hash, grant.holder, grant.minter, grant.purpose, bool(token.ended), position, token)


OPEN_INVITES = keys(
    """SELECT id FROM views.tokens
       WHERE team = %(team)s AND holder = arg ->> 0 AND purpose = 'invite' AND NOT ended ORDER BY position"""
)
TOKENS_FROM = keys(
    """SELECT id FROM views.tokens
       WHERE team = %(team)s AND holder = arg ->> 0 AND NOT ended AND doc -> 'grant' ->> 'parent' = arg ->> 1
       ORDER BY position"""
)
# Every token whose secret a person may have seen.
TOKENS_OF_PERSON = keys(
    """SELECT id FROM views.tokens
       WHERE team = %(team)s AND NOT ended AND (arg ->> 0 IN (holder, minter) OR holder IN (
           SELECT handle FROM views.agents WHERE team = %(team)s AND owner = arg ->> 0))
       ORDER BY position"""
)


async def token_by_hash(conn: Connection, hash: str) -> tuple[str, str] | None:
    """The team and id of a secret's token."""
    cursor = await conn.execute("SELECT team, id FROM views.tokens WHERE hash = %s", (hash,))
    return await cursor.fetchone()


class _Credentials(Struct, array_like=True):
    token: Token
    agent: Agent | None
    people: list[Person]


_decode_credentials = msgspec.json.Decoder(_Credentials).decode


async def read_caller(conn: Connection, team: str, token_id: str, via: Via) -> tuple[Caller, int, datetime]:
    """A token's caller, and the position and time of the team's head."""
    cursor = await conn.execute(
        f"""SELECT json_build_array(t.doc, a.doc, ARRAY(
                       SELECT doc FROM views.people
                       WHERE team = t.team AND handle = ANY(ARRAY[t.holder, t.minter, a.owner])))::text,
                   h.position, h.at
            FROM views.tokens t
            JOIN crewlog.heads h USING (team)
            LEFT JOIN views.agents a
                   ON a.team = t.team AND a.handle = ANY(ARRAY[t.holder, t.holder || '{OWN_AGENT}'])
            WHERE t.team = %s AND t.id = %s""",
        (team, token_id),
    )
    [(docs, position, at)] = await cursor.fetchall()
    found = _decode_credentials(docs)
    people = {person.id: person for person in found.people}
    return caller_of(found.token, via, lambda _: found.agent, people.__getitem__), position, at


class TokenInfo(Struct):
    token_id: str
    holder: str
    purpose: Purpose
    status: Literal["live", "expired", "revoked"]
    scopes: tuple[Scope, ...] | None
    projects: tuple[str, ...]
    team_wide: bool
    mcp_as_person: bool
    created_by: str
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None


class Tokens(View):
    tokens: list[TokenInfo]
    cursor: str | None


class TokenUse(Struct):
    position: int
    doc: Token
    used: datetime | None


async def tokens_of(reader: Reader, holders: list[str], most: int, before: int | None = None) -> list[TokenUse]:
    """Each holder's newest tokens."""
    return await reader.rows(
        TokenUse,
        """SELECT t.position, t.doc, u.at AS used
           FROM unnest(%(holders)s::text[]) AS h (holder), LATERAL (
               SELECT * FROM views.tokens
               WHERE team = %(team)s AND holder = h.holder AND purpose IN ('api', 'browser') AND position < %(before)s
               ORDER BY position DESC LIMIT %(most)s) t
           LEFT JOIN crewlog.last_seen u ON u.team = t.team AND u.key = t.id
           ORDER BY t.position DESC""",
        holders=holders,
        most=most,
        before=reader.position + 1 if before is None else before,
    )


class _LastUse(Struct):
    holder: str
    at: datetime | None


async def last_uses(reader: Reader, holders: list[str]) -> dict[str, datetime | None]:
    """Over all of each holder's tokens, since the one in use may be its oldest."""
    unsaved = {token: at for (team, token), at in reader.just_seen.items() if team == reader.team}
    found = await reader.rows(
        _LastUse,
        """SELECT holder, max(greatest(saved.at, unsaved.at)) AS at FROM views.tokens t
           LEFT JOIN crewlog.last_seen saved ON saved.team = t.team AND saved.key = t.id
           LEFT JOIN unnest(%(ids)s::text[], %(ats)s::timestamptz[]) AS unsaved (id, at) ON unsaved.id = t.id
           WHERE t.team = %(team)s AND holder = ANY(%(holders)s) AND purpose <> 'run' GROUP BY holder""",
        holders=holders,
        ids=list(unsaved),
        ats=list(unsaved.values()),
    )
    return {row.holder: row.at for row in found}


def describe(reader: Reader, row: TokenUse) -> TokenInfo:
    token, grant = row.doc, row.doc.grant
    return TokenInfo(
        token_id=token.id,
        holder=grant.holder,
        purpose=grant.purpose,
        status="revoked" if token.ended else "expired" if token.expired(reader.now) else "live",
        scopes=grant.scopes,
        projects=("*",) if grant.projects is None else grant.projects,
        team_wide=grant.team_wide,
        mcp_as_person=grant.mcp_as_person,
        created_by=grant.minter,
        created_at=token.created_at,
        expires_at=grant.expires_at,
        last_used_at=reader.just_seen.get((reader.team, token.id), row.used),
    )


def oversees(caller: Caller, person: str) -> bool:
    """Whether the caller may see the tokens of this person and of their agents."""
    return caller.person.role in ("admin", "auditor") or caller.person.id == person


async def tokens(reader: Reader, holder: str, page: Page) -> Tokens:
    before = numbers[0] if (numbers := page.numbers()) else None
    found = await tokens_of(reader, [holder], page.fetch, before)
    return Tokens(*page.of([describe(reader, row) for row in found], [row.position for row in found]))
