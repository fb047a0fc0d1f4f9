"""A real server on a loopback port, in a thread, with a clock that a test can move."""

import asyncio
import contextlib
import socket
import threading
import uuid
from datetime import timedelta

import psycopg
import uvloop

from api.app import Site, create_app
from commands.gate import Gate
from commands.keyring import Keyring
from commands.log.database import Clock
from commands.log.schema import migrate
from ops.server import http
from tests.support.outside import LoopbackOnly

KEYRING = Keyring()  # shared, as the processes of one deployment share a key file


class MovableClock(Clock):
    ahead = timedelta()

    def now(self):
        return super().now() + self.ahead

    def advance(self, **span):
        self.ahead += timedelta(**span)


def empty_database(cluster, options=""):
    name = "test_" + uuid.uuid4().hex
    with psycopg.connect(cluster.url("postgres"), autocommit=True) as conn:
        conn.execute(f"CREATE DATABASE {name} {options}")
    return cluster.url(name)


def new_database(cluster):
    """The address of a fresh, migrated database."""
    migrate(url := empty_database(cluster))
    return url


class Server(http.Server):
    def __init__(self, database, clock=None, rate_limit=0, keyring=KEYRING):
        self.database = database
        self.clock = clock or MovableClock()
        self.gate = Gate(database, rate_limit, self.clock, keyring, LoopbackOnly(), "https://crew.example")
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.port = self.listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.loop = uvloop.new_event_loop()
        self.ready = threading.Event()
        super().__init__(http.http_config(create_app(self.gate, Site(), [self.gate.running]), "127.0.0.1", self.port))

    async def startup(self, sockets=None):
        try:
            await super().startup(sockets)
        finally:
            self.ready.set()

    def wait(self, coroutine):
        """Run a coroutine on the server's loop."""
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(60)

    def sql(self, statement, *params):
        """Run SQL as the database's owner."""
        with psycopg.connect(self.database, autocommit=True) as conn:
            cursor = conn.execute(statement, params or None)
            return cursor.fetchall() if cursor.description else None


@contextlib.contextmanager
def serving(database, **options):
    server = Server(database, **options)
    thread = threading.Thread(target=lambda: server.loop.run_until_complete(server.serve([server.listener])))
    thread.start()
    try:
        server.ready.wait()
        assert server.started
        yield server
    finally:
        server.should_exit = True
        thread.join()
        server.loop.close()
