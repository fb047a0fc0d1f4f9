"""A data folder's Postgres, shared by whichever commands need it: the first in starts it, the last out stops it."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

import structlog
from psycopg.conninfo import make_conninfo

from ops.server.locks import locked, release, take
from ops.server.postgres.initdb import OWNER
from ops.server.postgres.postmaster import Postmaster
from ops.server.problem import Problem

log = structlog.get_logger()

_WATCH_EVERY = 0.25
_RETRY_AFTER = 2.0


class Cluster:
    def __init__(self, data_dir: Path, sql_port: int | None = None) -> None:
        self.postmaster = Postmaster(data_dir, sql_port)
        self._turn = data_dir / "start.lock"
        self._users = data_dir / "users.lock"

    @property
    def socket_dir(self) -> Path:
        return self.postmaster.sockets.path

    def url(self, database: str = "postgres", user: str = OWNER) -> str:
        return make_conninfo(host=str(self.socket_dir), port=self.postmaster.port(), dbname=database, user=user)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            with locked(self._turn):
                users = stack.enter_context(locked(self._users, shared=True))
                stack.callback(self._leave, users)
                if take(users):
                    self._shut_down()  # whatever a killed server left running
                    self.postmaster.sockets.choose()
                take(users, shared=True)
                self._ensure_started()
            yield

    def revive(self) -> None:
        """Start Postgres again, at the same address, if it is down."""
        with locked(self._turn):
            self._ensure_started()

    @contextlib.contextmanager
    def kept_up(self) -> Iterator[None]:
        done = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(done,), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    def _watch(self, done: threading.Event) -> None:
        while not done.wait(_WATCH_EVERY):
            try:
                if not self.postmaster.is_alive():
                    log.error("postgres.stopped")
                    self.revive()
                    log.info("postgres.restarted")
            except (Problem, OSError) as error:
                log.error("postgres.failed", error=str(error))
                done.wait(_RETRY_AFTER)

    def _ensure_started(self) -> None:
        if not self.postmaster.is_ready():
            self.postmaster.stop()
            self.postmaster.start()

    def _leave(self, users: int) -> None:
        with locked(self._turn):
            if take(users):
                self._shut_down()
            release(users)  # within our turn, so that the next to leave finds itself last

    def _shut_down(self) -> None:
        self.postmaster.stop()
        self.postmaster.sockets.forget()


def has_cluster(data_dir: Path) -> bool:
    return Postmaster(data_dir).folder.exists()


@contextlib.contextmanager
def embedded(data_dir: Path, sql_port: int | None = None) -> Iterator[Cluster]:
    """The folder's Postgres, made and started if need be."""
    # libpq reads these for each connection, and some (PGSERVICE, PGOPTIONS) apply whatever the address says.
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    cluster = Cluster(data_dir.absolute(), sql_port)
    with cluster.in_use():
        if sql_port and not (cluster.postmaster.listens() and cluster.postmaster.port() == sql_port):
            raise Problem("Another command has Postgres running without that --sql-port. Let it finish, and try again.")
        yield cluster
