"""A delivered wake. Nothing from the server reaches a prompt, a path or git but through here."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from ops.agent.runner.launch.environment import TOKEN
from ops.client.manifest import Json

_KEY = "[A-Z][A-Z0-9_]{0,19}"
_TASK = _KEY + "-[0-9]{1,9}"
# Channels and requesters are left out: their names are words that someone chose.
_IDS = {
    "wake": "wake_[0-9]{1,19}",
    "delivery": "[0-9]{1,3}",
    "agent": "[a-z0-9][a-z0-9._-]{0,45}",
    "run": "task|chat",
    "kind": "[a-z_]{1,30}",
    "project": _KEY,
    "task": _TASK,
    "question": _TASK + "-Q[0-9]{1,9}",
    "approval": "apr_[0-9]{1,19}",
    "message": "[0-9]{1,19}",
}
_OPTIONAL = ("task", "question", "approval", "message")


class Malformed(Exception):
    """Names the field, and never quotes it."""


@dataclass(frozen=True)
class Wake:
    ids: dict[str, str]
    seconds: float  # how long its run may last
    token: str = field(repr=False)

    @classmethod
    def read(cls, reply: Json, lease_seconds: int) -> "Wake":
        wanted = [name for name in _IDS if name not in _OPTIONAL or reply.get(name) is not None]
        ids = {name: _checked(reply, name, _IDS[name]) for name in wanted}
        if (ids["run"] == "task") != ("task" in ids):
            raise Malformed("task")
        try:
            # Both are the server's times, so this machine's clock may be wrong.
            beyond_lease = datetime.fromisoformat(reply["deadline"]) - datetime.fromisoformat(reply["lease_until"])
        except (KeyError, TypeError, ValueError):
            raise Malformed("deadline") from None
        return cls(ids, lease_seconds + beyond_lease.total_seconds(), _checked(reply, "token", TOKEN.pattern))

    @property
    def task(self) -> str | None:
        return self.ids.get("task")

    @property
    def variables(self) -> dict[str, str]:
        return {f"CREWLOG_{name.upper()}": value for name, value in self.ids.items()}


def delivery_of(reply: Json) -> Json:
    """The arguments that name this run to the server."""
    return {"wake": reply["wake"], "delivery": reply.get("delivery")}


def _checked(reply: Json, name: str, pattern: str) -> str:
    value = reply.get(name)
    if not isinstance(value, str | int) or not re.fullmatch(pattern, str(value)):
        raise Malformed(name)
    return str(value)
