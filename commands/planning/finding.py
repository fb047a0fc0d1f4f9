"""The roadmap, and search."""

from typing import Annotated, Literal

from commands.action import query
from commands.fields import Line, Paged, ProjectKey, about
from commands.tasks.shared import READ
from projections.planning.roadmap import Roadmap, roadmap
from projections.reader import Reader
from projections.search.query import Hits, search


class ReadRoadmap(Paged):
    project: ProjectKey | None = None


@query("roadmap", READ, positional=("project",), rare=True)
async def read_roadmap(reader: Reader, args: ReadRoadmap) -> Roadmap:
    """List milestones by due date, then labels, with the progress of each. `board` lists their tasks."""
    return await roadmap(reader, args.project, args.page)


class Search(Paged):
    query: Annotated[Line, about("All words must match.")]
    project: ProjectKey | None = None
    kind: Literal["task", "comment", "lesson"] | None = None


@query("search", READ, positional=("query",))
async def find(reader: Reader, args: Search) -> Hits:
    """Find tasks, comments and lessons by words, key or identifier, best match first."""
    return await search(reader, args.query, args.project, args.kind, args.page)
