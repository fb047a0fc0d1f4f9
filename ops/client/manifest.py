"""What the client knows of the catalog. `python -m ops.generate` writes the file, so that no server code loads."""

import json
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypedDict

Json = dict[str, Any]

MANIFEST = Path(__file__).with_name("manifest.json")


class Action(TypedDict):
    name: str
    command: str
    kind: str
    method: str
    path: str
    description: str
    on_board: bool  # where the help lists it
    positional: list[str]
    credential: str | None
    version_of: Literal["task", "agent"] | None  # whose version may be looked up
    schema: Json


@cache
def _manifest() -> Any:
    return json.loads(MANIFEST.read_bytes())


def actions() -> dict[str, Action]:
    found: dict[str, Action] = _manifest()["actions"]
    return found


def largest_request() -> int:
    return int(_manifest()["largest_request"])


def route(name: str, kind: str) -> tuple[str, str]:
    return ("POST", f"/api/commands/{name}") if kind == "command" else ("GET", f"/api/queries/{name}")
