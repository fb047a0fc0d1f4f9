"""What a vendor's module works with: one connector, one credential, and JSON over the guarded line."""

import json
import re
import time
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import httpx2

from commands.outside.network import Failure, Line
from domain.connectors import Connector
from domain.tokens import SECRET

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_RULES = {401: "connector.key_refused", 403: "connector.key_refused", 404: "outside.not_found"}


@dataclass(frozen=True)
class Item:
    """An issue in a tracker."""

    key: str
    title: str
    description: str
    status: str
    url: str


@dataclass
class Link:
    connector: Connector
    line: Line
    board: str  # where people reach this server
    key: str | None = field(repr=False)
    changing: bool = False  # a request that changes something may have left

    async def json(self, method: str, path: str, headers: dict[str, str], body: Any = None, **how: Any) -> Any:
        return parsed(await self.send(method, path, headers, body, **how))

    async def send(
        self, method: str, path: str, headers: dict[str, str], body: Any = None, *, reads: bool = False
    ) -> httpx2.Response:
        self.changing |= method != "GET" and not reads
        return await self.line.client(headers).request(method, self.connector.setup.url.rstrip("/") + path, json=body)

    def clean(self, text: str) -> str:
        """Outside text that is fit to store. Services echo credentials, in errors above all."""
        if key := self.key:
            for secret in (key, *(part for part in key.split(":")[1:] if len(part) >= 8)):
                once = json.dumps(secret)[1:-1]
                encoded = b64encode(secret.encode()).decode().rstrip("=")
                for form in (
                    encoded,
                    json.dumps(once)[1:-1],
                    once,
                    once.replace("/", "\\/"),
                    quote(secret, ""),
                    secret,
                ):
                    text = text.replace(form, "[key]")
        return _UNSTORABLE.sub("\ufffd", SECRET.sub("[token]", text))


def parsed(response: httpx2.Response) -> Any:
    if failure := failure_of(response, response.text if response.is_error else ""):
        raise failure
    return response.json()


def failure_of(response: httpx2.Response, detail: str = "") -> Failure | None:
    status, headers = response.status_code, response.headers
    if status == 429 or (status == 403 and ("retry-after" in headers or headers.get("x-ratelimit-remaining") == "0")):
        return rate_limited(headers)
    if status >= 500 or status == 408:
        return Failure("connector.failed", detail, unsure=True)
    return Failure(_RULES.get(status, "outside.refused"), detail) if status >= 400 else None


def rate_limited(headers: httpx2.Headers) -> Failure:
    def number(name: str) -> int:
        return int(value) if re.fullmatch("[0-9]{1,15}", value := headers.get(name, "")) else 0

    reset = number("x-ratelimit-reset") or number("x-ratelimit-requests-reset") // 1000
    seconds = number("retry-after") or (reset - int(time.time()) if reset else 60)
    return Failure("connector.rate_limited", retry_after=min(max(seconds, 1), 86_400))
