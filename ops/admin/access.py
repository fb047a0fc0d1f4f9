"""Letting people in from the database's side: a new team, or a fresh link or token for an admin."""

from collections.abc import Sequence

from commands.arguments import Parser
from commands.fields import Handle, Input, Title
from commands.log.batch import Tx
from commands.schemas import input_schema
from commands.signin import LINK_LASTS, issue, signin_url
from commands.teams import TeamExists, found, team_id
from commands.tokens import mint
from domain.agents import require_unreserved
from domain.people import MemberSignedIn, Person
from domain.refusals import listed
from ops.server.direct import operate
from ops.server.problem import Problem
from projections.people import ADMINS

_CHOICES_SHOWN = 50


class Founding(Input):
    team: Title
    handle: Handle


def founding(team: str, handle: str) -> Founding:
    """Checked by the rules that the gate applies."""
    args = Parser(Founding, input_schema(Founding))({"team": team, "handle": handle})
    require_unreserved(args.handle)
    return args


def new_team(url: str, args: Founding, *, unique: bool = False) -> dict[str, str | None]:
    team = team_id(args.team, unique=unique)
    try:
        return {"team": team, "token": operate(url, team, lambda tx: found(tx, args.team, args.handle)).token}
    except TeamExists:
        return new_team(url, args, unique=True)


def sign_in(tx: Tx, handle: str | None, address: str | None) -> dict[str, str | None]:
    """A link to `address`, or with none, a token."""
    admin = choose("admin", "--handle", handle, tx.ask(ADMINS))
    if address:
        link = signin_url(address, issue(tx, admin, "signin", LINK_LASTS).secret)
        return {"team": tx.team, "handle": admin, "link": link}
    tx.emit(tx.known(Person, admin), MemberSignedIn())
    return {"team": tx.team, "handle": admin, "token": mint(tx, admin, admin).token}


def choose(what: str, option: str, given: str | None, choices: Sequence[str]) -> str:
    if given is None and len(choices) == 1:
        return choices[0]
    if given is not None and (wanted := given.strip().lower()) in choices:
        return wanted
    trouble = f"There is more than one {what}" if given is None else f"There is no such {what}"
    raise Problem(f"{trouble}. Give {option} with one of: {listed(choices, _CHOICES_SHOWN)}")
