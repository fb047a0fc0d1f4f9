"""One task, from the board to its approval. Every line after a step is the server's own answer."""

from typing import Any

from ops.client.failure import Failure
from ops.client.manifest import Json
from ops.client.show.replies import show_reply
from ops.client.show.screen import Screen
from ops.client.show.values import cell
from ops.demo.cast import Agent, Person, at, held
from ops.server.problem import Problem

TEAM, ADMIN = "Acme", "ana"
REVISION = "4f9c2e1"

_CRITERIA = ["A reset link works once", "A link older than an hour is refused"]
_CHECKS = ["pytest -k works_once", "pytest -k expires"]


class Story:
    def __init__(self, screen: Screen, ana: Person) -> None:
        self.screen, self.ana = screen, ana
        ana("project_create", key="WEB", name="Website")
        self.scout, self.mason = ana.hire("scout"), ana.hire("mason")

    def tell(self) -> None:
        task = self._plan()
        first = self._start_and_hand_over()
        submitted = self._carry_on(first)
        self._review(submitted)
        self._look("crewlog board", "board")
        self._look(f"crewlog audit --task {task}", "audit", task=task)

    def _plan(self) -> str:
        self._step("ana, a person, adds two tasks. The second depends on the first.")
        first = self._did(self.ana, "task_create", title="Add password reset", criteria=_CRITERIA)
        later = {"title": "Announce password reset", "criteria": ["It is in the help pages"]}
        self._did(self.ana, "task_create", **later, dependencies=[first["task"]])
        return str(first["task"])

    def _start_and_hand_over(self) -> Json:
        self._step("scout, an agent on MCP, claims the first, saves its progress and hands it back.")
        hold = held(self._did(self.scout, "task_claim_next"))
        progress = {"checkpoint": "Links are sent, and work once.", "next_step": "Make them expire after an hour."}
        hold |= at(self._did(self.scout, "task_checkpoint", **hold, **progress, branch="password-reset"))
        return hold | at(self._did(self.scout, "task_release", **hold))

    def _carry_on(self, scouts: Json) -> Json:
        self._step("mason, another agent, takes it on and is told where scout stopped.")
        claim = self._did(self.mason, "task_claim_next")
        self.screen.block("next step", claim["next_step"], "   ")
        self._step("A stray scout process writes with its old attempt.")
        self._refused(self.scout, "task_checkpoint", **scouts | at(claim), checkpoint="Still here", next_step="Go on")
        self._step(f"mason submits revision {REVISION} with evidence for each criterion, then tries to approve it.")
        evidence = [
            {"criterion": number, "check": check, "status": "pass", "revision": REVISION}
            for number, check in enumerate(_CHECKS)
        ]
        submitted = at(self._did(self.mason, "task_submit", **held(claim), revision=REVISION, evidence=evidence))
        self._refused(self.mason, "task_approve", **submitted, revision=REVISION)
        return submitted

    def _review(self, submitted: Json) -> None:
        self._step("ana approves that exact revision, which frees the second task.")
        self._did(self.ana, "task_approve", **submitted, revision=REVISION)

    def _look(self, command: str, query: str, **args: Any) -> None:
        self.screen.heading(f"$ {command}")
        show_reply(self.screen, query, self.ana(query, **args) | {"notice": None})

    def _step(self, words: str) -> None:
        self.screen.gap()
        self.screen.wrapped("", words, bold=True)

    def _did(self, who: Person | Agent, action: str, **args: Any) -> Json:
        reply = who(action, **args)
        state = self.screen.coloured(cell(reply["state"]))
        self.screen.line(f"   {action}: {cell(reply['task'])} -> {state}, version {reply['version']}")
        return reply

    def _refused(self, who: Agent, action: str, **args: Any) -> None:
        try:
            who(action, **args)
        except Failure as refusal:
            self.screen.line(f"   {action}: {self.screen.styled('refused', fg='red')}, {refusal.rule}")
            self.screen.wrapped("     ", cell(refusal.body["reason"]))
        else:
            raise Problem(f"{action} should have been refused. This is a fault in Crewlog.")
