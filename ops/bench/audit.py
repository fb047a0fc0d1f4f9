"""A long log: filtered audit pages, verification and a rebuild."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import combinations, product
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlencode

import msgspec
import psutil
import psycopg
from rich.table import Table

from ops.bench.lab import Lab, Server, cpu_seconds
from ops.bench.load import Failed
from ops.bench.seed import AGENTS, YEAR, Seeded, seed

READERS = ("auditor", "maintainer", "admin")
_RETIMED = 15


def measure(lab: Lab, quick: bool, say: Callable[[str], None]) -> dict[str, Any]:
    events, url = 50_000 if quick else 1_000_000, lab.database()
    server = lab.crewlog(url)
    say(f"writing {events:,} events")
    made = seed(url, events=events)
    with psycopg.connect(url, autocommit=True) as conn:
        conn.execute("VACUUM ANALYZE")  # as autovacuum would have done over the year
    return {"audit": measure_on(lab, server, url, made, say)}


def measure_on(lab: Lab, server: Server, url: str, made: Seeded, say: Callable[[str], None]) -> dict[str, Any]:
    say("reading pages")
    pages = {reader: _pages(server, made, reader) for reader in READERS}
    with tempfile.TemporaryDirectory(dir=lab.folder) as folder:
        log, where = f"{folder}/log.jsonl", ("--database-url", url)
        jobs = {
            "export": ("audit", "export", "--output", log),
            "verify_export": ("audit", "verify", log),
            "verify_log": ("admin", "verify", "--log-only", *where),
            "verify_views": ("admin", "verify", *where),
            "rebuild": ("admin", "rebuild", *where),
        }
        variables = {"CREWLOG_URL": f"http://127.0.0.1:{server.port}", "CREWLOG_TOKEN": _token(made, "auditor")}
        timed = {}
        for name, argv in jobs.items():
            say(name.replace("_", " "))
            timed[name] = _job(lab, list(argv), Path(folder, "said"), variables, made.events)
    return {"events": made.events, "pages": pages, "jobs": timed}


def _token(made: Seeded, handle: str) -> str:
    return made.tokens[handle].token or ""


def _filters(made: Seeded) -> Iterator[dict[str, str]]:
    """Each alone, in pairs and in threes, common and rare. Many combinations match nothing, which is the hard case."""
    values = {
        "project": ("WEB", "DOCS"),
        "task": ("WEB-7",),
        "actor": ("agent0", "maintainer", "admin"),
        "type": ("task.checkpointed", "task.approved", "token.created"),
        "rule": ("task.claimed", "access.person_only"),
        "token_id": (made.tokens["agent1"].token_id, made.tokens[f"agent{AGENTS - 1}"].token_id),
        "since": ((made.began + YEAR / 2).isoformat(),),
        "until": ((made.began + YEAR * 0.9).isoformat(),),
    }
    for count in range(4):
        for names in combinations(values, count):
            for chosen in product(*(values[name] for name in names)):
                yield dict(zip(names, chosen, strict=True))


def _pages(server: Server, made: Seeded, reader: str) -> dict[str, Any]:
    def page(query: str) -> tuple[float, bool]:
        started = time.perf_counter()
        status, body = server.request("GET", f"/api/queries/audit?{query}", _token(made, reader))
        spent = (time.perf_counter() - started) * 1000
        if status != 200:
            raise Failed(body.decode())
        reply = msgspec.json.decode(body)
        return spent, bool(reply["cursor"] and not reply["events"])

    queries = [urlencode({**filters, "order": order}) for filters in _filters(made) for order in ("asc", "desc")]
    once = {query: page(query) for query in queries}
    # One timing of thousands finds the machine's worst moment, so the slowest are timed again.
    suspects = sorted(once, key=once.__getitem__)[-_RETIMED:]
    slowest, query = max((median(page(query)[0] for _ in range(5)), query) for query in suspects)
    return {
        "count": len(queries),
        "empty_with_cursor": sum(unfinished for _, unfinished in once.values()),
        "median_ms": round(median(spent for spent, _ in once.values()), 1),
        "slowest_ms": round(slowest, 1),
        "slowest": query,
    }


def _job(lab: Lab, argv: list[str], log: Path, variables: dict[str, str], events: int) -> dict[str, float]:
    """A whole command, its start included."""
    postgres = lab.postgres
    before, started, peak = cpu_seconds(postgres), time.perf_counter(), 0
    process = lab.launch(argv, log, **variables)
    watched = psutil.Process(process.pid)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, watched.memory_info().rss)
        time.sleep(0.02)
    seconds, (_, status, used) = time.perf_counter() - started, ended
    if status:
        raise Failed(log.read_text())
    return {
        "events_per_second": round(events / seconds),
        "cpu_us": round((used.ru_utime + used.ru_stime) / events * 1e6, 1),
        "postgres_cpu_us": round((cpu_seconds(postgres) - before) / events * 1e6, 1),
        "peak_mb": round(peak / 1e6),
    }


def table(result: dict[str, Any]) -> Table:
    audit = result["audit"]
    shown = Table("Measure", "Result", "Detail", title=f"A log of {audit['events']:,} events (µs is CPU time an event)")
    for reader, pages in audit["pages"].items():
        detail = f"median {pages['median_ms']} ms of {pages['count']}; slowest: {pages['slowest']}"
        shown.add_row(f"Slowest page, {reader}", f"{pages['slowest_ms']} ms", detail)
    for name, job in audit["jobs"].items():
        detail = f"peak {job['peak_mb']} MB; {job['cpu_us']} µs, and {job['postgres_cpu_us']} µs in Postgres"
        shown.add_row(name.replace("_", " ").capitalize(), f"{job['events_per_second']:,} events/s", detail)
    return shown
