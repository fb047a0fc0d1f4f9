"""The parts of HTTP that the MCP endpoint and the REST routes share."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from commands.arguments import too_large
from commands.fields import LARGEST_REQUEST
from domain.refusals import Refusal, invalid

PROBLEM = "application/problem+json"

Headers = Iterable[tuple[bytes, bytes]]


def header(headers: Headers, name: bytes) -> str | None:
    return next((value.decode("latin-1") for key, value in headers if key == name), None)


def bearer(headers: Headers) -> str | None:
    scheme, _, secret = (header(headers, b"authorization") or "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


async def read_body(receive: Callable[[], Awaitable[Mapping[str, Any]]]) -> bytes | Refusal:
    """A refusal is returned, not raised, for the gate to record against the caller."""
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] != "http.request":
            return invalid("body", "was cut short")
        body += message.get("body", b"")
        if len(body) > LARGEST_REQUEST:
            return too_large()
        if not message.get("more_body"):
            return bytes(body)


def refusal_headers(refusal: Refusal) -> dict[str, str]:
    if refusal.status == 401:
        error = "" if refusal.rule == "token.missing" else ', error="invalid_token"'
        return {"www-authenticate": f'Bearer realm="crewlog"{error}'}
    return {"retry-after": str(refusal.facts["retry_after"])} if "retry_after" in refusal.facts else {}
