"""Web pages and the queries behind them, on a small team and a large one."""

import contextlib
import time
from collections.abc import Callable
from http.client import HTTPConnection
from statistics import median
from typing import Any

from rich.table import Table

from api.changes import COOKIE
from ops.bench.lab import Lab, Server
from ops.bench.load import Failed
from ops.bench.seed import seed

SMALL = 500
_TIMES = 30
_PATHS = (
    "/board",
    "/board?project=WEB&state=done",
    "/",
    "/tasks/WEB-100",
    "/insights",
    "/audit",
    "/api/queries/board",
    "/api/queries/inbox",
    "/api/queries/task_get?task=WEB-100",
    "/api/queries/whose_turn",
)


def measure(lab: Lab, quick: bool, say: Callable[[str], None]) -> dict[str, Any]:
    url, large = lab.database(), 5000 if quick else 100_000
    server, tokens = lab.crewlog(url), {}
    for name, tasks in (("small", SMALL), ("large", large)):
        say(f"making {tasks:,} tasks")
        tokens[name] = seed(url, tasks=tasks).tokens["maintainer"].token
    sessions = {name: server.call("", "browser_signin", secret=token)["secret"] for name, token in tokens.items()}
    say("timing")
    times = {
        path: {name: _median_ms(server, path, f"{COOKIE}={sessions[name]}", tokens[name]) for name in tokens}
        for path in _PATHS
    }
    return {"pages": {"tasks": {"small": SMALL, "large": large}, "median_ms": times}}


def _median_ms(server: Server, path: str, cookie: str, token: str | None) -> float:
    headers = {"Authorization": f"Bearer {token}"} if path.startswith("/api/") else {"Cookie": cookie}
    times = []
    with contextlib.closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as conn:
        for _ in range(_TIMES):
            began = time.perf_counter()
            conn.request("GET", path, headers=headers)
            response = conn.getresponse()
            response.read()
            times.append(time.perf_counter() - began)
            if response.status != 200:
                raise Failed(f"{path} answered {response.status}.")
    return round(median(times) * 1000, 1)


def table(result: dict[str, Any]) -> Table:
    pages = result["pages"]
    shown = Table("Path", *(f"{tasks:,} tasks" for tasks in pages["tasks"].values()), title="One client's median, ms")
    for path, times in pages["median_ms"].items():
        shown.add_row(path, *map(str, times.values()))
    return shown
