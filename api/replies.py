"""Replies and refusals as HTTP responses."""

import msgspec
from litestar import Request, Response
from litestar.exceptions import HTTPException

from commands.gate import fault
from domain.refusals import Refusal
from mcp_server.http import PROBLEM, refusal_headers

encode = msgspec.json.Encoder().encode


def answer(reply: object) -> Response[bytes]:
    return Response(encode(reply), media_type="application/json", headers={"cache-control": "no-store"})


def refused(refusal: Refusal) -> Response[bytes]:
    return Response(
        encode(refusal.body), status_code=refusal.status, media_type=PROBLEM, headers=refusal_headers(refusal)
    )


def crashed(request: Request, error: Exception) -> Response[bytes]:  # type: ignore[type-arg]
    return refused(fault(error))


def no_route(request: Request, error: HTTPException) -> Response[bytes]:  # type: ignore[type-arg]
    response = refused(
        Refusal(
            "action.unknown",
            f"Nothing answers {request.method} at this address.",
            "Call POST /api/commands/{action} or GET /api/queries/{action}; /api/schema lists them.",
        )
    )
    response.status_code = error.status_code
    response.headers.update(error.headers or {})
    return response
