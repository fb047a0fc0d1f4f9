"""A large team with a year of history, made quickly through the real handlers.

Each call of `gate.operate` runs one stretch of a task's life, and a wave of them is committed in a few batches.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from random import Random
from typing import Any

import uvloop

from commands.admission import Call, admit, prepare
from commands.catalog import CATALOG
from commands.gate import Gate
from commands.log.batch import Tx
from commands.log.database import Clock
from commands.teams import found, team_id
from commands.tokens import Minted, mint
from domain.refusals import CallRefused, Refusal, Refused

PROJECTS = {"WEB": 50, "API": 25, "APP": 15, "OPS": 9.5, "DOCS": 0.5}  # with their shares of the tasks
PEOPLE = {"maintainer": "member", "auditor": "auditor", "member": "member", "other": "member"}
AGENTS = 20
YEAR = timedelta(days=365)

_WAVE = 500
_WORDS = (
    "add fix retry cache index login export report search page form token queue limit timeout test billing invoice "
    "upload schema migration button layout error handler session webhook the a for when with after before and in"
)


@dataclass
class Seeded:
    team: str
    tokens: dict[str, Minted] = field(default_factory=dict)  # by handle: admin, PEOPLE, agent0 and so on
    tasks: int = 0
    events: int = 0
    began: datetime = field(default_factory=lambda: datetime.now(UTC) - YEAR)


class _Calendar(Clock):
    today = datetime.min.replace(tzinfo=UTC)

    def now(self) -> datetime:
        return self.today


def seed(url: str, *, tasks: int = 0, events: int = 0, progress: Callable[[Seeded], None] = lambda _: None) -> Seeded:
    """Add a team with at least this many tasks and events. Most tasks are done, and some are in every other state.

    `maintainer` maintains every project. `admin` maintains DOCS alone, so sees little but changes of access.
    """
    return uvloop.run(_seed(url, tasks, events, progress))


async def _seed(url: str, tasks: int, events: int, progress: Callable[[Seeded], None]) -> Seeded:
    clock, story = _Calendar(), _Story(Seeded(team_id("bench", unique=True)))
    made = story.made
    clock.today = made.began
    async with Gate(url, clock=clock).running() as gate:
        for step in story.setting_up():
            await gate.operate(made.team, step)
        created: list[Any] = []
        submitted: list[Any] = []
        while made.tasks < tasks or made.events < events:
            clock.today = made.began + YEAR * min(
                done / all for done, all in ((made.tasks, tasks), (made.events, events)) if all
            )
            size = _WAVE if made.events < events else min(_WAVE, tasks - made.tasks)
            waves = (
                [partial(story.review, task) for task in submitted if task],
                [partial(story.work, task) for task in created],
                [partial(story.create, made.tasks + number) for number in range(size)],
            )
            _, submitted, created = await asyncio.gather(
                *(asyncio.gather(*(gate.operate(made.team, step) for step in wave)) for wave in waves)
            )
            made.tasks += size
            made.events = await gate.operate(made.team, lambda tx: tx.position)
            progress(made)
    return made


def backlog(url: str, tasks: int) -> Seeded:
    """Add a team whose tasks are all ready. Nine in ten wait on another, and are more urgent than those that do not."""
    return uvloop.run(_backlog(url, tasks))


async def _backlog(url: str, tasks: int) -> Seeded:
    story = _Story(Seeded(team_id("bench", unique=True), tasks=tasks))
    team, free = story.made.team, list[str]()
    async with Gate(url).running() as gate:
        for step in story.setting_up():
            await gate.operate(team, step)
        for first in range(0, tasks, _WAVE):
            numbers = range(first, min(first + _WAVE, tasks))
            waits_on = {n: free[n % len(free)] if free and n % 10 else None for n in numbers}
            made = await asyncio.gather(*(gate.operate(team, partial(story.plan, *each)) for each in waits_on.items()))
            free = [key for key, dependency in zip(made, waits_on.values(), strict=True) if not dependency]
    return story.made


class _Story:
    """A step may be run again, so its luck depends only on its task."""

    def __init__(self, made: Seeded) -> None:
        self.made = made
        luck = Random(0)
        self._sentences = [" ".join(luck.choices(_WORDS.split(), k=luck.randint(5, 30))) for _ in range(1000)]

    def call(self, tx: Tx, who: str, name: str, /, **args: Any) -> Any:
        """A handler refuses before it emits, so there is nothing to undo."""
        call = Call("mcp" if who.startswith("agent") else "rest")
        prepare(call, CATALOG, name, args, None, None)
        action, parsed = admit(tx.identify(self.made.tokens[who].token_id, call.via), call)
        return action.handler(tx, parsed)

    def refused(self, tx: Tx, who: str, name: str, /, **args: Any) -> None:
        try:
            self.call(tx, who, name, **args)
        except Refusal as refusal:
            tx.note(Refused, CallRefused(name, refusal.rule), args["task"].rpartition("-")[0], args["task"])

    def setting_up(self) -> list[Callable[[Tx], object]]:
        tokens, call = self.made.tokens, self.call

        def start(tx: Tx) -> None:
            tokens["admin"] = found(tx, "Benchmark", "admin")

        def person(handle: str, tx: Tx) -> None:
            call(tx, "admin", "team_member", handle=handle, role=PEOPLE[handle])
            tokens[handle] = mint(tx, handle, handle)

        def project(key: str, tx: Tx) -> None:
            call(tx, "admin", "project_create", key=key, name=key.title())
            for handle, role in (("maintainer", "maintainer"), ("member", "member"), ("other", "member")):
                call(tx, "admin", "project_member", project=key, handle=handle, role=role)

        def leave(key: str, tx: Tx) -> None:
            call(tx, "admin", "project_member", project=key, handle="admin", role="remove")

        def agent(number: int, tx: Tx) -> None:
            owner, handle = ("member", "other")[number % 2], f"agent{number}"
            call(tx, owner, "agent_create", handle=handle)
            tokens[handle] = call(tx, owner, "token_create", agent=handle, projects=["*"])

        return [
            start,
            *(partial(person, handle) for handle in PEOPLE),
            *(partial(project, key) for key in PROJECTS),
            *(partial(leave, key) for key in PROJECTS if key != "DOCS"),
            *(partial(agent, number) for number in range(AGENTS)),
        ]

    def create(self, number: int, tx: Tx) -> dict[str, Any]:
        luck = Random(number)
        [project] = luck.choices(list(PROJECTS), list(PROJECTS.values()))
        title, description, *criteria = luck.choices(self._sentences, k=4)
        args = {"title": f"{title[:60]} {number}", "description": description, "criteria": criteria}
        who = luck.choice(("member", "other"))
        return _at(self.call(tx, who, "task_create", project=project, priority=luck.randint(0, 4), **args))

    def plan(self, number: int, dependency: str | None, tx: Tx) -> str:
        luck = Random(number)
        title, description, criterion = luck.choices(self._sentences, k=3)
        description += f" load_area{number % 50}_cache" + " 修复登录页面" * (number % 20 == 0)
        args: dict[str, Any] = {"title": f"{title[:40]} {number}", "description": description, "criteria": [criterion]}
        if dependency:
            args |= {"project": dependency.rpartition("-")[0], "dependencies": [dependency], "priority": 1}
        else:
            [args["project"]] = luck.choices(list(PROJECTS), list(PROJECTS.values()))
        key: str = self.call(tx, "member", "task_create", **args).task
        return key

    def work(self, task: dict[str, Any], tx: Tx) -> dict[str, Any] | None:
        """Returns the task if it is now in review."""
        luck, key = Random(task["task"]), task["task"]
        fate, number = luck.random(), int(AGENTS * luck.random() ** 3)  # a few agents do most of the work
        me, words = f"agent{number}", partial(luck.choice, self._sentences)
        if fate < 0.05:
            return None
        if fate < 0.07:
            self.call(tx, "member", "task_state", **task, state="cancelled")
            return None
        claim = self.call(tx, me, "task_claim", **task, session_ref=f"session-{key}")
        held = {**_at(claim), "attempt": claim.attempt}
        if luck.random() < 0.3:
            self.refused(tx, f"agent{(number + 1) % AGENTS}", "task_claim", **_at(claim))
        for _ in range(luck.randint(1, 4)):
            held |= _at(self.call(tx, me, "task_checkpoint", **held, checkpoint=words(), next_step=words()))
        if luck.random() < 0.8:
            self.call(tx, me, "comment_create", task=key, text=words())
        if fate < 0.08:
            self.call(tx, me, "task_state", **held, state="blocked", next_step=words())
        if fate < 0.09:
            return None
        revision = f"{luck.getrandbits(160):040x}"
        evidence = [{"criterion": n, "check": words(), "status": "pass", "revision": revision} for n in range(2)]
        done = self.call(tx, me, "task_submit", **held, revision=revision, evidence=evidence, summary=words())
        if luck.random() < 0.002:
            self.refused(tx, me, "task_approve", **_at(done), revision=revision)
        return {**_at(done), "revision": revision}

    def review(self, task: dict[str, Any], tx: Tx) -> None:
        fate = Random(task["revision"]).random()
        if fate < 0.02:
            self.call(tx, "maintainer", "task_request_changes", task=task["task"], version=task["version"], note="Redo")
        elif fate > 0.03:
            self.call(tx, "maintainer", "task_approve", **task)


def _at(reply: Any) -> dict[str, Any]:
    return {"task": reply.task, "version": reply.version}
