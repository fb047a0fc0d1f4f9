"""Measures of how work flows, for charts and dashboards."""

from datetime import timedelta
from typing import Annotated

from commands.action import query
from commands.fields import Input, Moment, ProjectKey, about
from commands.tasks.shared import READ
from domain.refusals import invalid
from projections import flow as view
from projections.reader import Reader

USUAL_DAYS = 30
MOST_DAYS = 1100


class ReadFlow(Input):
    project: ProjectKey | None = None
    since: Annotated[Moment, about("From the UTC day that holds this time. By default, 30 days.")] | None = None
    until: Annotated[Moment, about("Up to this time, rounded up to a whole UTC day. By default, now.")] | None = None


@query("flow", READ, positional=("project",), rare=True)
async def flow(reader: Reader, args: ReadFlow) -> view.Flow:
    """Measure the flow of work: tasks finished a day, time in each state, review wait, first-pass rate, refusals."""
    if args.until and args.until.year < 2000:
        raise invalid("until", "is before any log began")
    last = (args.until - timedelta(microseconds=1) if args.until else reader.now).date()
    first = args.since.date() if args.since else last - timedelta(days=USUAL_DAYS - 1)
    if first > last:
        raise invalid("since", "is not before `until`")
    if (last - first).days >= MOST_DAYS:
        raise invalid("since", f"is more than {MOST_DAYS:,} days before `until`", "Ask for a shorter span.")
    return await view.flow(reader, args.project, first, last)
