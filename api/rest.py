"""REST: two routes. The gate reads the arguments, so that every refusal passes through it."""

from hashlib import blake2b
from typing import Any
from urllib.parse import parse_qs

from litestar import Request, Response, get, post
from litestar.handlers import HTTPRouteHandler

from api.openapi import document
from api.replies import answer, refused
from commands.gate import Gate
from commands.log.database import Unavailable
from domain.refusals import Refusal
from mcp_server.http import bearer, header, hung_up, read_body


def routes(gate: Gate) -> list[HTTPRouteHandler]:
    async def call(request: Request[Any, Any, Any], raw: object, kind: str, key: str | None = None) -> Response[bytes]:
        action, secret = request.path_params["action"], bearer(request.scope["headers"])
        try:
            return answer(await gate.call(action, raw, secret, "rest", kind, key, lambda: hung_up(request.receive)))
        except Refusal as refusal:
            return refused(refusal)

    @post("/api/commands/{action:str}", status_code=200)
    async def commands(request: Request[Any, Any, Any]) -> Response[bytes]:
        key = header(request.scope["headers"], b"idempotency-key")
        return await call(request, await read_body(request.receive), "command", key)

    @get("/api/queries/{action:str}")
    async def queries(request: Request[Any, Any, Any]) -> Response[bytes]:
        # Bytes that are not UTF-8 become lone surrogates, which the gate refuses by field.
        given = parse_qs(request.scope["query_string"].decode("latin-1"), errors="surrogateescape")
        raw = {name: values[0] if len(values) == 1 else values for name, values in given.items()}
        return _conditional(await call(request, raw, "query"), header(request.scope["headers"], b"if-none-match"))

    @get(["/api/schema", "/api/schema/openapi.json"])
    async def schema() -> Response[bytes]:
        return answer(document())

    @get("/healthz")
    async def health() -> Response[bytes]:
        return answer({"status": "ok"}) if await gate.healthy() else refused(Unavailable())

    return [commands, queries, schema, health]


def _conditional(response: Response[bytes], known: str | None) -> Response[bytes]:
    """The tag is of the reply, not of the log's position, because a lease can expire without an event."""
    if response.status_code is not None:
        return response
    tag = f'"{blake2b(response.content, digest_size=12).hexdigest()}"'
    response.headers.update({"etag": tag, "cache-control": "private, no-cache", "vary": "authorization"})
    if known and (tag in known or known == "*"):
        return Response(b"", status_code=304, headers=response.headers)
    return response
