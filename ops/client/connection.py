"""One REST call, retried while that is safe. http.client follows no redirect and is quick to import."""

import http.client
import json
import socket
import ssl
import time
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlencode

from ops.client.failure import Failure, failure
from ops.client.files import too_large
from ops.client.manifest import Action, Json, largest_request
from ops.client.settings import Address

CONNECT_SECONDS = 10
REPLY_SECONDS = 120
PAUSES = (0.2, 0.6, 1.5)
LONGEST_PAUSE = 5

_BUSY = (429, 502, 503, 504)
_CHECK_URL = "Check CREWLOG_URL."


class Answer(NamedTuple):
    body: Json
    raw: str


class Passing(Exception):
    """A failure that another try may get past."""

    def __init__(self, cause: Failure, *, unsure: bool, retry_after: str = "") -> None:
        self.cause = cause
        self.unsure = unsure
        self.pause = min(int(retry_after[:9]), LONGEST_PAUSE) if retry_after.isdecimal() else 0


class Connection(NamedTuple):
    address: Address
    token: str | None

    def send(self, action: Action, args: Json) -> Answer:
        """A command's arguments hold its idempotency key, so repeating the same bytes is safe."""
        pauses, unsure = list(PAUSES), False
        seconds = None if action["kind"] == "wait" else REPLY_SECONDS
        while True:
            try:
                return self.exchange(action, args, seconds, patient=unsure)
            except Passing as passing:
                unsure |= passing.unsure
                if not pauses:
                    passing.cause.unsure = unsure
                    raise passing.cause from None
                time.sleep(max(pauses.pop(0), passing.pause))

    def exchange(
        self,
        action: Action,
        args: Json,
        seconds: float | None,
        *,
        patient: bool,
        connected: Callable[[socket.socket], None] = lambda _: None,
    ) -> Answer:
        """One try. `connected` is given the socket, so that another thread can hang up."""
        target, body = _request(action, args)
        headers = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "crewlog-cli"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        conn = self._connect(patient=patient)
        try:
            conn.sock.settimeout(seconds)
            connected(conn.sock)
            conn.request(action["method"], self.address.prefix + target, body, headers)
            return self._read(action, conn.getresponse())
        except TimeoutError:
            silent = self._unreachable(f"did not answer in {seconds} s", "Check the server's log.")
            silent.unsure = True
            raise silent from None
        except (OSError, http.client.IncompleteRead):
            raise Passing(self._unreachable("dropped the connection", "Try again."), unsure=True) from None
        except http.client.HTTPException:
            raise self._foreign("something other than HTTP") from None
        finally:
            conn.close()

    def _connect(self, *, patient: bool) -> http.client.HTTPConnection:
        """Only a server that has just dropped us is waited for: it may be restarting."""
        kind = http.client.HTTPSConnection if self.address.scheme == "https" else http.client.HTTPConnection
        conn = kind(self.address.host, self.address.port, timeout=CONNECT_SECONDS)
        try:
            conn.connect()
        except ssl.SSLError as error:
            problem = getattr(error, "verify_message", None) or error.reason
            next = "Check CREWLOG_URL. For a private certificate authority, set SSL_CERT_FILE."
            cause = self._unreachable(f"failed the TLS handshake ({problem})", next)
        except ConnectionRefusedError:
            cause = self._unreachable("is not running", "Start it with `crewlog serve`, or set CREWLOG_URL.")
        except OSError as error:
            cause = self._unreachable(f"cannot be reached ({error.strerror or error})", _CHECK_URL)
        else:
            return conn
        conn.close()
        raise Passing(cause, unsure=True) if patient else cause

    def _read(self, action: Action, response: http.client.HTTPResponse) -> Answer:
        status = response.status
        if 300 <= status < 400:
            reason = f"{self.address.url} answered with a redirect, which is never followed with a token."
            raise failure("client.not_crewlog", reason, "Set CREWLOG_URL to the server's final address.")
        body, raw = _object_in(response)
        if status == 200 and body is not None and (action["kind"] != "query" or "position" in body):
            return Answer(body, raw)
        if body and status != 200 and all(isinstance(body.get(name), str) for name in ("rule", "reason", "next")):
            cause = Failure(body, raw)
        elif status in _BUSY:
            cause = self._unreachable(f"is unavailable (HTTP {status})", "Try again later.")
        else:
            cause = self._foreign(f"HTTP {status} and no Crewlog reply")
        if status in _BUSY:
            raise Passing(cause, unsure=status != 429, retry_after=response.getheader("Retry-After", ""))
        raise cause

    def _unreachable(self, problem: str, next: str) -> Failure:
        return failure("client.unreachable", f"The server at {self.address.url} {problem}.", next)

    def _foreign(self, what: str) -> Failure:
        return failure("client.not_crewlog", f"{self.address.url} answered with {what}.", _CHECK_URL)


def _request(action: Action, args: Json) -> tuple[str, bytes | None]:
    # Lone surrogates are passed on, for the server to refuse by field.
    if action["method"] == "GET":
        given = {name: _in_query(value) for name, value in args.items() if value is not None}
        return f"{action['path']}?{urlencode(given, errors='surrogatepass')}", None
    body = json.dumps(args, ensure_ascii=False, separators=(",", ":")).encode(errors="surrogatepass")
    if len(body) > largest_request():
        raise too_large("The request")
    return action["path"], body


def _in_query(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _object_in(response: http.client.HTTPResponse) -> tuple[Json | None, str]:
    if "json" not in response.getheader("Content-Type", ""):
        return None, ""
    try:
        raw = response.read().decode()
        body = json.loads(raw)
    except (ValueError, RecursionError):
        return None, ""
    return body if isinstance(body, dict) else None, raw
