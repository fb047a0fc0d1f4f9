"""What Crewlog is measured against. Each stands in for the gate, behind the same routes and MCP endpoint."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from uuid import UUID, uuid4

import msgspec
from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event
from psycopg.conninfo import conninfo_to_dict

from domain.refusals import Refusal
from projections.reader import Reply

_THREADS = 8  # and as many connections


class Written(Reply):
    task: str
    version: int
    state: str
    attempt: str


class Empty:
    """Reads the request and answers: the ceiling for any handler."""

    async def call(self, name: str, raw: Any, *credentials: Any, **options: Any) -> Reply:
        return Written("BENCH-1", 1, "ready", "att_0")

    async def recognise(self, secret: str | None) -> None:
        return None

    def end_waits(self) -> None:
        return None

    async def healthy(self) -> bool:
        return True


class Task(Aggregate):
    """The life cycle's five events as the library's tutorial would write them, with no access rules."""

    def __init__(self, project: str, title: str, criteria: list[str]) -> None:
        self.project, self.title, self.criteria = project, title, criteria
        self.state, self.attempt = "ready", ""

    @event("Claimed")
    def claim(self, attempt: str) -> None:
        self.state, self.attempt = "active", attempt

    @event("Checkpointed")
    def checkpoint(self, checkpoint: str, next_step: str) -> None:
        self.progress = checkpoint, next_step

    @event("Submitted")
    def submit(self, revision: str, evidence: list[dict[str, Any]]) -> None:
        self.state, self.revision, self.evidence = "review", revision, evidence

    @event("Approved")
    def approve(self, revision: str) -> None:
        self.state = "done"


class Stock(Empty):
    """The same writes through `eventsourcing`'s own Postgres recorder, which is synchronous."""

    def __init__(self, url: str) -> None:
        given = {"password": "unused", **conninfo_to_dict(url)}
        env = {f"POSTGRES_{name.upper()}": str(value) for name, value in given.items()}
        self._app: Application[UUID] = Application(
            {**env, "PERSISTENCE_MODULE": "eventsourcing.postgres", "POSTGRES_POOL_SIZE": str(_THREADS)}
        )
        self._threads = ThreadPoolExecutor(_THREADS)

    async def call(self, name: str, raw: Any, *credentials: Any, **options: Any) -> Reply:
        args = msgspec.json.decode(raw) if isinstance(raw, bytes) else raw
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._write, name, args)

    def _write(self, name: str, args: dict[str, Any]) -> Reply:
        if name == "task_create":
            task = Task(args["project"], args["title"], args["criteria"])
        else:
            task = self._app.repository.get(UUID(args["task"]))
            if task.version != args["version"]:
                raise Refusal("version.stale", "The task has changed.", "Read it again.")
        match name:
            case "task_claim":
                task.claim(uuid4().hex)
            case "task_checkpoint":
                task.checkpoint(args["checkpoint"], args["next_step"])
            case "task_submit":
                task.submit(args["revision"], args["evidence"])
            case "task_approve":
                task.approve(args["revision"])
        self._app.save(task)
        return Written(str(task.id), task.version, task.state, task.attempt)
