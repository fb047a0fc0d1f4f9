"""The web application: REST, the MCP endpoint and the pages, on one gate."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from litestar import Litestar, asgi
from litestar.datastructures import State
from litestar.exceptions import MethodNotAllowedException, NotFoundException
from litestar.types import Receive, Scope, Send

from api import changes, rest
from api.replies import crashed
from api.web import site as web
from commands.gate import Gate
from mcp_server.server import McpEndpoint

_LOOPBACK = [name + port for name in ("localhost", "127.0.0.1", "[::1]") for port in ("", ":*")]


@dataclass(frozen=True)
class Site:
    """Where the server listens, and where people reach it if that is through a proxy."""

    host: str = "127.0.0.1"
    public_url: str | None = None

    @property
    def hosts(self) -> list[str] | None:
        """A loopback server answers to no other name, which is what stops DNS rebinding."""
        if not _is_loopback(self.host):
            return None
        return [
            *_LOOPBACK,
            f"{self.host}:*",
            *([urlsplit(self.public_url).netloc] if self.public_url else []),
        ]

    @property
    def origins(self) -> list[str]:
        public = urlsplit(self.public_url or "")
        return [f"http://{host}" for host in _LOOPBACK] + (
            [f"{public.scheme}://{public.netloc}"] if public.netloc else []
        )


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def create_app(
    gate: Gate, site: Site, lifespan: Sequence[Callable[[], AbstractAsyncContextManager[Any]]] = ()
) -> Litestar:
    """`lifespan` is what must run around the app, such as `gate.running`."""
    endpoint = McpEndpoint(gate, site.hosts, site.origins)

    @asgi("/mcp", copy_scope=False)
    async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
        await endpoint(scope, receive, send)  # type: ignore[arg-type]

    return Litestar(
        [*rest.routes(gate), changes.route(gate), mcp, *web.routes(gate, site.public_url)],
        lifespan=[run() for run in (*lifespan, endpoint.running)],
        exception_handlers={NotFoundException: web.not_found, MethodNotAllowedException: web.not_found, 500: crashed},
        state=State({"end_waits": gate.end_waits}),
        openapi_config=None,
        logging_config=None,
    )
