"""How long `crewlog import` takes for a large backlog, and then to find nothing new, and `crewlog export`."""

import json
import os
import time
from collections.abc import Callable
from typing import Any

from rich.table import Table

from ops.bench.lab import PROJECT, Lab, cpu_seconds
from ops.bench.load import Failed

TARGET_SECONDS = 10  # for 10,000 tasks


def measure(lab: Lab, quick: bool, say: Callable[[str], None]) -> dict[str, Any]:
    url, tasks, backlog = lab.database(), 1000 if quick else 10_000, lab.folder / "issues.jsonl"
    server = lab.crewlog(url)
    variables = {"CREWLOG_URL": f"http://127.0.0.1:{server.port}", "CREWLOG_TOKEN": lab.team(url, server, 0).admin}
    backlog.write_text("".join(json.dumps(_issue(number)) + "\n" for number in range(tasks)))

    postgres = lab.postgres

    def cpu() -> dict[str, float]:
        times = os.times()
        client = times.children_user + times.children_system
        return {"client_cpu": client, "server_cpu": cpu_seconds(server.process), "postgres_cpu": cpu_seconds(postgres)}

    def timed(step: str, expected: str, *argv: str) -> dict[str, float]:
        say(f"{step}, {tasks:,} tasks")
        before = cpu()
        log, started = lab.folder / f"{step}.log", time.perf_counter()
        code = lab.launch([*argv, "--project", PROJECT], log, **variables).wait()
        seconds = time.perf_counter() - started
        if code or expected not in log.read_text():
            raise Failed(log.read_text()[-2000:])
        spent = {name: round(used - before[name], 2) for name, used in cpu().items()}
        return {"elapsed": round(seconds, 2), **spent}

    bring = ("import", str(backlog), "--from", "beads")
    seconds = {
        "import": timed("import", f"{tasks} created", *bring),
        "again": timed("again", f"{tasks} unchanged", *bring),
        "export": timed("export", f'"{PROJECT}-{tasks}"', "export"),
    }
    return {"importing": {"tasks": tasks, "seconds": seconds}}


def _issue(number: int) -> dict[str, Any]:
    """Each has a label, two criteria and a comment. Most wait on another, a quarter are done, a fifth are subtasks."""
    edges = [{"depends_on_id": f"b-{number - 1}", "type": "blocks"}] if number % 10 > 1 else []
    if number % 10 > 7:
        edges.append({"depends_on_id": f"b-{number - number % 10}", "type": "parent-child"})
    return {
        "id": f"b-{number}",
        "title": f"Move part {number} to the new service",
        "description": "It still calls the old one, which is going away. " * 5,
        "acceptance_criteria": "- The tests pass\n- The old call is gone",
        "status": "closed" if number % 4 == 1 else "open",
        "priority": number % 5,
        "labels": [f"area-{number % 20}"],
        "dependencies": edges,
        "comments": [{"author": "kim", "text": "Mind the retries.", "created_at": "2026-05-01T09:00:00Z"}],
    }


def table(results: dict[str, Any]) -> Table:
    result = results["importing"]
    shown = Table(
        "Step",
        "Seconds",
        "Client CPU",
        "Server CPU",
        "Postgres CPU",
        title=f"{result['tasks']:,} tasks",
        caption=f"Target: {TARGET_SECONDS} s for 10,000",
    )
    for step, seconds in result["seconds"].items():
        shown.add_row(step, *map(str, seconds.values()))
    return shown
