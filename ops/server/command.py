"""`crewlog serve`."""

import contextlib
import re
import socket
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click

from api.app import Site, create_app
from commands.gate import RATE_LIMIT, Gate
from commands.keyring import Keyring
from commands.log.schema import require_known_types
from commands.outside.network import Network
from ops.server.direct import session
from ops.server.http import listen, run_app
from ops.server.locks import Busy, is_held, locked
from ops.server.logs import configure_logging
from ops.server.problem import Problem
from ops.server.signals import interrupt, on_stop
from ops.server.storage import Storage, storage_options
from ops.server.welcome import welcome
from ops.server.workers import LISTENER_OPTION, run_workers, stop_with_parent

DEFAULT_PORT = 4600


@dataclass(frozen=True)
class Wiring:
    """All that one server process needs."""

    url: str
    site: Site
    rate_limit: int
    key_file: Path
    allow_outside: tuple[str, ...]

    def run(self, listener: socket.socket) -> None:
        board = self.site.public_url or f"http://localhost:{listener.getsockname()[1]}"
        network = Network(self.allow_outside)
        gate = Gate(self.url, self.rate_limit, keyring=Keyring(self.key_file), network=network, public_url=board)
        run_app(create_app(gate, self.site, [gate.running]), listener)

    @property
    def variables(self) -> dict[str, str]:
        return {
            "CREWLOG_DATABASE_URL": self.url,
            "CREWLOG_HOST": self.site.host,
            "CREWLOG_PUBLIC_URL": self.site.public_url or "",
            "CREWLOG_RATE_LIMIT": str(self.rate_limit),
            "CREWLOG_ALLOW_OUTSIDE": " ".join(self.allow_outside),
            "CREWLOG_KEY_FILE": str(self.key_file),
        }


def _option(name: str, help: str, **more: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    variable = "CREWLOG_" + name.replace("-", "_").upper()
    return click.option(f"--{name}", envvar=variable, show_envvar=True, show_default=True, help=help, **more)


def public_address(text: str) -> str:
    parts = urlsplit(text.strip().rstrip("/"))
    extra = parts.path or parts.query or parts.fragment or "@" in parts.netloc or parts.port == 0
    if parts.scheme not in ("http", "https") or not parts.hostname or extra:
        raise click.BadParameter("give a scheme and a host only, such as https://crew.example.com")
    # As clients send it in Host and Origin.
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(':443' if parts.scheme == 'https' else ':80')}"


def _host(text: str) -> str:
    if not text.strip():  # which a socket would take to mean every interface
        raise click.BadParameter("give an address, such as 127.0.0.1")
    return text.strip().strip("[]")


def _allowed(text: str) -> str:
    if not re.fullmatch("[A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]{1,5})?", text):
        raise click.BadParameter("give one host, or host:port, such as jira.internal:8443")
    return text


@click.command()
@_option("host", "The address to listen on.", default="127.0.0.1", type=_host, metavar="HOST")
@_option("port", "The port to listen on; 0 takes a free one.", default=DEFAULT_PORT, type=click.IntRange(0, 65535))
@_option("workers", "Server processes.", default=1, type=click.IntRange(1))
@_option("public-url", "Where people reach the server, if through a proxy.", type=public_address, metavar="URL")
@_option("rate-limit", "Calls a second per token; 0 is off.", default=RATE_LIMIT, type=click.IntRange(0))
@_option("sql-port", "Let auditors' logins reach the embedded Postgres on 127.0.0.1.", type=click.IntRange(1024, 65535))
@_option(
    "allow-outside",
    "A private or plain-HTTP host that connectors may reach. Repeat it for more.",
    multiple=True,
    type=_allowed,
    metavar="HOST[:PORT]",
)
@click.option(LISTENER_OPTION, "inherited", type=int, hidden=True)
@storage_options
def serve(
    storage: Storage,
    host: str,
    port: int,
    workers: int,
    public_url: str | None,
    rate_limit: int,
    sql_port: int | None,
    allow_outside: tuple[str, ...],
    inherited: int | None,
) -> None:
    """Run the server, with its own Postgres unless given one."""
    site = Site(host, public_url)
    with contextlib.suppress(KeyboardInterrupt):
        on_stop(interrupt)
        configure_logging()
        if inherited is not None and storage.database_url:
            stop_with_parent()
            Wiring(storage.database_url, site, rate_limit, storage.key_file, allow_outside).run(
                socket.socket(fileno=inherited)
            )
            return
        with _started(storage, host, port, sql_port) as (listener, url):
            welcome(storage, url, listener.getsockname()[:2], public_url)
            wiring = Wiring(url, site, rate_limit, storage.key_file, allow_outside)
            if workers == 1:
                wiring.run(listener)
            else:
                run_workers(workers, listener, wiring.variables)


@contextlib.contextmanager
def _started(storage: Storage, host: str, port: int, sql_port: int | None) -> Iterator[tuple[socket.socket, str]]:
    """The port is taken before anything is made, so that a busy one leaves the first run still to come."""
    lock = None if storage.database_url else storage.data_dir / "serve.lock"
    if lock and is_held(lock):  # a better reason than its port, which is likely taken too
        raise _already_served(lock)
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(listen(host, port))
        if lock:
            lock.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                stack.enter_context(locked(lock, patience=0.2))
            except Busy:
                raise _already_served(lock) from None
        database = stack.enter_context(storage.opened(create=True, sql_port=sql_port))
        with session(database.url) as conn:
            require_known_types(conn)
        if database.cluster:
            stack.enter_context(database.cluster.kept_up())
        yield listener, database.url


def _already_served(lock: Path) -> Problem:
    return Problem(f"Another `crewlog serve` is already running on {lock.parent}. Stop it, or give another --data-dir.")
