"""The MCP endpoint: stateless HTTP, both protocol generations, every call through the gate."""

import re
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import msgspec
from mcp import MCPError
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from mcp_types import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    CallToolRequestParams,
    CallToolResult,
    ListToolsResult,
    TextContent,
)
from starlette.types import Message, Receive, Scope, Send

from commands.gate import Gate
from domain.refusals import Refusal, invalid
from mcp_server import older
from mcp_server.http import bearer, hung_up, problem, read_body
from mcp_server.tools import ACTION_CALL, INSTRUCTIONS, tools_for

_encode = msgspec.json.Encoder().encode
# JSON escapes: a backslash or a surrogate pair, which are kept, or else a lone surrogate.
_ESCAPES = re.compile(rb"\\(?:(\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|u[dD][89a-fA-F]\w\w)")
_SURROGATE = re.compile(rb"\\u[dD]")


@dataclass(slots=True)
class _Exchange:
    """One HTTP request, as its handler and its response both see it."""

    secret: str | None
    receive: Receive
    judged: bool = False  # the gate has seen the token
    refusal: Refusal | None = None  # to be sent as an HTTP status, in place of the SDK's response


class McpEndpoint:
    def __init__(self, gate: Gate, hosts: list[str] | None, origins: list[str]) -> None:
        """`hosts` of None accepts any Host header."""
        self._gate = gate
        server: Server[Any] = Server(
            "crewlog",
            version=version("crewlog"),
            instructions=INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            get_tool_input_schema=lambda name: None,  # or the SDK lists the tools on every call
        )
        server.middleware.clear()  # its tracing is much of a call's cost
        security = TransportSecuritySettings(
            validate_host=hosts is not None, allowed_hosts=hosts or [], allowed_origins=origins
        )
        self._server, self._guard = server, TransportSecurityMiddleware(security)
        self._manager = StreamableHTTPSessionManager(
            server, stateless=True, json_response=True, security_settings=security
        )

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._manager.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = scope["crewlog"] = _Exchange(bearer(scope["headers"]), receive)
        body = await read_body(receive)
        try:
            await self._gate.recognise(exchange.secret)
            if isinstance(body, Refusal):
                await self._gate.call("", body, exchange.secret, "mcp")  # which records it
                raise body
        except Refusal as refusal:
            await problem(refusal)(scope, receive, send)
            return
        body = _parseable(body)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def reread() -> Message:
            return unread.pop() if unread else await receive()

        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                await self._judge(exchange)
                if exchange.refusal:
                    await problem(exchange.refusal)(scope, receive, send)
            if not exchange.refusal:
                await send(message)

        respond = await older.answer(self._server, self._guard, scope, body) or self._manager.handle_request
        await respond(scope, reread, guarded)

    async def _judge(self, exchange: _Exchange) -> None:
        """Requests that the SDK answers by itself need a live token too."""
        if not exchange.judged:
            try:
                await self._gate.caller(exchange.secret, "mcp")
            except Refusal as refusal:
                exchange.refusal = refusal

    async def _list_tools(self, context: Any, params: Any) -> ListToolsResult:
        exchange = _judging(context)
        try:
            return ListToolsResult(tools=tools_for(*await self._gate.tools(exchange.secret)))
        except Refusal as refusal:
            exchange.refusal = refusal
            raise MCPError(code=INTERNAL_ERROR, message=refusal.reason) from None

    async def _call_tool(self, context: Any, params: CallToolRequestParams) -> CallToolResult:
        exchange = _judging(context)
        direct, arguments = params.name != ACTION_CALL.name, params.arguments or {}
        name, raw = (params.name, arguments) if direct else _unwrap(arguments)
        try:
            reply = await self._gate.call(name, raw, exchange.secret, "mcp", gone=lambda: hung_up(exchange.receive))
        except Refusal as refusal:
            if refusal.status == 401:
                exchange.refusal = refusal
            elif refusal.rule == "action.unknown" and direct:
                raise MCPError(code=INVALID_PARAMS, message=f"{refusal.reason} {refusal.next}") from None
            # No structured content: the TypeScript SDK would check it against the tool's output schema.
            return CallToolResult(content=[TextContent(text=_encode(refusal.body).decode())], is_error=True)
        text = _encode(reply)
        # Some clients show the model only one of these, and some only the other.
        return CallToolResult(content=[TextContent(text=text.decode())], structured_content=msgspec.json.decode(text))


def _parseable(body: bytes) -> bytes:
    """The SDK calls a lone surrogate a parse error. As NUL it reaches the gate, which refuses it by field."""
    if not _SURROGATE.search(body):
        return body
    return _ESCAPES.sub(lambda escape: escape[0] if escape[1] else rb"\u0000", body)


def _judging(context: Any) -> _Exchange:
    exchange: _Exchange = context.request.scope["crewlog"]
    exchange.judged = True
    return exchange


def _unwrap(raw: dict[str, Any]) -> tuple[str, Any]:
    """An action's arguments belong under `arguments`, but models also put them beside it."""
    beside = dict(raw)
    name, inner = beside.pop("action", None), beside.pop("arguments", None)
    if not isinstance(name, str):
        return "", invalid("action", "is required", "Name an action that `action_find` showed you.")
    if inner and beside:
        return name, inner | beside if isinstance(inner, dict) else invalid("arguments", "must hold every argument")
    return name, inner or beside
