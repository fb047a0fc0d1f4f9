"""Calling the server through outages, in a way that another thread can cut short."""

import contextlib
import random
import socket
import threading
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from ops.agent.runner.logs import say
from ops.client.connection import Connection, Passing
from ops.client.failure import Failure
from ops.client.manifest import Json, actions

WAIT_SECONDS = 50
LONGEST_PAUSE = 15

_SLACK_SECONDS = 15  # past its wait, a silent connection is dead, as after a laptop's sleep
_PASSING = ("client.", "server.", "rate.limited")


class HungUp(Exception):
    pass


def pauses() -> Iterator[float]:
    """Growing, and uneven so that runners do not all come back at once."""
    pause = 0.25
    while True:
        yield pause * random.uniform(0.7, 1)
        pause = min(pause * 2, LONGEST_PAUSE)


class Trouble:
    """Says when the server is lost and when it is back, once for all of a runner's calls."""

    def __init__(self) -> None:
        self._rule: str | None = None
        self._lock = threading.Lock()

    def note(self, cause: Failure | None) -> None:
        with self._lock:
            before, self._rule = self._rule, cause.rule if cause else None
            if self._rule != before:
                say(f"{cause.body['reason']} Trying again until it answers." if cause else "The server is answering.")


class Line:
    """One thread's calls. `before` runs ahead of every try, and its failure is that try's."""

    def __init__(self, connection: Connection, trouble: Trouble, before: Callable[[], None] = lambda: None) -> None:
        self._connection, self._trouble, self._before = connection, trouble, before
        self._socket: socket.socket | None = None
        self._closed = threading.Event()

    def hang_up(self) -> None:
        """End the call in progress, so that the server hands it nothing, and refuse any more."""
        self._closed.set()
        if self._socket:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)  # beneath TLS, which is not thread-safe

    def rest(self, seconds: float) -> None:
        if self._closed.wait(seconds):
            raise HungUp

    def call(self, action: str, *, fatal: tuple[str, ...] = (), **args: Any) -> Json:
        """Try until there is a reply, or a refusal that waiting cannot cure. Every try is the same bytes."""
        backoff = pauses()
        while True:
            self.rest(0)
            try:
                self._before()
                return self.once(action, args)
            except Passing as passing:
                cause, least = passing.cause, passing.pause
            except Failure as failed:
                if not failed.rule.startswith(_PASSING) or failed.rule in fatal:
                    raise
                cause, least = failed, 0
            self.rest(0)
            self._trouble.note(cause)
            self.rest(max(next(backoff), least))

    def call_unpaused(self, action: str, **args: Any) -> Json:
        """A command that happens once, as soon as the agent is not paused."""
        while True:
            try:
                return self.call(action, idempotency_key=uuid.uuid4().hex, **args)
            except Failure as failed:
                if failed.rule != "access.paused":
                    raise
                say(f"{failed.body['reason']} Waiting for it to be resumed.")
            self._until_resumed()

    def _until_resumed(self) -> None:
        # whoami is never refused, so a long pause adds no refusals to the log.
        for pause in pauses():
            self.rest(pause)
            if not self.call("whoami").get("paused"):
                return say("Resumed.")
        return None

    def once(self, action: str, args: Json) -> Json:
        seconds = args.get("wait_seconds", 0) + _SLACK_SECONDS
        answer = self._connection.exchange(actions()[action], args, seconds, patient=True, connected=self._connected)
        self._trouble.note(None)
        return answer.body

    def _connected(self, link: socket.socket) -> None:
        self._socket = link
        self.rest(0)
