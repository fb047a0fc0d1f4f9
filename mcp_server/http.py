"""The parts of HTTP that the MCP endpoint and the REST routes share."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

import msgspec
from starlette.responses import Response

from commands.arguments import too_large
from commands.fields import LARGEST_REQUEST
from domain.refusals import Refusal, invalid

PROBLEM = "application/problem+json"
# A connection that closes with bytes unread is reset, and its client never sees the reply.
_MOST_DISCARDED = 32 * LARGEST_REQUEST

Headers = Iterable[tuple[bytes, bytes]]


def header(headers: Headers, name: bytes) -> str | None:
    return next((value.decode("latin-1") for key, value in headers if key == name), None)


def bearer(headers: Headers) -> str | None:
    scheme, _, secret = (header(headers, b"authorization") or "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


async def read_body(receive: Callable[[], Awaitable[Mapping[str, Any]]]) -> bytes | Refusal:
    """A refusal is returned, not raised, for the gate to record against the caller."""
    body, size = bytearray(), 0
    while True:
        message = await receive()
        if message["type"] != "http.request":
            return invalid("body", "was cut short")
        size += len(chunk := message.get("body", b""))
        if size <= LARGEST_REQUEST:
            body += chunk
        if not message.get("more_body") or size > _MOST_DISCARDED:
            return bytes(body) if size <= LARGEST_REQUEST else too_large()


async def hung_up(receive: Callable[[], Awaitable[Mapping[str, Any]]]) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def refusal_headers(refusal: Refusal) -> dict[str, str]:
    if refusal.status == 401:
        error = "" if refusal.rule == "token.missing" else ', error="invalid_token"'
        return {"www-authenticate": f'Bearer realm="crewlog"{error}'}
    return {"retry-after": str(refusal.facts["retry_after"])} if "retry_after" in refusal.facts else {}


def problem(refusal: Refusal) -> Response:
    """For endpoints that speak ASGI directly."""
    return Response(msgspec.json.encode(refusal.body), refusal.status, refusal_headers(refusal), PROBLEM)
