"""What can happen to a task."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct

from domain.events import Event
from domain.projects import ReviewPolicy
from domain.text import Text

# Why an approver counted as independent enough.
Basis = Literal["independent", "sole_person", "owner_reviews"]
Clearable = Literal["description", "labels", "milestone", "due", "dependencies", "parent"]


class Evidence(Struct, frozen=True):
    criterion: int
    check: Text
    status: Literal["pass", "fail"]
    revision: str
    observed_at: datetime
    source: Literal["reported"]


class TaskCreated(Event, frozen=True):
    TOPIC = "task.created"
    title: Text
    criteria: tuple[Text, ...]
    priority: int
    description: Text | None = None
    dependencies: tuple[str, ...] = ()
    waiting_on: tuple[str, ...] = ()  # the dependencies that were not yet done
    parent: str | None = None
    labels: tuple[str, ...] = ()
    milestone: str | None = None
    due: date | None = None
    source: str | None = None  # its id where it was imported from
    source_comments: int = 0  # how many comments that import brings


class TaskImported(Event, frozen=True):
    """It was already closed where it came from. Nobody here approved it."""

    TOPIC = "task.imported"
    state: Literal["done", "cancelled"]


class TaskEdited(Event, frozen=True):
    """Holds only what changed. A list is replaced whole, and `cleared` names the other fields that were emptied."""

    TOPIC = "task.edited"
    title: Text | None = None
    description: Text | None = None
    criteria: tuple[Text, ...] | None = None
    priority: int | None = None
    labels: tuple[str, ...] | None = None
    milestone: str | None = None
    due: date | None = None
    dependencies: tuple[str, ...] | None = None
    parent: str | None = None
    cleared: tuple[Clearable, ...] = ()
    lease_until: datetime | None = None  # if it is held


class TaskClaimed(Event, frozen=True):
    TOPIC = "task.claimed"
    attempt: str
    lease_until: datetime
    label: Text | None = None
    session_ref: str | None = None
    replaces: Literal["expired", "taken_over"] | None = None
    paths: Text | None = None  # one a line


class TaskCheckpointed(Event, frozen=True):
    TOPIC = "task.checkpointed"
    lease_until: datetime
    checkpoint: Text
    next_step: Text
    branch: Text | None = None
    session_ref: str | None = None
    paths: Text | None = None


class TaskBlocked(Event, frozen=True):
    TOPIC = "task.blocked"
    lease_until: datetime
    next_step: Text


class TaskResumed(Event, frozen=True):
    TOPIC = "task.resumed"
    lease_until: datetime
    next_step: Text | None = None


class TaskReleased(Event, frozen=True):
    TOPIC = "task.released"
    why: Literal["released", "forced", "access_lost", "run_ended", "run_ended_without_checkpoint"]
    owner_left: bool = False


class TaskAssigned(Event, frozen=True):
    TOPIC = "task.assigned"
    assignee: str | None


class TaskParked(Event, frozen=True):
    """Its holder's run ended while it waits on a person. It is blocked, and kept for that holder's next run."""

    TOPIC = "task.parked"


class TaskSubmitted(Event, frozen=True):
    TOPIC = "task.submitted"
    lease_until: datetime
    revision: str
    evidence: tuple[Evidence, ...]
    guidance: int
    artifact: Text | None = None
    summary: Text | None = None


class TaskApproved(Event, frozen=True):
    TOPIC = "task.approved"
    revision: str
    policy: ReviewPolicy
    basis: Basis


class ChangesRequested(Event, frozen=True):
    TOPIC = "task.changes_requested"
    note: Text
    assignee: str | None = None  # its submitter


class TaskCancelled(Event, frozen=True):
    TOPIC = "task.cancelled"
    next_step: Text | None = None


class TaskTransferred(Event, frozen=True):
    TOPIC = "task.transferred"
    owner: str | None  # None leaves it to the person behind the next claim
    lease_until: datetime | None = None  # if it is held
