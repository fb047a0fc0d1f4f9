"""Reading tasks."""

from typing import Annotated

from commands.action import query
from commands.fields import Handle, Input, Paged, ProjectKey, TaskKey, about
from commands.planning.tags import TagName
from commands.tasks import past
from commands.tasks.shared import READ
from domain.refusals import invalid
from domain.tasks.state import Stage, project_of
from projections.reader import Reader
from projections.tasks import board as view
from projections.tasks.graph import Graph, graph
from projections.tasks.history import History, history
from projections.tasks.packet import Packet, read_packet


class ReadBoard(Paged):
    project: ProjectKey | None = None
    state: Stage | None = None
    claimable: bool | None = None
    holder: Annotated[Handle, about("A handle.")] | None = None
    label: TagName | None = None
    milestone: TagName | None = None
    archived: bool = False
    as_of: past.AsOf | None = None


@query("board", READ, positional=("project",))
async def board(reader: Reader, args: ReadBoard) -> view.Board:
    """List tasks, open and most urgent first, with counts by state. Covers all your projects by default."""
    shelf = view.Shelf(args.milestone, args.label, args.archived)
    if args.as_of:
        if shelf != view.Shelf():
            raise invalid("as_of", "cannot be used with `label`, `milestone` or `archived`", "Leave one of them out.")
        return await past.board(reader, args.as_of, args.project, args.state, args.claimable, args.holder, args.page)
    return await view.board(reader, args.project, args.state, args.claimable, args.holder, args.page, shelf)


class GetTask(Input):
    task: TaskKey
    full: Annotated[bool, about("Do not cut text at 8000 characters.")] = False
    as_of: past.AsOf | None = None


@query("task_get", READ, positional=("task",))
async def get(reader: Reader, args: GetTask) -> Packet:
    """Read a task's packet: version, criteria, holder, checkpoint, next step, evidence and who can approve."""
    if args.as_of:
        return await past.packet(reader, args.task, args.as_of, full=args.full)
    return await read_packet(reader, project_of(args.task), args.task, full=args.full)


class ReadHistory(Paged):
    task: TaskKey


@query("task_history", READ, positional=("task",), rare=True)
async def read_history(reader: Reader, args: ReadHistory) -> History:
    """List what has happened to a task, newest first, with earlier checkpoints and review notes."""
    return await history(reader, args.task, args.page)


class ReadGraph(Input):
    task: TaskKey


@query("task_graph", READ, positional=("task",), rare=True)
async def read_graph(reader: Reader, args: ReadGraph) -> Graph:
    """Show a task's dependencies (level below 0) and the open tasks that wait on it (above 0), two steps out."""
    return await graph(reader, args.task)
