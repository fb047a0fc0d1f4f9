"""Whole task life cycles in one team, beside an empty handler and `eventsourcing`'s stock recorder."""

import time
from collections.abc import Callable
from statistics import median, quantiles
from typing import Any

import uvloop
from rich.table import Table

from ops.bench.lab import Lab, Server, Team, cpu_seconds
from ops.bench.load import INTERFACES, drive, life_cycles

CLIENTS = 64
SYSTEMS = ("crewlog", "empty", "stock")


def measure(lab: Lab, quick: bool, say: Callable[[str], None]) -> dict[str, Any]:
    rounds, seconds = (3, 0.5) if quick else (5, 2.0)
    url = lab.database()
    servers = {
        "crewlog": lab.crewlog(url),
        "empty": lab.start("bench", "--serve", "empty"),
        "stock": lab.start("bench", "--serve", lab.database()),
    }
    idle = servers["crewlog"].process.memory_info().rss
    team = lab.team(url, servers["crewlog"], CLIENTS)
    loads = [(interface, system, CLIENTS) for interface in INTERFACES for system in SYSTEMS]
    loads += [("rest", system, 1) for system in ("crewlog", "stock")]
    samples: dict[tuple[str, str, int], list[dict[str, float]]] = {load: [] for load in loads}
    # Interleaved, so that a noisy moment falls on every system alike. Round 0 only warms up.
    for number in range(rounds + 1):
        say(f"round {number} of {rounds}" if number else "warming up")
        for interface, system, clients in loads:
            sample = _sample(lab, servers[system], team, interface, clients, seconds if number else 0.2)
            if number:
                samples[interface, system, clients].append(sample)
    medians = {load: {key: median(run[key] for run in runs) for key in runs[0]} for load, runs in samples.items()}
    return {
        **{name: _summary({system: medians[name, system, CLIENTS] for system in SYSTEMS}) for name in INTERFACES},
        "lone_write_ms": {system: round(medians["rest", system, 1]["p50_ms"], 2) for system in ("crewlog", "stock")},
        "idle_server_mb": round(idle / 1e6),
    }


def _sample(lab: Lab, server: Server, team: Team, interface: str, clients: int, seconds: float) -> dict[str, float]:
    scripts = [
        life_cycles(INTERFACES[interface], agent.encode(), team.approver.encode()) for agent in team.agents[:clients]
    ]
    postgres = lab.postgres
    before = cpu_seconds(server.process), cpu_seconds(postgres), time.process_time()
    run = uvloop.run(drive(server.port, scripts, seconds))
    spent_on_load = time.process_time() - before[2]
    calls = len(run.waits)
    return {
        "rate": calls / run.seconds,
        "server_cpu_us": (cpu_seconds(server.process) - before[0]) / calls * 1e6,
        "postgres_cpu_us": (cpu_seconds(postgres) - before[1]) / calls * 1e6,
        "load_cpu_us": spent_on_load / calls * 1e6,
        "p50_ms": median(run.waits) * 1000,
        "p99_ms": quantiles(run.waits * 2, n=100, method="inclusive")[-1] * 1000,
    }


def _summary(systems: dict[str, dict[str, float]]) -> dict[str, Any]:
    rates = {system: round(figures["rate"]) for system, figures in systems.items()}
    return {
        **rates,
        "times_stock": round(rates["crewlog"] / rates["stock"], 1),
        "share_of_empty": round(rates["crewlog"] / rates["empty"], 2),
        "detail": {
            system: {key: round(value, 1) for key, value in figures.items() if key != "rate"}
            for system, figures in systems.items()
        },
    }


def table(result: dict[str, Any]) -> Table:
    lone = result["lone_write_ms"]
    shown = Table(
        *("Interface", "System", "Calls/s", "Crewlog is", "p50 ms", "p99 ms", "Server µs", "Postgres µs", "Load µs"),
        title=f"Life-cycle writes, {CLIENTS} clients (medians; µs is CPU time a call)",
        caption=f"A lone client's write: {lone['crewlog']} ms, against stock's {lone['stock']} ms. "
        f"An idle server: {result['idle_server_mb']} MB.",
    )
    for interface in INTERFACES:
        rates = result[interface]
        ratios = {"crewlog": "", "empty": f"{rates['share_of_empty']:.0%}", "stock": f"{rates['times_stock']}x"}
        for system in SYSTEMS:
            figures = rates["detail"][system]
            keys = ("p50_ms", "p99_ms", "server_cpu_us", "postgres_cpu_us", "load_cpu_us")
            cells = (f"{rates[system]:,}", ratios[system], *(f"{figures[key]:,}" for key in keys))
            shown.add_row(interface, system, *cells, end_section=system == SYSTEMS[-1])
    return shown
