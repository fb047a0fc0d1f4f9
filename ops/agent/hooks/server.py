"""One call to the server. The client's own connection needs click, and retries for longer than a hook should."""

import http.client
import json
import os
from hashlib import sha256
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from ops.client.failure import Failure, failure

TIMEOUT_SECONDS = 4


class Server:
    def __init__(self) -> None:
        url = os.environ.get("CREWLOG_URL", "").strip() or "http://127.0.0.1:4600"
        self.url = url.rstrip("/").removesuffix("/mcp")
        self._parts = parts = urlsplit(self.url)
        self._token = os.environ.get("CREWLOG_TOKEN", "").strip()
        self.caller = sha256(f"{self.url} {self._token}".encode()).hexdigest()[:16]
        private = parts.scheme == "https" or (parts.scheme == "http" and _is_local(parts.hostname))
        if not private or "@" in parts.netloc or parts.query or parts.fragment:
            raise failure("client.settings", "CREWLOG_URL is not a plain HTTPS or loopback address.", "Correct it.")

    def report(self, report: dict[str, Any]) -> dict[str, Any]:
        """It carries no idempotency key, whose receipt would make a write of every heartbeat."""
        try:
            status, reply = self._post("/api/commands/session_report", json.dumps(report))
            if status == 200 and isinstance(reply["reporter"], str):
                return reply
            refusal = Failure({**reply, **{name: str(reply[name]) for name in ("rule", "reason", "next")}})
        except (OSError, http.client.HTTPException, ValueError, KeyError, TypeError):
            raise failure("client.unreachable", f"{self.url} gave no Crewlog reply.", "Try again later.") from None
        raise refusal

    def _post(self, path: str, body: str) -> tuple[int, dict[str, Any]]:
        kind = http.client.HTTPSConnection if self._parts.scheme == "https" else http.client.HTTPConnection
        conn = kind(self._parts.netloc, timeout=TIMEOUT_SECONDS)
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        try:
            conn.request("POST", self._parts.path + path, body, headers)
            response = conn.getresponse()
            return response.status, json.loads(response.read(65536))
        finally:
            conn.close()


def _is_local(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False
