"""A task's report as a file."""

from collections.abc import AsyncIterator
from typing import cast
from urllib.parse import quote

from litestar.response import Stream

from api.changes import COOKIE
from api.web.browser import HEADERS, Web
from commands.gate import Gate
from commands.tasks.report import Document

REPORT = "/tasks/{task:str}/report.md"


async def report(gate: Gate, request: Web) -> Stream:
    """Only the first page can be refused with a message. A later refusal breaks the download off."""
    task = request.path_params["task"]

    async def read(cursor: str | None) -> Document:
        args = {"task": task, "format": "markdown", "full": True, "limit": 200, "cursor": cursor}
        return cast(Document, await gate.call("task_report", args, request.cookies.get(COOKIE, ""), "web", "query"))

    async def pages(page: Document) -> AsyncIterator[str]:
        yield page.markdown
        while page.cursor:
            page = await read(page.cursor)
            yield page.markdown

    first = await read(None)
    name = quote(task.strip().upper())
    headers = {**HEADERS, "content-disposition": f'attachment; filename="{name}.md"'}
    return Stream(pages(first), media_type="text/markdown", headers=headers)
