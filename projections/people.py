"""People and their roles."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from domain.access import PERSON, allows
from domain.events import Change
from domain.people import Person, ProjectRole, ProjectRoleSet, TeamRole
from projections.lookups import Lookup, keys
from projections.reader import Page, Reader, View
from projections.tables import Row
from projections.text import Said


class PersonRow(Row):
    TABLE = "views.people"
    KEY = ("handle",)
    handle: str
    role: TeamRole | None
    doc: Person


class RoleRow(Row):
    TABLE = "views.roles"
    KEY = ("project", "handle")
    project: str
    handle: str
    role: ProjectRole | None


def project(change: Change, person: Person) -> Iterator[Row]:
    yield PersonRow(person.id, person.role, person)
    if isinstance(event := change.entry.event, ProjectRoleSet):
        yield RoleRow(event.project, person.id, event.role)


class Reviewers(Struct, frozen=True, array_like=True):
    maintainers: list[str]
    sole_person: bool


SOLE_PERSON = "NOT EXISTS (SELECT FROM views.people WHERE team = %(team)s AND role <> 'auditor' OFFSET 1)"
REVIEWERS: Lookup[Reviewers] = Lookup(
    Reviewers,
    f"""json_build_array(
           ARRAY(SELECT handle FROM views.roles
                 WHERE team = %(team)s AND project = arg ->> 0 AND role = 'maintainer' ORDER BY handle),
           {SOLE_PERSON})""",
    kept_until=Person,
)
EVERYONE = keys("SELECT handle FROM views.people WHERE team = %(team)s ORDER BY handle")
ADMINS = keys("SELECT handle FROM views.people WHERE team = %(team)s AND role = 'admin' ORDER BY handle")
ONLY_PERSON: Lookup[bool] = Lookup(
    bool, "NOT EXISTS (SELECT FROM views.people WHERE team = %(team)s AND role IS NOT NULL OFFSET 1)"
)


def reviewers_among(people: Sequence[Person], project: str) -> Reviewers:
    """As REVIEWERS, from people as they once were."""
    maintainers = [person.id for person in people if person.projects.get(project) == "maintainer"]
    return Reviewers(maintainers, sum(person.role not in (None, "auditor") for person in people) <= 1)


class Teammate(Struct):
    handle: str
    name: Said | None
    role: TeamRole | None
    signed_in: bool
    projects: dict[str, ProjectRole]


class People(View):
    people: list[Teammate]
    cursor: str | None


async def people(reader: Reader, page: Page) -> People:
    found = await reader.docs(
        Person,
        """SELECT doc FROM views.people WHERE team = %(team)s AND role IS NOT NULL AND handle > %(after)s
           ORDER BY handle LIMIT %(fetch)s""",
        after=page.cursor or "",
        fetch=page.fetch,
    )
    texts = await reader.texts(person.name for person in found)
    caller = reader.caller
    sees_all = caller.is_admin and allows(caller, PERSON)
    items = [
        Teammate(
            person.id,
            texts.said(person.name),
            person.role,
            person.signed_in,
            {key: role for key, role in person.projects.items() if sees_all or caller.role_in(key)},
        )
        for person in found
    ]
    return People(*page.of(items, [person.id for person in found]))
