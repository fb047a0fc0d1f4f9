"""Reading a project's tasks whole."""

from commands.action import query
from commands.fields import Paged, ProjectKey
from commands.tasks.shared import READ
from projections.reader import Reader
from projections.tasks.export import Export, export


class ExportTasks(Paged):
    project: ProjectKey


@query("task_export", READ, rare=True)
async def export_tasks(reader: Reader, args: ExportTasks) -> Export:
    """List a project's tasks with all their text and comments. `crewlog export` calls this."""
    [project] = await reader.projects(args.project)
    return await export(reader, project, args.page)
