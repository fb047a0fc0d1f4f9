"""Creating projects and changing their settings."""

from typing import Annotated

from msgspec import Meta

from commands.action import command, query
from commands.fields import Command, Https, Paged, ProjectKey, Title, about
from commands.log.batch import Tx
from domain.access import ADMIN, MANAGER, READER, no_project
from domain.people import Person, ProjectRoleSet
from domain.projects import Project, ProjectCreated, ProjectUpdated, ReviewPolicy
from domain.refusals import Refusal
from projections import projects as view
from projections.reader import Reader, Reply

ProjectName = Annotated[Title, about("What people call the project.")]
Repository = Annotated[Https, about("Its HTTPS address. Submissions must then link to their work.")]
Policy = Annotated[ReviewPolicy, about("owner_reviews lets people approve their own agents' work.")]
LeaseSeconds = Annotated[int, Meta(ge=1, le=86_400), about("How long a silent holder keeps a task, up to 86400.")]


class CreateProject(Command):
    key: Annotated[ProjectKey, about("Starts its task keys, as WEB does in WEB-12.")]
    name: ProjectName
    repository: Repository | None = None
    review_policy: Policy = "independent"
    lease_seconds: LeaseSeconds = 1800


class SavedProject(Reply):
    project: str


def start_project(tx: Tx, args: CreateProject, maintainer: Person) -> None:
    if tx.get(Project, args.key):
        raise Refusal("project.exists", f"There is already a project {args.key}.", "Choose another key.")
    name, repository = tx.text(args.name), tx.optional_text(args.repository)
    tx.create(Project, args.key, ProjectCreated(name, args.review_policy, args.lease_seconds, repository), args.key)
    tx.emit(maintainer, ProjectRoleSet(args.key, "maintainer"), args.key)


@command("project_create", ADMIN, positional=("key", "name"))
def create(tx: Tx, args: CreateProject) -> SavedProject:
    """Create a project. You become its first maintainer."""
    start_project(tx, args, tx.caller.person)
    return SavedProject(args.key)


class UpdateProject(Command):
    project: ProjectKey | None = None
    name: ProjectName | None = None
    repository: Repository | None = None
    review_policy: Policy | None = None
    lease_seconds: LeaseSeconds | None = None


@command("project_update", MANAGER, positional=("project",))
def update(tx: Tx, args: UpdateProject) -> SavedProject:
    """Change a project's settings. After a change of review policy, work in review must be submitted again."""
    assert args.project
    project = tx.get(Project, args.project)
    if project is None:
        raise no_project(args.project)
    if args.review_policy == "owner_reviews" != project.review_policy and not tx.caller.is_admin:
        raise Refusal("access.role", "Only an admin sets `review_policy` to owner_reviews.", "Ask an admin.")
    name, repository = tx.optional_text(args.name), tx.optional_text(args.repository)
    tx.emit(project, ProjectUpdated(name, args.review_policy, args.lease_seconds, repository), project.id)
    return SavedProject(project.id)


@query("projects", READER, rare=True)
async def projects(reader: Reader, args: Paged) -> view.Projects:
    """List your projects, with their settings."""
    return await view.projects(reader, args.page)
