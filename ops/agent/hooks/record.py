"""What this machine knows of one session, and the report that follows from it."""

import os
from typing import Any

from ops.agent.hooks.happenings import Happening

HEARTBEAT_SECONDS = 15
MAIN = ""  # the agent that is no subagent
ANYONE = "*"


class Record:
    """Stored as JSON. It holds ids and states: no credential, and nothing that was said."""

    def __init__(self, session: str) -> None:
        self.session = session
        self.ended = False
        self.busy: list[str] = []  # agents in the middle of a turn
        self.calls: dict[str, str] = {}  # open tool calls, to their agents
        self.waits: list[list[str]] = []  # agent, tool (if known) and need
        self.claims: dict[str, str] = {}  # tasks to attempts, oldest first
        self.task: str | None = None
        self.pid, self.pid_seen_at, self.host = 0, 0.0, ""
        self.sequence = 0
        self.stamped: list[str | None] = []
        # The rest is the sender's.
        self.url = self.caller = self.reporter = ""
        self.labels: dict[str, str] = {}  # its title and project
        self.labelled = False
        self.sent: dict[str, Any] = {}
        self.sent_at = 0.0
        self.refused: list[float] = [0, 0]  # which sequence, and until when it is not worth repeating

    def runs_in(self, pid: int, now: float) -> None:
        self.pid, self.pid_seen_at, self.host = pid, now, os.uname().nodename

    def apply(self, event: Happening) -> None:
        if event.task:
            self.hold(event.task, event.attempt)
        match event.kind:
            case "started" | "resumed" | "prompted" | "ended":
                self.ended, self.calls, self.waits = event.kind == "ended", {}, []
                self.busy = [MAIN] if event.kind == "prompted" else []
                self.labelled &= event.kind in ("prompted", "ended")
            case "tool_started" | "tool_ended":
                self._tool(event)
            case "asked" if event.need:
                self.waits.append([event.agent, event.tool, event.need])
            case "notified" if event.need and not self.waits:  # it repeats a request, without saying whose
                self.waits.append([ANYONE, "", event.need])
            case "form_closed":
                self.waits = [wait for wait in self.waits if wait[2] != "form"]
            case "stopped" | "subagent_stopped" | "failed" | "idled":
                self._stop(event)

    def _tool(self, event: Happening) -> None:
        started = event.kind == "tool_started"
        # No hook tells of a person's decision. It shows when that tool ends, or its agent starts another.
        self.waits = [
            [agent, tool, need]
            for agent, tool, need in self.waits
            if not (agent in (event.agent, ANYONE) and (started or tool in ("", event.tool)))
        ]
        if not started:
            self.calls.pop(event.call, None)
            return
        self.calls[event.call] = event.agent
        self.busy = list(dict.fromkeys([*self.busy, event.agent]))
        if event.need:
            self.waits.append([event.agent, event.tool, event.need])

    def _stop(self, event: Happening) -> None:
        if event.kind == "subagent_stopped" and event.agent == MAIN:
            return
        # An interrupt fires no hook, for subagents either, so only the idle prompt shows that they have stopped.
        gone = {event.agent, *(self.busy if event.kind == "idled" else ())}
        self.busy = [agent for agent in self.busy if agent not in gone]
        self.calls = {call: agent for call, agent in self.calls.items() if agent not in gone}
        self.waits = [wait for wait in self.waits if wait[0] not in (event.agent, ANYONE) or wait[2] == "attention"]
        if event.kind == "failed" and event.agent == MAIN:
            self.waits.append([MAIN, "", "attention"])

    def hold(self, task: str, attempt: str | None) -> None:
        """With no attempt, let the task go. The session stays linked to it unless it holds another."""
        self.claims.pop(task, None)
        if attempt:
            self.claims[task] = attempt
        self.task = next(reversed(self.claims), self.task)

    @property
    def state(self) -> str:
        return "finished" if self.ended else "needs_you" if self.waits else "working" if self.busy else "idle"

    @property
    def need(self) -> str | None:
        return self.waits[0][2] if self.state == "needs_you" else None

    def stamp(self, now: float) -> None:
        """Number a change. Starting from the time keeps the order even if this record is lost."""
        if self.stamped != (current := [self.state, self.need, self.task]):
            self.stamped, self.sequence = current, max(self.sequence + 1, int(now * 1000))

    def report(self) -> dict[str, Any]:
        """All that the server is ever sent."""
        fields = {
            "session": self.session,
            "state": self.state,
            "need": self.need,
            "task": self.task,
            "attempt": self.claims.get(self.task or ""),
            "tool_open": self.state == "working" and bool(self.calls),
            "sequence": self.sequence,
            "title": self.labels.get("title"),
            "project": None if self.task else self.labels.get("project"),
        }
        return {name: value for name, value in fields.items() if value}

    @property
    def missed(self) -> bool:
        return self.report() != self.sent

    def due(self, now: float) -> bool:
        if self.refused[0] == self.sequence and now < self.refused[1]:
            return False
        return self.missed or (self.state == "working" and abs(now - self.sent_at) > HEARTBEAT_SECONDS)
