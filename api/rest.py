"""REST: two routes. The gate reads the arguments, so that every refusal passes through it."""

from typing import Any
from urllib.parse import parse_qs

from litestar import Request, Response, get, post
from litestar.handlers import HTTPRouteHandler

from api.openapi import document
from api.replies import answer, refused
from commands.gate import Gatekeeper
from commands.log.database import Unavailable
from domain.refusals import Refusal
from mcp_server.http import bearer, header, read_body


def routes(gate: Gatekeeper) -> list[HTTPRouteHandler]:
    async def call(request: Request[Any, Any, Any], raw: object, kind: str, key: str | None = None) -> Response[bytes]:
        action, secret = request.path_params["action"], bearer(request.scope["headers"])
        try:
            return answer(await gate.call(action, raw, secret, "rest", kind, key))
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
        return await call(request, {name: all[0] if len(all) == 1 else all for name, all in given.items()}, "query")

    @get(["/api/schema", "/api/schema/openapi.json"])
    async def schema() -> Response[bytes]:
        return answer(document())

    @get("/healthz")
    async def health() -> Response[bytes]:
        return answer({"status": "ok"}) if await gate.healthy() else refused(Unavailable())

    return [commands, queries, schema, health]
