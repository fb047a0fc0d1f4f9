"""The change feed as server-sent events."""

import asyncio
import contextlib
import re
from collections.abc import AsyncGenerator
from typing import Any

from litestar import Request, asgi
from litestar.handlers import ASGIRouteHandler
from litestar.types import Receive, Scope, Send

from api.replies import encode
from commands.gate import Gate
from domain.events import Via
from domain.refusals import Refusal, invalid
from mcp_server.http import bearer, hung_up, problem
from projections.changes import Notice

COOKIE = "crewlog_session"
SLOWEST_SEND = 10.0  # seconds that a reader may leave its connection full before it is dropped

_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),  # or nginx holds the events back
]


def route(gate: Gate) -> ASGIRouteHandler:
    @asgi("/api/changes", copy_scope=False)
    async def changes(scope: Scope, receive: Receive, send: Send) -> None:
        request: Request[Any, Any, Any] = Request(scope)
        token, cookie = bearer(scope["headers"]), request.cookies.get(COOKIE)
        via: Via = "web" if cookie and not token else "rest"
        try:
            feed = gate.changes(token or cookie, via, _start(request))
            await anext(feed)
        except Refusal as refusal:
            await problem(refusal)(scope, receive, send)  # type: ignore[arg-type]
            return
        async with contextlib.aclosing(feed):
            tasks = [asyncio.create_task(_stream(feed, send)), asyncio.create_task(hung_up(receive))]
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)

    return changes


def _start(request: Request[Any, Any, Any]) -> int | None:
    # A browser reconnects to the address that it began with, so the header must win.
    given = request.headers.get("last-event-id") or request.query_params.get("after")
    if given and not re.fullmatch("[0-9]{1,18}", given):
        raise invalid("after", "(or the Last-Event-ID header) must be a log position")
    return int(given) if given else None


async def _stream(feed: AsyncGenerator[list[Notice], None], send: Send) -> None:
    async def write(body: bytes, more: bool = True) -> None:
        async with asyncio.timeout(SLOWEST_SEND):
            await send({"type": "http.response.body", "body": body, "more_body": more})

    await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
    # Leaving without a last write makes the server close the connection, which is how a slow reader is dropped.
    with contextlib.suppress(TimeoutError):
        await write(b"retry: 1000\n\n")
        try:
            async for notices in feed:
                await write(b"".join(map(_frame, notices)) or b": still here\n\n")
        except Refusal as refusal:
            await write(b"event: refused\ndata: %b\n\n" % encode(refusal.body))
        await write(b"", more=False)


def _frame(notice: Notice) -> bytes:
    data = encode({"position": notice.position, "type": notice.type, "subject": notice.subject})
    return b"id: %d\ndata: %b\n\n" % (notice.position, data)
