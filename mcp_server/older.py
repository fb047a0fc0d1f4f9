"""Tool calls from clients of the older protocol, run by the SDK's one-request driver.

For each such request the SDK's own transport builds streams and tasks that cost twice what the call does. It still
serves everything that is not a well-formed tool call, so every protocol error is its own.
"""

from dataclasses import dataclass
from typing import Any, Literal

import msgspec
from mcp.server.connection import Connection
from mcp.server.lowlevel import Server
from mcp.server.runner import modern_error_data, serve_one
from mcp.server.transport_security import TransportSecurityMiddleware
from mcp.shared.message import ServerMessageMetadata
from mcp.shared.transport_context import TransportContext
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Scope

from mcp_server.http import header

_TRANSPORT = TransportContext(kind="streamable-http", can_send_request=False)


class _ToolCall(Struct):
    jsonrpc: Literal["2.0"]
    id: int | str
    method: Literal["tools/call"]
    params: dict[str, Any]


@dataclass(slots=True)
class _OneRequest:
    """As much of a dispatch context as a handler that sends nothing back needs."""

    request_id: int | str
    message_metadata: ServerMessageMetadata
    transport: TransportContext = _TRANSPORT
    can_send_request: bool = False


_decode = msgspec.json.Decoder(_ToolCall).decode


async def answer(server: Server[Any], guard: TransportSecurityMiddleware, scope: Scope, body: bytes) -> Response | None:
    """None if the request is for the SDK's transport."""
    version, accepts = header(scope["headers"], b"mcp-protocol-version"), header(scope["headers"], b"accept") or ""
    if version not in HANDSHAKE_PROTOCOL_VERSIONS or scope["method"] != "POST" or "application/json" not in accepts:
        return None
    try:
        call = _decode(body)
    except (ValueError, msgspec.MsgspecError, RecursionError):
        return None
    request = Request(scope)
    if rejection := await guard.validate_request(request, is_post=True):
        return rejection
    context: Any = _OneRequest(call.id, ServerMessageMetadata(request_context=request))
    connection = Connection.from_envelope(version, None, None)
    outcome: dict[str, Any]
    try:
        result = await serve_one(server, context, call.method, call.params, connection=connection, lifespan_state=None)
        outcome = {"result": result}
    except Exception as error:
        outcome = {"error": modern_error_data(error).model_dump(mode="json", exclude_none=True)}
    return Response(msgspec.json.encode({"jsonrpc": "2.0", "id": call.id, **outcome}), media_type="application/json")
