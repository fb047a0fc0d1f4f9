"""The one way out: HTTPS to public addresses, with no redirects or proxies, bounded in time and size."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from functools import cached_property
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Any

import httpcore2
import httpx2

LARGEST_REPLY = 2 * 1024 * 1024
CONNECT_SECONDS = 5.0

Resolver = Callable[[str, int], Awaitable[list[str]]]

_UNICAST = ip_network("2000::/3")  # which leaves out mapped and translated IPv4 addresses
_HOST_SERVICES = ip_network("168.63.129.16/32")  # public by number, but Azure's link to its own machines


class Failure(Exception):
    """An outside call that did not succeed. `detail` is the other side's words, and so is never in a reason."""

    def __init__(self, rule: str, detail: str = "", *, unsure: bool = False, retry_after: int | None = None) -> None:
        super().__init__(rule)
        self.rule = rule
        self.detail = detail
        self.unsure = unsure  # the request may have been acted on
        self.retry_after = retry_after


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        return ip in _UNICAST and ip.is_global and not ip.sixtofour and not ip.teredo
    return ip.is_global and not ip.is_multicast and ip not in _HOST_SERVICES


async def _resolve(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(each[4][0]) for each in found))


class Network(httpcore2.AsyncNetworkBackend):
    """The check is in the step that opens a connection, so a name cannot resolve to something else in between."""

    def __init__(self, allowed: Iterable[str] = (), resolve: Resolver = _resolve, sockets: Any = None) -> None:
        self.allowed = {entry.lower() for entry in allowed}  # `host` or `host:port`
        self._resolve = resolve
        self._sockets: httpcore2.AsyncNetworkBackend = sockets or httpcore2.AnyIOBackend()

    def allows(self, host: str, port: int) -> bool:
        return host in self.allowed or f"{host}:{port}" in self.allowed

    def admits(self, url: httpx2.URL) -> bool:
        return url.scheme == "https" or (url.scheme == "http" and self.allows(url.host, url.port or 80))

    async def connect_tcp(self, host: str, port: int, *more: Any, **options: Any) -> httpcore2.AsyncNetworkStream:
        try:
            addresses = await asyncio.wait_for(self._resolve(host, port), CONNECT_SECONDS)
        except (OSError, UnicodeError):
            raise Failure("connector.unreachable") from None
        if not self.allows(host, port) and not all(map(is_public, addresses)):
            raise Failure("connector.address")
        for address in addresses:
            try:
                return await self._sockets.connect_tcp(address, port, CONNECT_SECONDS)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout):
                continue
        raise Failure("connector.unreachable")

    @cached_property
    def pool(self) -> httpcore2.AsyncConnectionPool:
        """It has no limit of its own, because `Effects` bounds the calls."""
        return httpcore2.AsyncConnectionPool(
            httpx2.create_ssl_context(),
            max_connections=None,
            max_keepalive_connections=32,
            keepalive_expiry=4,  # under the five seconds after which many servers hang up
            network_backend=self,
        )

    async def close(self) -> None:
        if "pool" in vars(self):
            await self.pool.aclose()


class Line(httpx2.AsyncBaseTransport):
    """One call's use of the pool. It keeps the first failure, since the MCP SDK rewords or swallows them."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self.failure: Failure | None = None

    def client(self, headers: dict[str, str]) -> httpx2.AsyncClient:
        # A compressed reply could be of any size once unpacked.
        headers = {"user-agent": "crewlog", "accept-encoding": "identity", **headers}
        return httpx2.AsyncClient(transport=self, headers=headers, trust_env=False, timeout=None)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        def fail(failure: Failure) -> Failure:
            if request.method == "POST":  # the SDK's other requests say nothing about the call's outcome
                self.failure = self.failure or failure
            return failure

        try:
            reply = await self._send(request)
        except Failure as failure:
            raise fail(failure) from None
        headers = httpx2.Headers(reply.headers)
        if 300 <= reply.status < 400 or headers.get("content-encoding", "identity") != "identity":
            await reply.aclose()
            rule = "connector.redirect" if 300 <= reply.status < 400 else "connector.failed"
            raise fail(Failure(rule, unsure=reply.status == 303 or rule == "connector.failed"))  # 303 follows success
        return httpx2.Response(reply.status, headers=headers, stream=_Bounded(reply, fail))

    async def _send(self, request: httpx2.Request) -> httpcore2.Response:
        url = request.url
        if not self._network.admits(url):
            raise Failure("connector.address")
        target = httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
        sent = httpcore2.Request(request.method, target, headers=request.headers.raw, content=await request.aread())
        try:
            return await self._network.pool.handle_async_request(sent)
        except (httpcore2.ConnectError, httpcore2.ConnectTimeout):  # TLS, before anything was sent
            raise Failure("connector.unreachable") from None
        except (httpcore2.NetworkError, httpcore2.ProtocolError):
            raise Failure("connector.unreachable", unsure=True) from None


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, reply: httpcore2.Response, fail: Callable[[Failure], Failure]) -> None:
        self._reply = reply
        self._fail = fail

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        try:
            async for chunk in self._reply.aiter_stream():
                if (size := size + len(chunk)) > LARGEST_REPLY:
                    raise self._fail(Failure("connector.too_large", unsure=True))
                yield chunk
        except (httpcore2.NetworkError, httpcore2.ProtocolError):
            raise self._fail(Failure("connector.unreachable", unsure=True)) from None

    async def aclose(self) -> None:
        await self._reply.aclose()
