"""A wake: one reason for one agent to run, from being raised until its run ends."""

from datetime import datetime, timedelta
from typing import Literal, Self

from msgspec.structs import replace

from domain.agents import Agent, Scope
from domain.events import Entry, Event, State, Unfoldable
from domain.people import Person
from domain.tasks.state import Task

Kind = Literal[
    "assignment", "comment_mention", "chat_mention", "direct_message", "answer", "changes_requested", "approval"
]
Outcome = Literal["done", "failed", "stopped", "interrupted"]
Ending = Outcome | Literal["dropped", "over_budget", "abandoned"]  # the last three are the server's verdicts
Stop = Literal["stopped", "budget", "cancelled", "taken_over", "superseded"]

MOST_DELIVERIES = 3
DEEPEST = 4  # wakes of an agent by an agent, in a row
# An agent that writes without a run token is taken to be answering a wake that is no older than this.
CHAIN_LASTS = timedelta(hours=1)
CHAT_LASTS = timedelta(days=7)

# Without these, a run could not act on what woke it.
_NEEDS: dict[Kind, tuple[Scope, ...]] = {
    "assignment": ("tasks:write",),
    "changes_requested": ("tasks:write",),
    "comment_mention": ("comments:read",),
    "chat_mention": ("chat:read", "chat:write"),
    "direct_message": ("chat:read", "chat:write"),
    "answer": (),
    "approval": (),
}


class WakeRaised(Event, frozen=True):
    TOPIC = "wake.raised"
    agent: str
    kind: Kind
    place: str  # a task, a channel or a direct conversation
    cause: int  # the position of the event that raised it
    requester: str  # the person whom the run is for
    root: int  # the position of the event that began the chain
    depth: int = 0
    waiting: bool = False  # on the task's dependencies
    question: str | None = None
    approval: str | None = None

    @property
    def run(self) -> Literal["task", "chat"]:
        return "chat" if self.place[0] in "#@" else "task"


class WakeDeferred(Event, frozen=True):
    """Its task has been given a dependency that is not done."""

    TOPIC = "wake.deferred"


class WakeDue(Event, frozen=True):
    TOPIC = "wake.due"


class WakeLeased(Event, frozen=True):
    TOPIC = "wake.leased"
    token_id: str
    owner: str  # who is told if the run fails
    lease_seconds: int
    lease_until: datetime
    deadline: datetime


class WakeRenewed(Event, frozen=True):
    TOPIC = "wake.renewed"
    lease_until: datetime


class WakeAnswered(Event, frozen=True):
    TOPIC = "wake.answered"


class WakeStopped(Event, frozen=True):
    TOPIC = "wake.stop_requested"


class WakeFinished(Event, frozen=True):
    TOPIC = "wake.finished"
    outcome: Ending


class Wake(State, frozen=True):
    KIND = "wake"
    raised: WakeRaised
    project: str
    raised_at: datetime
    stage: Literal["waiting", "pending", "leased", "finished"]
    deliveries: int = 0
    lease: WakeLeased | None = None
    answered: bool = False
    stop_requested: bool = False
    outcome: str | None = None

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        if isinstance(event := entry.event, WakeRaised) and entry.project:
            return cls(event, entry.project, entry.at, "waiting" if event.waiting else "pending", id=entry.id)
        raise Unfoldable(entry)

    def evolve(self, entry: Entry) -> Self:
        match event := entry.event:
            case WakeDue():
                return replace(self, stage="pending")
            case WakeDeferred():
                return replace(self, stage="waiting")
            case WakeLeased():
                return replace(self, stage="leased", lease=event, deliveries=self.deliveries + 1)
            case WakeRenewed() if self.lease:
                return replace(self, lease=replace(self.lease, lease_until=event.lease_until))
            case WakeAnswered():
                return replace(self, answered=True)
            case WakeStopped():
                return replace(self, stop_requested=True)
            case WakeFinished():
                again = event.outcome == "interrupted" and self.deliveries < MOST_DELIVERIES
                queued = "pending" if self.stage == "leased" else self.stage
                return replace(self, stage=queued if again else "finished", outcome=event.outcome)
        raise Unfoldable(entry)

    @property
    def subject(self) -> str:
        return self.raised.agent

    @property
    def task(self) -> str | None:
        return self.raised.place if self.raised.run == "task" else None

    def running(self, now: datetime) -> bool:
        return self.stage == "leased" and self.lease is not None and self.lease.lease_until > now

    def deliverable(self, now: datetime) -> bool:
        return self.stage in ("pending", "leased") and not self.running(now) and self.deliveries < MOST_DELIVERIES

    def abandoned(self, now: datetime) -> bool:
        return self.stage == "leased" and not self.running(now) and self.deliveries >= MOST_DELIVERIES

    def overtaken(self, task: Task, now: datetime) -> bool:
        """Whether what has become of its task leaves a run nothing to do."""
        agent, kind, moved_since = self.raised.agent, self.raised.kind, task.since >= self.raised_at
        if kind == "comment_mention":  # someone may well ask about work that is closed, or is another's
            return task.stage == "cancelled" and moved_since
        if kind == "approval":  # what was done outside is news whatever has become of the task
            return False
        anothers = task.assignee not in (None, agent) or bool(
            task.hold and task.hold.by != agent and not task.stale(now)
        )
        if kind == "answer":  # the agent may have asked during review, or about work that was never its own
            return task.closed or (task.stage == "review" and moved_since) or (anothers and agent in task.agents)
        if task.closed or task.stage == "review" or anothers:
            return True
        # An assignment that has been taken up or withdrawn needs no run, unless its own run took it and died.
        return (task.assignee is None or task.parked) and not self.deliveries


def hindrance(agent: Agent, owner: Person, kind: Kind, project: str, *people: Person) -> str | None:
    """Why these people, who are behind a request, cannot wake this agent in this project."""
    if lacking := [scope for scope in ("wakes:run", *_NEEDS[kind]) if scope not in agent.capabilities]:
        return f"It does not have the {lacking[0]} capability."
    if not owner.works_in(project):
        return f"Its owner does not work in {project}."
    if not all(person.works_in(project) for person in people):
        return f"Only someone who works in {project} wakes an agent there."
    if agent.personal and not agent.open and any(person.id != owner.id for person in people):
        return f"It is a personal agent, which only {owner.id} wakes."
    return None
