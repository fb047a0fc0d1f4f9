"""Refusals: each has a stable rule, a plain reason and a next step, and is recorded as an event."""

from collections.abc import Sequence
from typing import Any, Self

from domain.events import Entry, Event, State

RULES: dict[str, tuple[int, str]] = {
    "input.invalid": (400, "An argument is missing, unknown or malformed. `field` names it."),
    "input.secret": (400, "An argument holds a Crewlog token."),
    "token.missing": (401, "The call has no token."),
    "token.unknown": (401, "The token is not one of this server's."),
    "token.expired": (401, "The token or invitation has expired."),
    "token.revoked": (401, "The token was revoked, or the invitation was used."),
    "access.capability": (403, "The agent lacks the capability."),
    "access.scope": (403, "The token lacks the scope."),
    "access.project": (403, "The project is not one of the caller's."),
    "access.role": (403, "The role of the person behind the call does not allow it."),
    "access.person_only": (403, "Only a person, with a token that is not narrowed, may do this."),
    "access.paused": (403, "The agent is paused."),
    "access.run": (403, "A run's token does not reach beyond the wake that it serves."),
    "review.contributor": (403, "The approver had a part in the work."),
    "action.unknown": (404, "No action has that name."),
    "task.not_found": (404, "The task does not exist, or the caller cannot read its project."),
    "member.not_found": (404, "No such person or agent is in the team."),
    "token.not_found": (404, "No token has that id."),
    "question.not_found": (404, "The task has no such question."),
    "wake.not_found": (404, "The wake does not exist, or is not the caller's."),
    "session.not_found": (404, "The session does not exist, or the caller cannot see it."),
    "item.not_found": (404, "The caller's inbox has no such item."),
    "text.not_found": (404, "The event at that position has no text, or it is erased already."),
    "version.stale": (409, "The task or agent has changed since the caller read it."),
    "task.claimed": (409, "Another attempt holds the task."),
    "task.assigned": (409, "The task is reserved for someone else."),
    "task.closed": (409, "The task is done or cancelled."),
    "task.state": (409, "The task's state does not allow the action."),
    "task.dependencies": (409, "A dependency is not done, or is cancelled."),
    "task.dependents": (409, "Open tasks depend on this one."),
    "task.duplicate": (409, "The caller created an open task with this title in the last ten minutes."),
    "task.no_checkpoint": (409, "The holder has left no checkpoint."),
    "attempt.superseded": (409, "The attempt no longer holds the task."),
    "lease.expired": (409, "The holder's lease has run out."),
    "review.revision": (409, "The revision is not the submitted one."),
    "review.evidence": (409, "A criterion has no passing evidence, or an item failed."),
    "review.guidance": (409, "The project's guidance changed after the submission."),
    "question.answered": (409, "The question has an answer already."),
    "question.limit": (409, "The task has ten open questions."),
    "wake.answered": (409, "The chat run has given its one reply."),
    "wake.superseded": (409, "That run of the wake is over."),
    "member.last": (409, "The team would have no admin, or a project no maintainer."),
    "member.exists": (409, "The handle is taken."),
    "project.exists": (409, "The project key is taken."),
    "input.too_large": (413, "The request is over 1 MiB."),
    "idempotency.mismatch": (422, "The idempotency key was used with other arguments."),
    "rate.limited": (429, "The token is calling too fast."),
    "server.error": (500, "A fault in Crewlog. Nothing was written."),
    "server.unavailable": (503, "The database is out of reach, or the server is overloaded."),
}


class Refusal(Exception):
    """Its words never quote the caller's free text, because they are kept for idempotent replays."""

    def __init__(self, rule: str, reason: str, next: str, **facts: Any) -> None:
        super().__init__(rule)
        self.status = RULES[rule][0]
        self.rule = rule
        self.reason = reason
        self.next = next
        self.facts = facts

    @property
    def body(self) -> dict[str, Any]:
        return {"rule": self.rule, "reason": self.reason, "next": self.next, **self.facts}


def invalid(field: str, problem: str, next: str | None = None) -> Refusal:
    next = next or f"Correct `{field}` and call again."
    return Refusal("input.invalid", f"`{field}` {problem}.", next, field=field)


def listed(names: Sequence[object], most: int = 5) -> str:
    """Names for a message, which stays short however many there are."""
    return ", ".join(map(str, names[:most])) + (" and more" if len(names) > most else "")


class CallRefused(Event, frozen=True):
    TOPIC = "call.refused"
    action: str | None
    rule: str


class Refused(State, frozen=True):
    """Each refusal is a stream of its own, so it changes no version and needs nothing loaded."""

    KIND = "refusal"
    CACHED = False

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        return cls(id=entry.id)
