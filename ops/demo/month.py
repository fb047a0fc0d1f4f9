"""Four weeks in the life of a small team, so that every page has something to show."""

from datetime import datetime, timedelta
from random import Random
from typing import Any

from commands.log.database import Clock
from ops.client.manifest import Json
from ops.demo.cast import Person, at, held

DAYS = 28

_VERBS = ("Cache", "Speed up", "Translate", "Add tests for", "Fix the layout of", "Log errors in", "Simplify")
_THINGS = ("the basket", "order history", "the pricing page", "search", "the sign-up form", "invoices", "the footer")
_CARD = """Returning customers type their card again on every order.

- Keep only the provider's `payment_method` id
- Fall back to the **full form** when a card has expired"""
_CARD_CHECKS = {
    "A returning customer pays with a saved card in one step": "playwright test checkout/saved-card",
    "A declined card shows the bank's reason, and keeps the basket": "pytest tests/test_declines.py",
    "No card number reaches our logs": "scripts/scan-logs --pan",
}


class Calendar(Clock):
    """Starts in the past, and is moved towards the present."""

    behind = timedelta(days=DAYS + 1)

    def now(self) -> datetime:
        return super().now() - self.behind

    def set(self, **ago: float) -> None:
        self.behind = min(self.behind, timedelta(**ago))

    def wait(self, minutes: float) -> None:
        self.behind -= timedelta(minutes=minutes)


class Month:
    """Ana maintains both projects and reviews. Mia and Max own the agents, which call over REST for speed."""

    def __init__(self, ana: Person, calendar: Calendar) -> None:
        self.ana, self.calendar, self.luck = ana, calendar, Random(3)
        ana("project_create", key="WEB", name="Website", lease_seconds=7200)
        ana("project_create", key="API", name="Public API", lease_seconds=7200)
        self.mia, self.max = self._invite("mia"), self._invite("max")
        self.atlas, self.cedar = self._hire(self.mia, "atlas"), self._hire(self.mia, "cedar")
        self.birch = self._hire(self.max, "birch")

    def live(self) -> None:
        for days_ago in range(DAYS, 0, -1):
            self.calendar.set(days=days_ago)
            for _ in range(self.luck.randint(1, 4)):
                last = self._finish(self._task(f"{self.luck.choice(_VERBS)} {self.luck.choice(_THINGS)}"))
        self.calendar.set(minutes=170)
        self._claim(self.cedar, self._task("Move sessions out of Redis", project="API"))  # and it goes quiet
        self._reviews(last["task"])
        self._under_way()
        self._talk()
        self.calendar.set()

    def _reviews(self, done: str) -> None:
        self.calendar.set(minutes=55)
        criteria = list(_CARD_CHECKS)
        task = self._task(
            "Pay with a saved card", description=_CARD, criteria=criteria, priority=1, dependencies=[done]
        )
        for title in ("Remove a saved card", "One-tap reorder"):
            self._task(title, dependencies=[task["task"]])
        hold = self._claim(self.atlas, task)
        progress = {
            "checkpoint": "The picker works. Declines are mapped in `errors.ts`.",
            "next_step": "Check the logs",
        }
        hold |= at(self.atlas("task_checkpoint", **hold, **progress, branch="saved-cards"))
        self.calendar.set(minutes=24)
        checks = dict.fromkeys(_CARD_CHECKS.values(), "pass")
        self._submit(self.atlas, hold, checks, summary="Adds a saved-card picker. Expired cards use the full form.")
        criteria = ["Over 20 calls a second gets a 429", "The reply has `Retry-After`", "The limit is documented"]
        hold = self._claim(self.birch, self._task("Rate-limit search", project="API", criteria=criteria))
        self.calendar.set(minutes=16)
        sent = self._submit(self.birch, hold, {"pytest -k burst": "pass", "pytest -k retry_after": "fail"})
        self.birch.tries("task_approve", **sent)

    def _under_way(self) -> None:
        work = (
            (self.atlas, "Fix the double charge on slow networks", 0, "Reproduced it; writing the failing test"),
            (self.birch, "Show delivery dates in the basket", 2, "Running the browser tests"),
        )
        for agent, title, priority, status in work:
            self.calendar.wait(3)
            hold = self._claim(agent, self._task(title, priority=priority))
            agent("task_status", task=hold["task"], attempt=hold["attempt"], status=status)
            agent(
                "session_report",
                session=hold["task"],
                title="Claude Code",
                state="working",
                task=hold["task"],
                tool_open=True,
            )
            self.cedar.tries("task_claim", task=hold["task"], version=hold["version"])
        hold = self._claim(self.cedar, self._task("Send receipts from the new mail domain", priority=1))
        self.cedar("task_state", **hold, state="blocked", next_step="Add the DKIM record for mail.example.com.")
        self.cedar(
            "session_report", session="mail", title="Codex", state="needs_you", need="permission", task=hold["task"]
        )
        self._task("Page through orders with cursors", project="API", priority=1)
        self.mia("task_assign", task=self._task("Dark theme for the docs", priority=3)["task"], assignee="cedar")

    def _talk(self) -> None:
        self.calendar.set(minutes=4)
        [task] = self.birch("board", holder="birch", state="active")["tasks"]
        question = "Should a delivery estimate count public holidays? The carrier's API does not."
        self.birch(
            "ask_human",
            task=task["task"],
            question=question,
            choices=["Count them", "Follow the carrier"],
            mentions=["ana"],
        )
        self.max("comment_create", task=task["task"], text="The design has a short form, `Thu 14 Jan`, for phones.")
        self.mia("chat_post", project="WEB", text="Saved cards are in review. @ana can you look before the release?")

    def _invite(self, handle: str) -> Person:
        invite = self.ana("team_member", handle=handle, role="member")["invite"]
        for project in ("WEB", "API"):
            self.ana("project_member", project=project, handle=handle, role="member")
        return Person(self.ana.url, self.ana("invite_accept", invite=invite)["token"])

    def _hire(self, owner: Person, handle: str) -> Person:
        return Person(owner.url, owner.hire(handle).token)

    def _task(self, title: str, **more: Any) -> Json:
        usual = {"project": "WEB", "criteria": ["Its tests pass"], "allow_duplicate": True}
        return self.ana("task_create", title=title, **usual | more)

    def _claim(self, agent: Person, task: Json) -> Json:
        return held(agent("task_claim", **at(task)))

    def _submit(self, agent: Person, hold: Json, checks: dict[str, str], **more: str) -> Json:
        revision = f"{self.luck.getrandbits(28):07x}"
        evidence = [
            {"criterion": number, "check": check, "status": status, "revision": revision}
            for number, (check, status) in enumerate(checks.items())
        ]
        return {**at(agent("task_submit", **hold, revision=revision, evidence=evidence, **more)), "revision": revision}

    def _finish(self, task: Json) -> Json:
        agent = self.luck.choice((self.atlas, self.birch, self.cedar))
        while True:
            self.calendar.wait(self.luck.randint(2, 15))
            hold = self._claim(agent, task)
            self.calendar.wait(self.luck.randint(5, 30))
            sent = self._submit(agent, hold, {"pytest": "pass"})
            self.calendar.wait(self.luck.choice((4, 8, 25, 40, 90)))
            if self.luck.random() > 0.2:
                return self.ana("task_approve", **sent)
            task = self.ana("task_request_changes", **at(sent), note="Cover the empty case too.")
