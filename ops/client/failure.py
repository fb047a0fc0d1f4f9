"""Why a call did not succeed. The client's own reasons take the shape of the server's refusals."""

import json
from typing import Any

from ops.client.manifest import Json


class Failure(Exception):
    def __init__(self, body: Json, raw: str | None = None) -> None:
        super().__init__(body["rule"])
        self.rule: str = body["rule"]
        self.body = body
        self.raw = raw or json.dumps(body)
        self.unsure = False  # a write may have happened all the same
        self.hint: str | None = None  # what to do about it in a shell


def failure(rule: str, reason: str, next: str, **facts: Any) -> Failure:
    return Failure({"rule": rule, "reason": reason, "next": next, **facts})
