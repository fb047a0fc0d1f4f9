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
    "ABILITY=never": (403, "The agent may never use that ability, as in `integration:linear:comment=never`."),
    "review.contributor": (403, "The approver had a part in the work."),
    "learning.author": (403, "The lesson is someone else's."),
    "action.unknown": (404, "No action has that name."),
    "task.not_found": (404, "The task does not exist, or the caller cannot read its project."),
    "label.not_found": (404, "The project has no such label."),
    "milestone.not_found": (404, "The project has no such milestone."),
    "member.not_found": (404, "No such person or agent is in the team."),
    "token.not_found": (404, "No token has that id."),
    "question.not_found": (404, "The task has no such question."),
    "wake.not_found": (404, "The wake does not exist, or is not the caller's."),
    "session.not_found": (404, "The session does not exist, or the caller cannot see it."),
    "learning.not_found": (404, "The lesson does not exist, or is someone else's draft."),
    "playbook.not_found": (404, "No such playbook is in force in a project that the caller can read."),
    "note.not_found": (404, "The note does not exist, or is someone else's."),
    "item.not_found": (404, "The caller's inbox has no such item."),
    "text.not_found": (404, "The event at that position has no text, or it is erased already."),
    "approval.not_found": (404, "The approval does not exist, or the caller cannot read it."),
    "connector.not_found": (404, "No such connector is given to the caller."),
    "outside.not_found": (404, "The service has no such item, or hides it from this connection."),
    "version.stale": (409, "The task, agent, lesson, playbook or note has changed since the caller read it."),
    "task.claimed": (409, "Another attempt holds the task."),
    "task.assigned": (409, "The task is reserved for someone else."),
    "task.closed": (409, "The task is done or cancelled."),
    "task.state": (409, "The task's state does not allow the action."),
    "task.dependencies": (409, "A dependency is not done, or is cancelled."),
    "task.dependents": (409, "Open tasks depend on this one."),
    "task.cycle": (409, "Tasks would wait for each other, through dependencies or subtasks."),
    "task.subtasks": (409, "The task has open subtasks."),
    "task.duplicate": (409, "The caller created an open task with this title and parent in the last ten minutes."),
    "task.no_checkpoint": (409, "The holder has left no checkpoint."),
    "attempt.superseded": (409, "The attempt no longer holds the task."),
    "lease.expired": (409, "The holder's lease has run out."),
    "review.revision": (409, "The revision is not the submitted one."),
    "review.evidence": (409, "A criterion has no passing evidence, or an item failed."),
    "review.guidance": (409, "The project's guidance changed after the submission."),
    "learning.state": (409, "The lesson is published already, or is not published."),
    "learning.outdated": (409, "The lesson's task has changed since it was written."),
    "question.answered": (409, "The question has an answer already."),
    "question.limit": (409, "The task has ten open questions."),
    "wake.answered": (409, "The chat run has given its one reply."),
    "wake.superseded": (409, "That run of the wake is over."),
    "member.last": (409, "The team would have no admin, or a project no maintainer."),
    "member.exists": (409, "The handle is taken."),
    "project.exists": (409, "The project key is taken."),
    "approval.closed": (409, "The card has been decided, has expired or is void."),
    "approval.changed": (409, "The level, connection, owner, tool or target changed after the card was made."),
    "approval.limit": (409, "The agent has 20 cards open."),
    "connector.exists": (409, "The connector's name is taken."),
    "connector.limit": (409, "The agent has ten MCP servers of its own."),
    "connector.needs_key": (409, "The connector has no key that works. Give one with `connector_connect`."),
    "connector.broken": (409, "The MCP server's tools could not be listed."),
    "connector.locked": (409, "The key was sealed under another key file. Restore that file, or connect again."),
    "input.too_large": (413, "The request is over 1 MiB."),
    "idempotency.mismatch": (422, "The idempotency key was used with other arguments."),
    "connector.address": (424, "The address is not HTTPS on a public host, and --allow-outside does not list it."),
    "connector.unreachable": (424, "The service could not be reached, its certificate is bad, or it hung up."),
    "connector.redirect": (424, "The service redirected the call. Add the connector with its final address."),
    "connector.key_refused": (424, "The service needs a key or a sign-in, or refused the key that it was sent."),
    "connector.rate_limited": (424, "The service's rate limit was reached."),
    "connector.busy": (424, "Too many calls to the service are under way. This one was not sent."),
    "connector.timeout": (424, "The service did not answer within 20 seconds."),
    "connector.too_large": (424, "The service's reply is over 2 MiB."),
    "connector.failed": (424, "The service failed, or its reply could not be understood."),
    "outside.refused": (424, "The service refused the call, or the tool reported an error."),
    "outside.unknown": (424, "The outcome is unknown: the call may have been carried out."),
    "rate.limited": (429, "The token is calling too fast."),
    "server.error": (500, "A fault in Crewlog. Nothing was written."),
    "server.unavailable": (503, "The database is out of reach, or the server is overloaded."),
}


class Refusal(Exception):
    """Its words never quote the caller's free text, because they are kept for idempotent replays."""

    def __init__(self, rule: str, reason: str, next: str, **facts: Any) -> None:
        super().__init__(rule)
        self.status = RULES["ABILITY=never" if rule.endswith("=never") else rule][0]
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
