"""Reading the log."""

from typing import Annotated, Literal

from commands.action import query
from commands.fields import Moment, Name, Paged, Position, ProjectKey, TaskKey, TokenId, about
from domain.access import Access
from projections import audit as view
from projections.audit_search import FILTERS
from projections.reader import Reader

OVERSEER = Access(person_only=True, role="maintainer", team_roles=("admin", "auditor"))


class ReadAudit(Paged):
    project: ProjectKey | None = None
    task: Annotated[TaskKey, about("Its events, and the refusals that concern it.")] | None = None
    actor: Annotated[Name, about("A handle.")] | None = None
    type: Annotated[Name, about("Such as task.approved or call.refused.")] | None = None
    rule: Annotated[Name, about("Only refusals under this rule.")] | None = None
    token_id: TokenId | None = None
    since: Annotated[Moment, about("At or after this time.")] | None = None
    until: Annotated[Moment, about("Before this time.")] | None = None
    after: Annotated[Position, about("After this position.")] = 0
    order: Annotated[Literal["asc", "desc"], about("desc is newest first.")] = "asc"
    full: Annotated[bool, about("Do not cut text at 500 characters, or long lists.")] = False


@query("audit", OVERSEER)
async def audit(reader: Reader, args: ReadAudit) -> view.Audit:
    """Read the log. Auditors see all of it, maintainers their projects, and admins changes of access.

    A page can be empty and still have a cursor. Go on until the cursor is null.
    """
    filters = {name: getattr(args, name) for name in FILTERS}
    span = view.Span(args.since, args.until, args.after, args.order)
    return await view.audit(reader, filters, span, args.page, full=args.full)
