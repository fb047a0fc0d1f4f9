"""A large backlog, most of it waiting on dependencies: search and claim-next."""

import contextlib
import time
from collections.abc import Callable
from http.client import HTTPConnection
from statistics import median, quantiles
from typing import Any
from urllib.parse import urlencode

import msgspec
import psycopg
from rich.table import Table

from ops.bench.lab import Lab
from ops.bench.load import Failed
from ops.bench.seed import backlog

# The seed's words are all common: each is in about half of the tasks, and a sixth of the titles.
QUERIES = {
    "a common word": "cache",
    "two common words": "retry webhook",
    "six common words": "login export invoice upload schema button",
    "a rarer word": "area7",
    "a common and a rare word": "cache 4321",
    "an identifier": "load_area7_cache",
    "a key": "WEB-77",
    "a Chinese word": "登录",
    "no match": "cache zebra",
}
_SEARCHES = 15
_CLAIMS = 200


def measure(lab: Lab, quick: bool, say: Callable[[str], None]) -> dict[str, Any]:
    tasks, url = 10_000 if quick else 100_000, lab.database()
    server = lab.crewlog(url)
    say(f"writing {tasks:,} tasks")
    made = backlog(url, tasks)
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("VACUUM ANALYZE")  # as autovacuum would have done
        [(waiting,)] = db.execute("SELECT count(*) FROM views.tasks WHERE team = %s AND waiting", (made.team,))
    say("searching and claiming")
    with contextlib.closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as conn:

        def timed(method: str, path: str, body: bytes | None = None) -> tuple[float, Any]:
            started = time.perf_counter()
            conn.request(method, path, body, {"Authorization": f"Bearer {made.tokens['agent0'].token}"})
            response = conn.getresponse()
            reply, spent = response.read(), (time.perf_counter() - started) * 1000
            if response.status != 200:
                raise Failed(reply.decode())
            return spent, msgspec.json.decode(reply)

        searches = {}
        for name, query in QUERIES.items():
            runs = [timed("GET", f"/api/queries/search?{urlencode({'query': query})}") for _ in range(_SEARCHES)]
            searches[name] = _figures(runs) | {"results": len(runs[0][1]["results"])}
        claims = [timed("POST", "/api/commands/task_claim_next", b'{"project":"WEB"}') for _ in range(_CLAIMS)]
    if not all(reply["task"] for _, reply in claims):
        raise Failed("claim-next ran out of tasks")
    return {"planning": {"tasks": tasks, "waiting": waiting, "search": searches, "claim_next": _figures(claims)}}


def _figures(runs: list[tuple[float, Any]]) -> dict[str, float]:
    times = [spent for spent, _ in runs]
    return {"median_ms": round(median(times), 1), "p90_ms": round(quantiles(times, n=10)[-1], 1)}


def table(result: dict[str, Any]) -> Table:
    found = result["planning"]
    title = f"{found['tasks']:,} tasks, {found['waiting']:,} of them waiting (one client, over REST)"
    shown = Table("Call", "Median ms", "p90 ms", "Results", title=title)
    rows = {f"Search for {name}": figures for name, figures in found["search"].items()}
    for name, figures in (rows | {"Claim next": found["claim_next"]}).items():
        shown.add_row(name, str(figures["median_ms"]), str(figures["p90_ms"]), str(figures.get("results", "")))
    return shown
