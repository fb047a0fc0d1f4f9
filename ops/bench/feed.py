"""How soon a change reaches the feed's subscribers, on the process that wrote it and on another."""

import asyncio
import re
import time
from collections.abc import Callable
from statistics import median, quantiles
from typing import Any

import uvloop
from rich.table import Table

from ops.bench.lab import Lab, Server, Team
from ops.bench.load import Failed

SUBSCRIBERS = 500
_WRITES_A_SECOND = 13  # no multiple of the follower's polling, so that writes fall all over its cycle
_SUBJECT = re.compile(rb'"subject":"([^"]+)"')
_GET = b"GET /api/changes HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer %b\r\n\r\n"


def measure(lab: Lab, quick: bool, say: Callable[[str], None]) -> dict[str, Any]:
    url, writes = lab.database(), 30 if quick else 300
    writer, other = lab.crewlog(url), lab.crewlog(url)
    team = lab.team(url, writer, 50)
    result: dict[str, Any] = {"subscribers": SUBSCRIBERS, "writes": writes}
    for name, server in (("same_process", writer), ("other_process", other)):
        say(f"{SUBSCRIBERS} subscribers on the {name.replace('_', ' ')}")
        delays = uvloop.run(_delays(writer, server, team, name, writes))
        p99 = quantiles(delays, n=100, method="inclusive")[-1]
        result[name] = {"p50_ms": round(median(delays) * 1000, 1), "p99_ms": round(p99 * 1000, 1)}
    return {"feed": result}


class _Subscriber(asyncio.Protocol):
    def __init__(self) -> None:
        self.heard: list[tuple[float, bytes]] = []
        self.greeted = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self.heard.append((time.perf_counter(), data))
        self.greeted.set()


async def _delays(writer: Server, server: Server, team: Team, name: str, writes: int) -> list[float]:
    """From sending a write, which is before its commit, until each subscriber has read of it."""
    loop = asyncio.get_running_loop()
    links = [await loop.create_connection(_Subscriber, "127.0.0.1", server.port) for _ in range(SUBSCRIBERS)]
    for number, (transport, subscriber) in enumerate(links):
        transport.write(_GET % team.agents[number % len(team.agents)].encode())
        await subscriber.greeted.wait()
    sent = await asyncio.to_thread(_write, writer, team, name, writes)
    await asyncio.sleep(1)
    for transport, _ in links:
        transport.close()
    delays = [at - sent[task] for _, each in links for at, data in each.heard for task in _SUBJECT.findall(data)]
    if len(delays) != writes * SUBSCRIBERS:
        raise Failed(f"Subscribers heard {len(delays)} changes of {writes * SUBSCRIBERS}.")
    return delays


def _write(server: Server, team: Team, name: str, writes: int) -> dict[bytes, float]:
    sent = {}
    for number in range(writes):
        began = time.perf_counter()
        sent[server.call(team.admin, "task_create", title=f"{name} {number}", criteria=["ok"])["task"].encode()] = began
        time.sleep(max(began + 1 / _WRITES_A_SECOND - time.perf_counter(), 0))
    return sent


def table(result: dict[str, Any]) -> Table:
    feed = result["feed"]
    shown = Table("Subscribers on", "p50 ms", "p99 ms", title=f"From a write to {feed['subscribers']} subscribers")
    for name in ("same_process", "other_process"):
        shown.add_row(f"the {name.replace('_', ' ')}", str(feed[name]["p50_ms"]), str(feed[name]["p99_ms"]))
    return shown
