"""The HTTP server's settings, shared by `serve`, the benchmarks and the tests."""

import contextlib
import errno
import gc
import socket
from collections.abc import Iterator
from typing import Any

import uvicorn

from ops.server.problem import Problem
from ops.server.signals import on_stop
from ops.server.wire import Protocol

_BACKLOG = 2048
_COLLECT_AFTER = 50_000  # new objects; Python's default has it collect in the middle of most batches


def http_config(app: Any, host: str, port: int, **more: Any) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        host,
        port,
        loop="uvloop",
        http=Protocol,
        ws="none",
        lifespan="on",
        access_log=False,  # the gate logs each call, without its query string
        log_config=None,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=10,
        **more,
    )


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise Problem(f"Port {port} on {host} is in use. Stop what holds it, or choose another --port.") from None
        raise Problem(f"Cannot listen on {host}, port {port}: {error}. Check --host and --port.") from None


def run_app(app: Any, listener: socket.socket) -> None:
    """Serve an ASGI app with our settings, on the main thread, until a signal asks it to stop."""
    server = _MainServer(http_config(app, *listener.getsockname()[:2]))
    on_stop(server.stop)
    try:
        server.run([listener])
    except SystemExit:
        raise Problem("The server could not start. Check that its database is up, and try again.") from None


class Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Uvicorn waits for open responses, and a feed or a wait would not end by itself.
        self.config.app.state.end_waits()  # type: ignore[union-attr]
        await super().shutdown(sockets)


class _MainServer(Server):
    def stop(self) -> None:
        self.should_exit = True

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # uvicorn would raise the signal again afterwards, but a stop that was asked for is a success

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        gc.collect()
        gc.freeze()
        gc.set_threshold(_COLLECT_AFTER)
