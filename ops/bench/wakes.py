"""How soon a mention launches a command, and what waiting agents cost the server."""

import asyncio
import os
import resource
import select
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import uvloop
from rich.table import Table

from ops.agent.runner.line import WAIT_SECONDS
from ops.bench.lab import Lab, Server, Team, cpu_seconds
from ops.bench.load import Failed, rest

_PATIENCE = 30


def measure(lab: Lab, quick: bool, say: Callable[[str], None]) -> dict[str, Any]:
    mentions, agents, wait = (30, 100, 5) if quick else (500, 1000, WAIT_SECONDS)
    _allow_descriptors(agents + 200)  # before the server starts, which inherits the limit
    url = lab.database()
    server = lab.crewlog(url)
    say(f"creating {agents:,} agents")
    team = lab.team(url, server, agents)
    say(f"{agents:,} agents wait, for {2 * wait} s")
    waiting = uvloop.run(_waiting(lab, server, team.agents, wait))
    say(f"{mentions} mentions")
    delays = _launches(lab, server, team, mentions)
    p99 = quantiles(delays, n=100, method="inclusive")[-1]
    launch = {"mentions": mentions, "p50_ms": round(median(delays) * 1000, 1), "p99_ms": round(p99 * 1000, 1)}
    return {"mention_to_launch": launch, "waiting": waiting}


def _allow_descriptors(needed: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY and hard < needed:
        raise Failed(f"It needs {needed} file descriptors, and `ulimit -Hn` allows {hard}.")
    if soft != resource.RLIM_INFINITY and soft < needed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))


def _launches(lab: Lab, server: Server, team: Team, mentions: int) -> list[float]:
    """Seconds from sending a mention until the launched command's first write, to a pipe that this process reads."""
    server.call(team.member, "agent_update", handle="agent0", version=1, runs_per_day=mentions + 1)
    with tempfile.TemporaryDirectory(prefix="crewlog-bench-") as folder:
        pipe, log = Path(folder, "launched"), Path(folder, "runner.log")
        os.mkfifo(pipe)
        variables = {"CREWLOG_URL": f"http://127.0.0.1:{server.port}", "CREWLOG_TOKEN": team.agents[0]}
        runner = lab.launch(["runner", "--", "tee", str(pipe)], log, XDG_STATE_HOME=folder, **variables)
        with pipe.open("r+b", buffering=0) as launched:
            try:
                return [_launch(server, team, launched.fileno(), log, number) for number in range(mentions + 1)][1:]
            finally:
                runner.terminate()
                runner.wait()


def _launch(server: Server, team: Team, launched: int, log: Path, number: int) -> float:
    began = time.perf_counter()
    server.call(team.member, "chat_post", text="@agent0 hello")
    if not select.select([launched], [], [], _PATIENCE)[0]:
        raise Failed(f"The runner launched nothing:\n{log.read_text()}")
    delay = time.perf_counter() - began
    while log.read_text().count(" done after ") <= number:
        if time.perf_counter() > began + _PATIENCE:
            raise Failed(f"A run did not end well:\n{log.read_text()}")
        time.sleep(0.01)
    os.read(launched, 65536)
    time.sleep(0.05)  # for the runner to be waiting again
    return delay


async def _waiting(lab: Lab, server: Server, tokens: list[str], wait: int) -> dict[str, Any]:
    """Agents arrive evenly over one wait. The next is measured, in which each calls again once."""
    postgres, polls = lab.postgres, [0]
    agents = [
        asyncio.create_task(_agent(server.port, token, wait, wait * number / len(tokens), polls))
        for number, token in enumerate(tokens)
    ]
    try:
        await _undisturbed(agents, wait)
        before = time.perf_counter(), cpu_seconds(server.process), cpu_seconds(postgres), polls[0]
        await _undisturbed(agents, wait)
        seconds = time.perf_counter() - before[0]
        return {
            "agents": len(tokens),
            "seconds": round(seconds),
            "polls": polls[0] - before[3],
            "server_cpu_percent": round((cpu_seconds(server.process) - before[1]) / seconds * 100, 2),
            "postgres_cpu_percent": round((cpu_seconds(postgres) - before[2]) / seconds * 100, 2),
            "server_mb": round(server.process.memory_info().rss / 1e6),
        }
    finally:
        for agent in agents:
            agent.cancel()
        await asyncio.gather(*agents, return_exceptions=True)


async def _undisturbed(agents: list["asyncio.Task[None]"], seconds: float) -> None:
    ended, _ = await asyncio.wait(agents, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    if ended:
        raise Failed(f"A waiting agent was turned away: {ended.pop().exception()}")


async def _agent(port: int, token: str, wait: int, delay: float, polls: list[int]) -> None:
    """As the runner calls: a new connection and a new key each time."""
    await asyncio.sleep(delay)
    while True:
        arguments = b'{"wait_seconds":%d,"lease_seconds":120,"idempotency_key":"%b"}' % (
            wait,
            uuid.uuid4().hex.encode(),
        )
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        try:
            writer.write(rest(b"wake_next", arguments, token.encode()))
            reply = await reader.readuntil(b"}")
        finally:
            writer.close()
        if b'"wake":null' not in reply:
            raise Failed(reply.decode())
        polls[0] += 1


def table(result: dict[str, Any]) -> Table:
    launch, waiting = result["mention_to_launch"], result["waiting"]
    caption = f"{launch['mentions']} mentions. {waiting['polls']:,} calls renewed their wait in {waiting['seconds']} s."
    shown = Table("Measure", "Result", "Goal", title="Wakes", caption=caption)
    shown.add_row("Mention to launch, p50", f"{launch['p50_ms']} ms", "")
    shown.add_row("Mention to launch, p99", f"{launch['p99_ms']} ms", "under 250 ms")
    agents = f"{waiting['agents']:,} waiting agents"
    shown.add_row(f"{agents}, server CPU", f"{waiting['server_cpu_percent']}% of a core", "under 5%")
    shown.add_row(f"{agents}, Postgres CPU", f"{waiting['postgres_cpu_percent']}% of a core", "")
    shown.add_row(f"{agents}, server memory", f"{waiting['server_mb']} MB", "")
    return shown
