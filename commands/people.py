"""People: joining a team, roles in it and in its projects, and leaving."""

from datetime import datetime, timedelta
from typing import Annotated, Literal

from msgspec import UNSET, UnsetType

from commands.action import command, query, shown_once
from commands.fields import Command, Handle, Paged, ProjectKey, Secret, Title, about
from commands.log.batch import Tx
from commands.tokens import end, mint
from domain.access import ADMIN, ANYONE, MANAGER, READER, no_project
from domain.agents import Agent, require_unreserved
from domain.people import (
    MemberAdded,
    MemberChanged,
    MemberRemoved,
    MemberSignedIn,
    Person,
    ProjectRole,
    ProjectRoleSet,
    handle_taken,
    keep_another,
    present,
)
from domain.projects import Project
from domain.refusals import invalid
from domain.tokens import Token
from projections import people as view
from projections.reader import Reader, Reply
from projections.tokens import OPEN_INVITES

INVITE_LASTS = timedelta(days=7)


class SetMember(Command):
    handle: Annotated[Handle, about("The person.")]
    role: Annotated[Literal["admin", "member", "auditor", "remove"], about("Their role in the team.")]
    name: Annotated[Title, about("Their full name.")] | None = None
    new: Annotated[bool, about("Refuse if they are already in the team, rather than change their role.")] = False


class Membership(Reply):
    handle: str
    role: str | None
    invite: str | None = None
    invite_expires_at: datetime | None = None
    next: str | UnsetType = UNSET


@command(
    "team_member",
    ADMIN,
    positional=("handle", "role"),
    destructive=True,
    replay=shown_once(Membership, "invite", "Call `team_member` with a new key for another."),
)
def set_member(tx: Tx, args: SetMember) -> Membership:
    """Add a person, change their role or remove them. Someone who has never signed in gets a one-time invite."""
    person = tx.get(Person, args.handle)
    if args.new and person and person.role:
        raise handle_taken(args.handle)
    if person and person.role == "admin" and args.role != "admin":
        tx.settle(Person)
        keep_another(person.id, tx.ask(view.ADMINS), "admin", "the team")
    if person and args.role in ("auditor", "remove"):
        for project in list(person.projects):
            person = _set_project_role(tx, person, project, None)
    if args.role == "remove":
        tx.emit(present(person, args.handle), MemberRemoved())
        return Membership(args.handle, None)
    if person is None:
        require_unreserved(args.handle)
        if tx.get(Agent, args.handle):
            raise handle_taken(args.handle)
        person = tx.create(Person, args.handle, MemberAdded(args.role, tx.optional_text(args.name)))
    else:
        event = MemberChanged if person.role else MemberAdded
        person = tx.emit(person, event(args.role, tx.optional_text(args.name)))
    if person.signed_in:
        return Membership(person.id, person.role)
    if person.version > 1:
        tx.settle(Token)
        end(tx, tx.ask(OPEN_INVITES, person.id), "replaced")
    expires_at = tx.now + INVITE_LASTS
    invite = mint(tx, person.id, tx.caller.handle, purpose="invite", expires_at=expires_at)
    return Membership(person.id, person.role, invite.token, expires_at)


class AcceptInvite(Command):
    invite: Annotated[Secret, about("The invitation that an admin gave you.")]


class Joined(Reply):
    handle: str
    team: str
    token: str | None
    token_id: str
    next: str | UnsetType = UNSET


@command(
    "invite_accept",
    ANYONE,
    positional=("invite",),
    credential="invite",
    accepts=("invite",),
    replay=shown_once(Joined, "token", "Ask an admin for a new invitation."),
)
def accept_invite(tx: Tx, args: AcceptInvite) -> Joined:
    """Trade a one-time invitation for your token. It needs no token."""
    person = tx.caller.person
    end(tx, [tx.caller.token.id], "used")
    tx.emit(person, MemberSignedIn())
    minted = mint(tx, person.id, person.id)
    return Joined(person.id, tx.team, minted.token, minted.token_id)


class SetProjectMember(Command):
    handle: Annotated[Handle, about("The person.")]
    role: Annotated[Literal["maintainer", "member", "viewer", "remove"], about("Their role in the project.")]
    project: ProjectKey | None = None


class ProjectMembership(Reply):
    project: str
    handle: str
    role: ProjectRole | None


@command("project_member", MANAGER, positional=("handle", "role"), destructive=True)
def set_project_member(tx: Tx, args: SetProjectMember) -> ProjectMembership:
    """Give a person a role in a project, or take it away. Viewers read, members work, maintainers also approve."""
    assert args.project
    if tx.get(Project, args.project) is None:
        raise no_project(args.project)
    person = present(tx.get(Person, args.handle), args.handle)
    role = None if args.role == "remove" else args.role
    if person.role == "auditor" and role not in (None, "viewer"):
        raise invalid("role", f"cannot be {role}, because auditors only read", f"Make {person.id} a team member first.")
    _set_project_role(tx, person, args.project, role)
    return ProjectMembership(args.project, person.id, role)


def _set_project_role(tx: Tx, person: Person, project: str, role: ProjectRole | None) -> Person:
    if person.projects.get(project) == "maintainer" and role != "maintainer":
        tx.settle(Person)
        keep_another(person.id, tx.ask(view.REVIEWERS, project).maintainers, "maintainer", project)
    return tx.emit(person, ProjectRoleSet(project, role), project)


@query("people", READER, rare=True)
async def people(reader: Reader, args: Paged) -> view.People:
    """List the team's people, with their roles."""
    return await view.people(reader, args.page)
