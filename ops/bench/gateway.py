"""What passing a tool call through Crewlog adds to calling the same MCP server directly."""

import asyncio
import contextlib
import json
import socket
import time
from collections.abc import Callable
from http.client import HTTPConnection
from statistics import median, quantiles
from typing import Any

import uvicorn
from mcp.server.lowlevel import Server as McpServer
from mcp_types import CallToolResult, ListToolsResult, TextContent, Tool, ToolAnnotations
from rich.table import Table

from commands.log.schema import migrate
from ops.bench.lab import Lab, Server
from ops.bench.load import Failed

_PROTOCOL = "2026-07-28"
_WARM_UP = 20


def measure(lab: Lab, quick: bool, say: Callable[[str], None]) -> dict[str, Any]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, url = f"127.0.0.1:{listener.getsockname()[1]}", lab.database()
        migrate(url)
        crewlog = lab.start("serve", "--database-url", url, "--rate-limit", "0", "--allow-outside", address)
        admin = lab.team(url, crewlog, 0).admin
        say("calling directly and through the gateway, by turns")
        waits = asyncio.run(_beside_a_server(listener, lambda: _calls(crewlog, admin, address, 200 if quick else 2000)))
    figures = {
        route: {"p50_ms": round(median(each) * 1000, 2), "p99_ms": round(quantiles(each, n=100)[-1] * 1000, 2)}
        for route, each in waits.items()
    }
    return {"gateway": {**figures, "added_ms": round(figures["through"]["p50_ms"] - figures["direct"]["p50_ms"], 2)}}


async def _beside_a_server(
    listener: socket.socket, work: Callable[[], dict[str, list[float]]]
) -> dict[str, list[float]]:
    async def list_tools(context: Any, params: Any) -> ListToolsResult:
        hints = ToolAnnotations(read_only_hint=True)
        return ListToolsResult(tools=[Tool(name="echo", input_schema={"type": "object"}, annotations=hints)])

    async def call_tool(context: Any, params: Any) -> CallToolResult:
        return CallToolResult(content=[TextContent(text=params.arguments["text"])])

    tools: McpServer[Any] = McpServer("echo", on_list_tools=list_tools, on_call_tool=call_tool)
    server = uvicorn.Server(uvicorn.Config(tools.streamable_http_app(), log_config=None, ws="none"))
    serving = asyncio.create_task(server.serve([listener]))
    try:
        return await asyncio.to_thread(work)
    finally:
        server.should_exit = True
        await serving


def _calls(crewlog: Server, admin: str, address: str, count: int) -> dict[str, list[float]]:
    crewlog.call(admin, "agent_create", handle="envoy", capabilities=["outside:read"])
    token = crewlog.call(admin, "token_create", agent="envoy", projects=["*"])["token"]
    crewlog.call(admin, "connector_add", connector="bench", url=f"http://{address}/mcp")
    routes = {"direct": (address, "echo"), "through": (f"127.0.0.1:{crewlog.port}", "bench__echo")}
    waits: dict[str, list[float]] = {route: [] for route in routes}
    with contextlib.ExitStack() as stack:
        conns = {
            route: stack.enter_context(contextlib.closing(HTTPConnection(at))) for route, (at, _) in routes.items()
        }
        for _ in range(_WARM_UP + count):
            for route, (_, tool) in routes.items():
                waits[route].append(_timed(conns[route], tool, token))
    return {route: each[_WARM_UP:] for route, each in waits.items()}


def _timed(conn: HTTPConnection, tool: str, token: str) -> float:
    meta = {"io.modelcontextprotocol/protocolVersion": _PROTOCOL, "io.modelcontextprotocol/clientCapabilities": {}}
    params = {"name": tool, "arguments": {"text": "hello"}, "_meta": meta}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": _PROTOCOL,
        "Mcp-Method": "tools/call",
        "Mcp-Name": tool,
    }
    started = time.perf_counter()
    conn.request("POST", "/mcp", body, headers)
    reply = conn.getresponse().read()
    if b"hello" not in reply:
        raise Failed(reply.decode())
    return time.perf_counter() - started


def table(result: dict[str, Any]) -> Table:
    figures = result["gateway"]
    caption = f"The gateway adds {figures['added_ms']} ms, with two durable commits."
    shown = Table("Route", "p50 ms", "p99 ms", title="A read-only MCP tool, one client", caption=caption)
    for route in ("direct", "through"):
        shown.add_row(route, str(figures[route]["p50_ms"]), str(figures[route]["p99_ms"]))
    return shown
