"""A call from a shell, with what a shell should not have to carry: the version, the attempt and an idempotency key."""

import os
from typing import TYPE_CHECKING

from ops.client import settings
from ops.client.connection import Answer, Connection
from ops.client.failure import Failure
from ops.client.manifest import Action, Json, actions

if TYPE_CHECKING:
    from ops.client.memory import Note

DAY = 24 * 60 * 60

_UNHELD = ("ready", "done", "cancelled")
_ENDED = ("attempt.superseded", "task.closed")


def perform(action: Action, args: Json) -> Answer:
    server = Connection(settings.address(), None if action["credential"] else settings.token())
    if action["method"] == "GET":
        answer = server.send(action, args)
        # A long search of the log can pause before its first match, which must not look like there being none.
        while action["name"] == "audit" and answer.body["cursor"] and not answer.body["events"]:
            answer = server.send(action, args | {"cursor": answer.body["cursor"]})
        return answer
    return _Write(server, action, args).perform()


class _Write:
    def __init__(self, server: Connection, action: Action, args: Json) -> None:
        self.server, self.action = server, action
        self.args = {name: value for name, value in args.items() if value is not None}
        self.task = str(self.args.get("task", "")).strip().upper()
        self.own_key = bool(str(self.args.get("idempotency_key", "")).strip())
        if not self.own_key:
            self.args["idempotency_key"] = "cli-" + os.urandom(16).hex()

    def perform(self) -> Answer:
        filled = self._filled_as_before() if self.own_key else self._fill()
        sent = self.args | filled
        try:
            answer = self.server.send(self.action, sent)
        except Failure as failure:
            self._after_failure(failure, sent, filled)
            raise
        self._after_reply(answer.body, sent)
        return answer

    def _filled_as_before(self) -> Json:
        """The first run moved the version and may have ended the attempt, so a rerun must not look them up afresh."""
        before: Json | None = self._first_run().get()
        if before is not None:
            return {name: value for name, value in before.items() if name not in self.args}
        filled = self._fill()
        return self._first_run().put(filled, replace=False) or filled

    def _fill(self) -> Json:
        filled: Json = {}
        takes_attempt = "attempt" in self.action["schema"]["properties"]
        if takes_attempt and "attempt" not in self.args and self.args.get("force") is not True:
            filled["attempt"] = self._attempt(self.task).get()
        if "version" not in self.args and self.action["version_of"]:
            try:
                filled["version"] = (
                    self._task_version() if self.action["version_of"] == "task" else self._agent_version()
                )
            except Failure as failure:
                failure.unsure = False
                if failure.rule in ("access.scope", "access.capability"):
                    failure.hint = "This was the read that looks up the version. Pass --version to do without it."
                raise
        return filled

    def _task_version(self) -> int:
        return int(self.server.send(actions()["task_get"], {"task": self.task}).body["version"])

    def _agent_version(self) -> int:
        handle, query = str(self.args.get("handle", "")).strip().lower(), {"limit": 200, "cursor": None}
        while True:
            page = self.server.send(actions()["agents"], query).body
            for agent in page["agents"]:
                if agent["handle"] == handle:
                    return int(agent["version"])
            if not page["cursor"]:
                return 0  # the server says that there is no such agent
            query["cursor"] = page["cursor"]

    def _after_reply(self, reply: Json, sent: Json) -> None:
        task = reply.get("task")
        if isinstance(task, str) and isinstance(reply.get("attempt"), str):
            self._attempt(task).put(reply["attempt"])
        elif reply.get("state") in _UNHELD and sent.get("attempt"):
            self._attempt(self.task).drop(sent["attempt"])

    def _after_failure(self, failure: Failure, sent: Json, filled: Json) -> None:
        if failure.rule in _ENDED and sent.get("attempt"):
            self._attempt(self.task).drop(sent["attempt"])
        elif failure.body.get("field") == "attempt" and not sent.get("attempt"):
            failure.hint = "This folder has no claim on it. Run this where you claimed it, or pass --attempt."
        elif failure.unsure:
            key = sent["idempotency_key"]
            self._first_run().put(filled, replace=False)
            failure.hint = f"The write may have happened. To retry safely, run it again with --idempotency-key {key}"

    def _attempt(self, task: str) -> "Note":
        return self._note("attempt", str(settings.working_folder()), task, seconds=30 * DAY)

    def _first_run(self) -> "Note":
        return self._note("key", str(self.args["idempotency_key"]), self.action["name"], self.task, seconds=DAY)

    def _note(self, *about: str, seconds: int) -> "Note":
        from ops.client.memory import Note  # queries, and most other calls, never need it

        return Note(self.server.address.url, self.server.token or "", *about, seconds=seconds)
