"""A real server on a loopback port, with a database that is deleted afterwards."""

import contextlib
import socket
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import structlog

from api.app import Site, create_app
from commands.gate import Gate
from commands.log.database import Clock
from commands.log.schema import migrate
from commands.teams import found
from ops.server.direct import operate
from ops.server.http import Server, http_config, listen
from ops.server.postgres import embedded
from ops.server.problem import Problem
from ops.server.signals import uninterrupted

HOST = "127.0.0.1"


@dataclass(frozen=True)
class Stage:
    url: str
    admin_token: str


@contextlib.contextmanager
def throwaway_server(team: str, admin: str, port: int = 0, clock: Clock | None = None) -> Iterator[Stage]:
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())  # a line a call would drown the story
    with (
        listen(HOST, port) as listener,
        tempfile.TemporaryDirectory(prefix="crewlog-demo-") as folder,
        embedded(Path(folder)) as cluster,
    ):
        with uninterrupted():
            migrate(cluster.url())
            minted = operate(cluster.url(), team.lower(), lambda tx: found(tx, team, admin), clock)
        assert minted.token
        with _serving(Gate(cluster.url(), 0, clock), listener) as url:
            yield Stage(url, minted.token)


@contextlib.contextmanager
def _serving(gate: Gate, listener: socket.socket) -> Iterator[str]:
    port = listener.getsockname()[1]
    server = Server(http_config(create_app(gate, Site(), [gate.running]), HOST, port))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        while not server.started:
            thread.join(0.01)
            if not thread.is_alive():
                raise Problem("The demo's server did not start. `crewlog serve` shows its log.")
        yield f"http://{HOST}:{port}"
    finally:
        server.should_exit = True
        thread.join()
