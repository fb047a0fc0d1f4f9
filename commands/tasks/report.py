"""A task's chain of custody."""

from typing import Annotated, Literal

from commands.action import query
from commands.fields import Paged, TaskKey, about
from commands.tasks.shared import READ
from projections.reader import Reader, View
from projections.tasks.markdown import markdown
from projections.tasks.report import Report, report


class ReadReport(Paged):
    task: TaskKey
    format: Literal["json", "markdown"] = "json"
    full: Annotated[bool, about("Do not cut text at 500 characters.")] = False


class Document(View):
    markdown: str
    cursor: str | None


@query("task_report", READ, positional=("task",), rare=True)
async def read_report(reader: Reader, args: ReadReport) -> Report | Document:
    """Give a task's chain of custody, oldest first: criteria, attempts, hand-offs, evidence, refusals and approval."""
    found = await report(reader, args.task, args.page, full=args.full)
    return Document(markdown(found), found.cursor) if args.format == "markdown" else found
