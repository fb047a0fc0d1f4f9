"""Serving pages, and the one handler that every form posts to."""

from typing import Any

from litestar import Response, get, route
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler

from api.changes import COOKIE
from api.replies import no_route
from api.web import downloads, signin
from api.web.browser import ACTION, Web, address, csrf_token, forged, is_ours, local, own_url, redirect
from api.web.forms import Sent, arguments, new_key, read_fields
from api.web.page import Address, Context, Load, Page, Visit
from api.web.pages import all_pages
from api.web.render import render, static_file
from commands.gate import Ask, Gate
from domain.access import Caller
from domain.refusals import Refusal
from mcp_server.http import read_body, refusal_headers


def routes(gate: Gate, public_url: str | None) -> list[HTTPRouteHandler]:
    site = _Site(gate, public_url)
    return [*map(site.route, site.pages), site.download(), *signin.routes(gate, public_url), static_file]


def not_found(request: Web, error: HTTPException) -> Response[bytes]:
    """A page for a browser, and a refusal for a program."""
    if request.scope["path"].startswith("/api/") or "text/html" not in request.headers.get("accept", ""):
        return no_route(request, error)
    refusal = Refusal("action.unknown", "There is no page at this address.", "Check the link, or start from the inbox.")
    response = render(request, "error.html", error.status_code, refusal=refusal)
    response.headers.update(error.headers or {})
    return response


async def _nothing(visit: Visit) -> Context:
    return {}


class _Site:
    def __init__(self, gate: Gate, public_url: str | None) -> None:
        self.gate, self.public_url, self.pages = gate, public_url, all_pages()

    def route(self, page: Page) -> HTTPRouteHandler:
        # A form posts to the page that it is on, which is then at hand to show a refusal or a secret.
        @route(page.path, http_method=["GET", "POST"], status_code=200)
        async def handle(request: Web) -> Response[bytes]:
            return await (self._post(request, page) if request.method == "POST" else self._show(request, page))

        return handle

    def download(self) -> HTTPRouteHandler:
        @get(downloads.REPORT)
        async def handle(request: Web) -> Response[Any]:
            try:
                return await downloads.report(self.gate, request)
            except Refusal as refusal:
                return await self._refused(request, refusal, None)

        return handle

    async def _post(self, request: Web, page: Page) -> Response[bytes]:
        secret, fields = request.cookies.get(COOKIE), read_fields(await read_body(request.receive))
        if not is_ours(request, self.public_url, secret, fields):
            return render(request, "error.html", 403, refusal=forged())
        sent = Sent(request.query_params.get(ACTION, ""), {} if isinstance(fields, Refusal) else fields)
        raw = fields if isinstance(fields, Refusal) else arguments(fields)
        key = sent.get("idempotency_key") or new_key()
        try:
            sent.reply = await self.gate.call(sent.action, raw, secret, "web", "command", key)
        except Refusal as refusal:
            sent.refusal = refusal
        if sent.refusal or sent.secrets or sent.advice or sent.woken:
            return await self._show(request, page, sent)
        response = redirect(local(sent.next, str(address(request))))
        if sent.action == "browser_signout":
            response.delete_cookie(COOKIE)
        return response

    async def _show(self, request: Web, page: Page, sent: Sent | None = None) -> Response[bytes]:
        try:
            context = await self._load(request, page.load)
        except Refusal as refusal:
            return await self._refused(request, refusal, sent)
        status = sent.refusal.status if sent and sent.refusal else 200
        return render(request, page.template, status, sent=sent, live=not context.get("past"), **context)

    async def _refused(self, request: Web, refusal: Refusal, sent: Sent | None) -> Response[bytes]:
        """The page is not live, or each change in the team would log the same refusal again."""
        if refusal.status == 401 and sent is None:
            here = str(address(request))
            return redirect(str(Address("/signin", {} if here == "/" else {"next": here})))
        context: Context = {"own_url": own_url(request, self.public_url)}
        if refusal.status in (400, 403, 404):
            try:
                context = await self._load(request, _nothing)
            except Refusal as second:
                refusal = second
        response = render(request, "error.html", refusal.status, refusal=refusal, sent=sent, **context)
        response.headers.update(refusal_headers(refusal))
        return response

    async def _load(self, request: Web, load: Load) -> Context:
        secret = request.cookies.get(COOKIE, "")

        async def work(ask: Ask, caller: Caller) -> tuple[Visit, Context]:
            visit = Visit(ask, caller, address(request), request.path_params)
            context = await load(visit)
            return visit, await self._frame(visit) | context

        visit, context = await self.gate.browse(secret, "web", work)
        # After the snapshot has ended, so that no connection is held while the writer is awaited.
        verdicts = await self.gate.rehearse(secret, "web", visit.rehearsals) if visit.rehearsals else {}
        return context | {
            "verdicts": verdicts,
            "csrf": csrf_token(secret),
            "own_url": own_url(request, self.public_url),
            "now": self.gate.db.clock.now(),
        }

    async def _frame(self, visit: Visit) -> dict[str, Any]:
        """What every page shows around its own content."""
        return {
            "me": await visit.ask("whoami"),
            "waiting": (await visit.ask("inbox", limit=1)).count if visit.may("inbox") else 0,
            "navigation": [
                page for page in self.pages if page.nav and (page.nav.needs is None or visit.may(page.nav.needs))
            ],
            "may": visit.may,
        }
