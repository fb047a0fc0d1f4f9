"""A load generator that costs a small part of what it measures: raw sockets and preformatted requests."""

import asyncio
import itertools
import re
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field

# (action, JSON arguments, token) to a whole HTTP request.
Interface = Callable[[bytes, bytes, bytes], bytes]
# Yields requests, and is sent each one's response.
Script = Generator[bytes, bytes, None]

_POST = (
    b"POST %b HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer %b\r\nContent-Type: application/json\r\n"
    b"Accept: application/json, text/event-stream\r\n%bContent-Length: %d\r\n\r\n%b"
)
_CALL = b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%b","arguments":%b%b}}'
_META = (
    b',"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}'
)
_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)
_TASK = re.compile(rb'"task":"([^"]+)"')
_ATTEMPT = re.compile(rb'"attempt":"([^"]+)"')
_serial = itertools.count()


def rest(action: bytes, arguments: bytes, token: bytes) -> bytes:
    return _POST % (b"/api/commands/" + action, token, b"", len(arguments), arguments)


def mcp(action: bytes, arguments: bytes, token: bytes) -> bytes:
    headers = b"MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: %b\r\n" % action
    body = _CALL % (action, arguments, _META)
    return _POST % (b"/mcp", token, headers, len(body), body)


def mcp_legacy(action: bytes, arguments: bytes, token: bytes) -> bytes:
    body = _CALL % (action, arguments, b"")
    return _POST % (b"/mcp", token, b"MCP-Protocol-Version: 2025-11-25\r\n", len(body), body)


INTERFACES: dict[str, Interface] = {"rest": rest, "mcp": mcp, "mcp_legacy": mcp_legacy}


class Failed(Exception):
    """A call did not succeed, so the run's figures would mean nothing."""


def life_cycles(send: Interface, agent: bytes, approver: bytes) -> Script:
    """Create, claim, checkpoint, submit and approve, for ever. Every write has an idempotency key."""
    while True:
        n = next(_serial)
        reply = yield send(
            b"task_create",
            b'{"project":"BENCH","title":"Fix the export of report %d","criteria":["The export opens"],'
            b'"idempotency_key":"%d.1"}' % (n, n),
            agent,
        )
        on = b'{"task":"%b","idempotency_key":"%d.' % (_found(_TASK, reply), n)
        attempt = _found(_ATTEMPT, (yield send(b"task_claim", on + b'2","version":1}', agent)))
        yield send(
            b"task_checkpoint",
            on + b'3","version":2,"attempt":"%b","checkpoint":"The header row is fixed.",'
            b'"next_step":"Run the tests."}' % attempt,
            agent,
        )
        yield send(
            b"task_submit",
            on + b'4","version":3,"attempt":"%b","revision":"9fceb02","evidence":'
            b'[{"criterion":0,"check":"pytest","status":"pass","revision":"9fceb02"}]}' % attempt,
            agent,
        )
        yield send(b"task_approve", on + b'5","version":4,"revision":"9fceb02"}', approver)


def _found(pattern: re.Pattern[bytes], reply: bytes) -> bytes:
    if match := pattern.search(reply):
        return match[1]
    raise Failed(reply.decode())


@dataclass
class Run:
    until: float
    waits: list[float] = field(default_factory=list)  # seconds, a call each
    seconds: float = 0.0


class _Client(asyncio.Protocol):
    def __init__(self, script: Script, run: Run) -> None:
        self.script, self.run, self.buffer = script, run, b""
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def start(self, transport: asyncio.Transport) -> None:
        self.transport = transport
        self._send(next(self.script))

    def _send(self, request: bytes) -> None:
        self.sent = time.perf_counter()
        self.transport.write(request)

    def data_received(self, data: bytes) -> None:
        self.buffer += data
        body, length = self.buffer.find(b"\r\n\r\n") + 4, _LENGTH.search(self.buffer)
        if body < 4 or (length and len(self.buffer) < body + int(length[1])):
            return
        reply, self.buffer, now = self.buffer, b"", time.perf_counter()
        if reply[9:12] != b"200" or b'"isError":true' in reply or reply.startswith(b'"error"', body + 24):
            raise Failed(reply.decode())
        self.run.waits.append(now - self.sent)
        if now < self.run.until:
            self._send(self.script.send(reply))
        else:
            self.done.set_result(None)

    def connection_lost(self, error: Exception | None) -> None:
        if not self.done.done():
            self.done.set_exception(error or Failed("The server closed a connection."))


async def drive(port: int, scripts: list[Script], seconds: float) -> Run:
    """A connection for each script, each sending its next request as soon as the last is answered."""
    loop, run = asyncio.get_running_loop(), Run(0)
    clients = [_Client(script, run) for script in scripts]
    links = [await loop.create_connection(iter([client]).__next__, "127.0.0.1", port) for client in clients]
    began = time.perf_counter()
    run.until = began + seconds
    try:
        for transport, client in links:
            client.start(transport)
        await asyncio.gather(*(client.done for client in clients))
        run.seconds = time.perf_counter() - began
    finally:
        for transport, _ in links:
            transport.close()
    return run
