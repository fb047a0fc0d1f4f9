"""Projects and their settings."""

from collections.abc import Iterator

from msgspec import Struct

from domain.access import ADMIN, allows
from domain.events import Change
from domain.people import ProjectRole
from domain.projects import Project, ReviewPolicy
from projections.reader import Page, Reader, View
from projections.tables import Row
from projections.text import Said


class ProjectRow(Row):
    TABLE = "views.projects"
    KEY = ("key",)
    key: str
    doc: Project


def project(change: Change, state: Project) -> Iterator[Row]:
    yield ProjectRow(state.id, state)


class ProjectSettings(Struct):
    project: str
    name: Said
    role: ProjectRole | None
    repository: str | None
    review_policy: ReviewPolicy
    lease_seconds: int


class Projects(View):
    projects: list[ProjectSettings]
    cursor: str | None


async def projects(reader: Reader, page: Page) -> Projects:
    caller = reader.caller
    found = await reader.docs(
        Project,
        """SELECT doc FROM views.projects
           WHERE team = %(team)s AND key > %(after)s AND (%(keys)s::text[] IS NULL OR key = ANY(%(keys)s))
           ORDER BY key LIMIT %(fetch)s""",
        # Admins manage every project's settings and roles, though not its content.
        keys=None if allows(caller, ADMIN) else caller.projects(),
        after=page.cursor or "",
        fetch=page.fetch,
    )
    texts = await reader.texts(text for each in found for text in (each.name, each.repository))
    items = [
        ProjectSettings(
            each.id,
            texts.said(each.name),
            caller.role_in(each.id),
            texts.plain(each.repository),
            each.review_policy,
            each.lease_seconds,
        )
        for each in found
    ]
    return Projects(*page.of(items, [each.id for each in found]))
