"""One try at a report. The next hook is the retry."""

from hashlib import sha256

from ops.client import settings
from ops.client.connection import Connection, Passing
from ops.client.failure import failure
from ops.client.manifest import Json, actions

TIMEOUT_SECONDS = 4


class Server:
    def __init__(self) -> None:
        address, token = settings.address(), settings.token()
        self._connection = Connection(address, token)
        self.url = address.url
        self.caller = sha256(f"{self.url} {token}".encode()).hexdigest()[:16]

    def report(self, report: Json) -> Json:
        """It carries no idempotency key, whose receipt would make a write of every heartbeat."""
        try:
            reply = self._connection.exchange(actions()["session_report"], report, TIMEOUT_SECONDS, patient=False).body
        except Passing as passing:
            raise passing.cause from None
        if not isinstance(reply.get("reporter"), str):
            raise failure("client.not_crewlog", f"{self.url} gave no Crewlog reply.", "Check CREWLOG_URL.")
        return reply
