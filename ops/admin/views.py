"""Rebuilding a team's views, with a progress bar."""

from rich.console import Console
from rich.progress import Progress

from commands.log.database import Database
from commands.log.rebuild import rebuild


async def rebuild_views(url: str, team: str) -> int:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(team, total=None)
        async with await Database(url).connect() as conn:
            return await rebuild(conn, team, lambda done, total: progress.update(bar, completed=done, total=total))
