"""The sign-in page. Opening a link only shows a button, because mail scanners and chat previews open links too."""

import secrets

from litestar import Response, get, post
from litestar.handlers import HTTPRouteHandler

from api.changes import COOKIE
from api.web.browser import Web, address, csrf_token, forged, is_ours, local, over_https, redirect
from api.web.forms import first, new_key, read_fields
from api.web.render import render
from commands.gate import Gate
from commands.signin import SESSION_LASTS, Pass
from domain.refusals import Refusal, invalid
from mcp_server.http import read_body

VISITOR_COOKIE = "crewlog_visitor"  # what the form's CSRF token is made from, before there is a session


def routes(gate: Gate, public_url: str | None) -> list[HTTPRouteHandler]:
    @get("/signin")
    async def show(request: Web) -> Response[bytes]:
        query = address(request).query
        return _form(request, query.get("next", ""), query.get("code"))

    @post("/signin")
    async def sign_in(request: Web) -> Response[bytes]:
        fields = read_fields(await read_body(request.receive))
        if not is_ours(request, public_url, request.cookies.get(VISITOR_COOKIE), fields):
            return _form(request, "", refusal=forged())
        if isinstance(fields, Refusal):
            return _form(request, "", refusal=fields)
        try:
            session = await _session(gate, first(fields, "secret"))
        except Refusal as refusal:
            return _form(request, first(fields, "next"), refusal=refusal)
        response, lasts = redirect(local(first(fields, "next"))), int(SESSION_LASTS.total_seconds())
        # Lax, so that a link to a task from a chat or an email opens signed in.
        secure = over_https(request, public_url)
        response.set_cookie(COOKIE, session, max_age=lasts, httponly=True, samesite="lax", secure=secure)
        return response

    return [show, sign_in]


async def _session(gate: Gate, pasted: str) -> str | None:
    secret = pasted.rpartition("code=")[2].strip()  # people paste whole links too
    if not secret:
        raise invalid("secret", "is empty", "Paste your token, invitation or sign-in link.")
    reply = await gate.call("browser_signin", {"secret": secret}, None, "web", "command", new_key())
    assert isinstance(reply, Pass)
    return reply.secret


def _form(request: Web, next: str, code: str | None = None, refusal: Refusal | None = None) -> Response[bytes]:
    visitor = request.cookies.get(VISITOR_COOKIE) or secrets.token_hex(16)
    status = refusal.status if refusal else 200
    response = render(
        request, "signin.html", status, csrf=csrf_token(visitor), next=local(next), code=code, refusal=refusal
    )
    if not request.cookies.get(VISITOR_COOKIE):
        secure = request.scope["scheme"] == "https"
        response.set_cookie(VISITOR_COOKIE, visitor, path="/signin", httponly=True, samesite="lax", secure=secure)
    return response
