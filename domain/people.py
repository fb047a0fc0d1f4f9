"""A person, with their role in the team and in its projects."""

from collections.abc import Collection
from typing import Literal, Self

from msgspec.structs import replace

from domain.events import Entry, Event, State, Unfoldable
from domain.refusals import Refusal
from domain.text import Text

TeamRole = Literal["admin", "member", "auditor"]
ProjectRole = Literal["maintainer", "member", "viewer"]
RANK: dict[ProjectRole | None, int] = {None: 0, "viewer": 1, "member": 2, "maintainer": 3}


class MemberAdded(Event, frozen=True):
    TOPIC = "member.added"
    role: TeamRole
    name: Text | None = None


class MemberChanged(Event, frozen=True):
    TOPIC = "member.changed"
    role: TeamRole
    name: Text | None = None


class MemberSignedIn(Event, frozen=True):
    TOPIC = "member.signed_in"


class MemberRemoved(Event, frozen=True):
    TOPIC = "member.removed"


class ProjectRoleSet(Event, frozen=True):
    TOPIC = "member.project_role_set"
    project: str
    role: ProjectRole | None


class Person(State, frozen=True):
    KIND = "person"
    role: TeamRole | None  # None once removed
    projects: dict[str, ProjectRole]
    name: Text | None = None
    signed_in: bool = False
    joined: int = 0  # the position at which the handle became theirs

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        if isinstance(entry.event, MemberAdded):
            return cls(id=entry.id, role=entry.event.role, projects={}, name=entry.event.name, joined=entry.position)
        raise Unfoldable(entry)

    def evolve(self, entry: Entry) -> Self:
        match event := entry.event:
            case MemberAdded() | MemberChanged():
                joined = self.joined if self.role else entry.position
                return replace(self, role=event.role, name=event.name or self.name, joined=joined)
            case MemberSignedIn():
                return replace(self, signed_in=True)
            case MemberRemoved():
                return replace(self, role=None, signed_in=False)
            case ProjectRoleSet():
                roles = {**self.projects, event.project: event.role}
                return replace(self, projects={key: role for key, role in roles.items() if role})
        raise Unfoldable(entry)

    def role_in(self, project: str) -> ProjectRole | None:
        return "viewer" if self.role == "auditor" else self.projects.get(project)

    def works_in(self, project: str) -> bool:
        return RANK[self.role_in(project)] >= RANK["member"]


def present(person: Person | None, handle: str) -> Person:
    if person is None or person.role is None:
        raise Refusal(
            "member.not_found",
            f"No person called {handle} is in the team.",
            "List the team with `people`; an admin adds someone with `team_member`.",
        )
    return person


def keep_another(handle: str, holders: Collection[str], role: str, place: str) -> None:
    """Refuse to take a role from the last person who has it."""
    if all(holder == handle for holder in holders):
        raise Refusal("member.last", f"{handle} is the last {role} of {place}.", f"Make someone else its {role} first.")


def handle_taken(handle: str) -> Refusal:
    return Refusal(
        "member.exists",
        f"The handle {handle} is taken; people and agents share one set of handles.",
        "Choose another handle.",
    )
