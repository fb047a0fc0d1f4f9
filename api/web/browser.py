"""What a browser sends and is sent: cookies, proof that a form is ours, redirects and security headers."""

import hmac
import re
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from litestar import Request, Response

from api.web.forms import Fields, first
from api.web.page import Address
from domain.refusals import Refusal

Web = Request[Any, Any, Any]

ACTION = "_do"  # the parameter that names a form's command
HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",  # with no-referrer, browsers send `Origin: null` on our own forms
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}
# Browsers read `//host` and `/\host` as another site, and drop tabs and line breaks first.
_LOCAL = re.compile(r"/(?!/)[!-\[\]-~]{0,4000}")


def address(request: Web) -> Address:
    given = parse_qsl(request.scope["query_string"].decode("latin-1"), errors="surrogateescape")
    path = "/" + quote(request.scope["path"].lstrip("/"), errors="replace")
    return Address(path, {name: value for name, value in given if name != ACTION and value.strip()})


def local(target: str, otherwise: str = "/") -> str:
    return target if _LOCAL.fullmatch(target) else otherwise


def redirect(target: str) -> Response[bytes]:
    return Response(b"", status_code=303, media_type="text/plain", headers={**HEADERS, "location": target})


def own_url(request: Web, public_url: str | None) -> str:
    """Where people reach this server, for links that are used elsewhere."""
    if public_url:
        return public_url.rstrip("/")
    if request.method == "POST" and request.headers.get("origin", "").startswith("http"):
        return request.headers["origin"]  # a proxy leaves it alone, and it has been checked to be ours
    return f"{request.scope['scheme']}://{request.headers.get('host', 'localhost')}"


def over_https(request: Web, public_url: str | None) -> bool:
    return (request.headers.get("origin") or own_url(request, public_url)).startswith("https:")


def csrf_token(cookie: str) -> str:
    """Only someone who can read our pages knows it, and every server process agrees on it."""
    return hmac.new(cookie.encode(errors="replace"), b"crewlog form", "sha256").hexdigest()


def is_ours(request: Web, public_url: str | None, cookie: str | None, fields: Fields | Refusal) -> bool:
    """A body that could not be read has no token to check, and can only be refused."""
    if not cookie or not _same_origin(request, public_url):
        return False
    if isinstance(fields, Refusal):
        return True
    return hmac.compare_digest(first(fields, "_csrf").encode(errors="replace"), csrf_token(cookie).encode())


def _same_origin(request: Web, public_url: str | None) -> bool:
    """Cookies are shared between ports and can be planted from a sibling domain, so the token is not enough."""
    if site := request.headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    origin = request.headers.get("origin")
    ours = (request.headers.get("host"), urlsplit(public_url).netloc if public_url else None)
    return origin is None or origin.partition("://")[2] in ours


def forged() -> Refusal:
    refusal = Refusal(
        "input.invalid",
        "This form is out of date, or did not come from Crewlog. Nothing was changed.",
        "Open the page again, with cookies allowed, and repeat it.",
    )
    refusal.status = 403
    return refusal
