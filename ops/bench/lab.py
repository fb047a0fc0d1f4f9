"""What a benchmark runs on: a throwaway Postgres, server processes and a team."""

import asyncio
import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import msgspec
import psutil
import psycopg

from commands.gate import Gate
from commands.log.schema import migrate
from commands.teams import found, team_id
from ops.bench.load import Failed
from ops.server.postgres import Cluster, embedded

PROJECT = "BENCH"
_START_SECONDS = 60


def cpu_seconds(process: psutil.Process) -> float:
    """Of a process and its children, those that have ended included."""
    total = 0.0
    for each in (process, *process.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])
    return total


@dataclass
class Server:
    port: int
    process: psutil.Process

    def request(self, method: str, path: str, token: str = "", body: bytes | None = None) -> tuple[int, bytes]:
        with contextlib.closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as conn:
            conn.request(method, path, body, {"Authorization": f"Bearer {token}"})
            response = conn.getresponse()
            return response.status, response.read()

    def call(self, token: str, action: str, **args: Any) -> Any:
        status, body = self.request("POST", f"/api/commands/{action}", token, msgspec.json.encode(args))
        if status != 200:
            raise Failed(body.decode())
        return msgspec.json.decode(body)


@dataclass
class Team:
    id: str
    admin: str  # a token; also the project's maintainer
    approver: str  # the admin's token for approving over MCP
    member: str
    agents: list[str]


class Lab:
    def __init__(self, folder: Path, cluster: Cluster, stack: contextlib.ExitStack) -> None:
        self.folder, self._cluster, self._stack = folder, cluster, stack
        self._databases = 0

    @property
    def postgres(self) -> psutil.Process:
        with psycopg.connect(self._cluster.url("postgres")) as conn:
            postmaster = psutil.Process(conn.info.backend_pid).parent()
        assert postmaster
        return postmaster

    def postgres_version(self) -> str:
        with psycopg.connect(self._cluster.url("postgres")) as conn:
            return "{}.{}".format(*divmod(conn.info.server_version, 10000))

    def database(self) -> str:
        self._databases += 1
        with psycopg.connect(self._cluster.url("postgres"), autocommit=True) as conn:
            conn.execute(f"CREATE DATABASE bench{self._databases}")
        return self._cluster.url(f"bench{self._databases}")

    def crewlog(self, url: str) -> Server:
        """`crewlog serve` as users run it, but for the rate limit."""
        migrate(url)
        return self.start("serve", "--database-url", url, "--rate-limit", "0")

    def start(self, *argv: str) -> Server:
        """Run a `crewlog` command that serves on `--port`, until the lab closes."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        log = self.folder / f"{port}.log"
        process = self.launch([*argv, "--port", str(port)], log)
        server, deadline = Server(port, psutil.Process(process.pid)), time.monotonic() + _START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                if server.request("GET", "/healthz")[0] == 200:
                    return server
            time.sleep(0.05)
        raise Failed(f"`crewlog {argv[0]}` did not start:\n{log.read_text()}")

    def launch(self, argv: list[str], log: Path, **variables: str) -> "subprocess.Popen[bytes]":
        env = {name: value for name, value in os.environ.items() if not name.startswith("CREWLOG_")}
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "crewlog_launcher", *argv],
                env=env | variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self._stack.callback(process.wait)
        self._stack.callback(process.terminate)
        return process

    def team(self, url: str, server: Server, agents: int) -> Team:
        """An admin who approves, and a member whose agents work."""
        team = team_id("bench", unique=True)
        admin = asyncio.run(_found(url, team))
        server.call(admin, "project_create", key=PROJECT, name="Benchmark")
        invite = server.call(admin, "team_member", handle="member", role="member")["invite"]
        member = server.call("", "invite_accept", invite=invite)["token"]
        server.call(admin, "project_member", handle="member", role="member")
        tokens = []
        for number in range(agents):
            server.call(member, "agent_create", handle=f"agent{number}")
            tokens.append(server.call(member, "token_create", agent=f"agent{number}", projects=["*"])["token"])
        return Team(team, admin, server.call(admin, "token_create", mcp_as_person=True)["token"], member, tokens)


async def _found(url: str, team: str) -> str:
    async with Gate(url).running() as gate:
        minted = await gate.operate(team, lambda tx: found(tx, "Benchmark", "admin"))
    assert minted.token
    return minted.token


@contextlib.contextmanager
def open_lab(parent: Path) -> Iterator[Lab]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="crewlog-bench-", dir=parent)))
        yield Lab(folder, stack.enter_context(embedded(folder / "data")), stack)
