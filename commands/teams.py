"""Starting a team, and finding out who you are in one."""

import re
import secrets
import unicodedata
from typing import Annotated

from msgspec import UNSET, UnsetType

from commands.action import command, query, shown_once
from commands.fields import Command, Input, Title, about
from commands.log.batch import Tx
from commands.tokens import Minted, mint, new_secret
from domain.access import ANYONE, TEAMMATE
from domain.agents import require_unreserved
from domain.people import MemberAdded, MemberSignedIn, Person
from domain.teams import Team, TeamCreated, TeamFounded
from projections.reader import Reader, Reply
from projections.teams import Identity, identity


class TeamExists(Exception):
    pass


def team_id(name: str, *, unique: bool) -> str:
    """Readable, because auditors type it in SQL."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall("[a-z0-9]+", letters))[:30].rstrip("-") or "team"
    return f"{slug}-{secrets.token_hex(4)}" if unique else slug


def start_team(tx: Tx, name: str, admin: str) -> Person:
    """A new log's first events: the team and its admin."""
    if tx.position:
        raise TeamExists(tx.team)
    require_unreserved(admin)
    tx.create(Team, tx.team, TeamCreated(tx.text(name)))
    return tx.emit(tx.create(Person, admin, MemberAdded("admin")), MemberSignedIn())


def found(tx: Tx, name: str, admin: str, secret: str | None = None) -> Minted:
    """Start a team, and mint its admin's token."""
    start_team(tx, name, admin)
    return mint(tx, admin, admin, secret)


class CreateTeam(Command):
    name: Annotated[Title, about("What people call the team.")]


class NewTeam(Reply):
    team: str
    token: str | None
    next: str | UnsetType = UNSET


@command(
    "team_create",
    TEAMMATE,
    positional=("name",),
    replay=shown_once(NewTeam, "token", "The operator gets another with `crewlog admin signin --token --team`."),
)
def create(tx: Tx, args: CreateTeam) -> NewTeam:
    """Start another team, with a log of its own, and get your admin token in it."""
    team, secret, admin = team_id(args.name, unique=True), new_secret(), tx.caller.handle
    tx.emit(tx.known(Team, tx.team), TeamFounded(team))
    tx.elsewhere.append((team, lambda there: found(there, args.name, admin, secret)))
    return NewTeam(team, secret)


class Nothing(Input):
    pass


@query("whoami", ANYONE)
async def whoami(reader: Reader, args: Nothing) -> Identity:
    """Show who this token acts as, with its team, projects and scopes."""
    return await identity(reader)
