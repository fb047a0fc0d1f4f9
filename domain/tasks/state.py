"""A task's state, and how each event changes it."""

from datetime import date, datetime
from typing import Literal, Self, get_args

from msgspec import Struct
from msgspec.structs import replace

from domain.events import Entry, State, Unfoldable
from domain.tasks.events import (
    ChangesRequested,
    TaskApproved,
    TaskAssigned,
    TaskBlocked,
    TaskCancelled,
    TaskCheckpointed,
    TaskClaimed,
    TaskCreated,
    TaskEdited,
    TaskImported,
    TaskParked,
    TaskReleased,
    TaskResumed,
    TaskSubmitted,
    TaskTransferred,
)
from domain.text import Text

Stage = Literal["ready", "active", "blocked", "review", "done", "cancelled"]
STAGES: tuple[Stage, ...] = get_args(Stage)
HELD: tuple[Stage, ...] = ("active", "blocked", "review")
RECENT_ATTEMPTS = 5
EDITABLE = ("title", "description", "criteria", "priority", "labels", "milestone", "due", "dependencies", "parent")


def project_of(task: str) -> str:
    return task.rpartition("-")[0]


class Attempt(Struct, frozen=True, omit_defaults=True):
    number: int
    by: str
    person: str
    started_at: datetime
    position: int
    token_id: str | None
    label: Text | None = None
    session_ref: str | None = None
    ended_at: datetime | None = None
    outcome: str | None = None


class Hold(Struct, frozen=True, omit_defaults=True):
    """The live attempt. Knowing its id is what holding the task means."""

    attempt: str
    by: str
    is_agent: bool
    lease_until: datetime
    session_ref: str | None = None
    has_written: bool = False


class Task(State, frozen=True):
    KIND = "task"
    title: Text
    criteria: tuple[Text, ...]
    priority: int
    stage: Stage
    since: datetime  # when it entered this stage
    created_position: int
    description: Text | None = None
    dependencies: tuple[str, ...] = ()
    owner: str | None = None
    assignee: str | None = None
    reserved: bool = False  # others cannot claim it even by name
    hold: Hold | None = None
    attempts: tuple[Attempt, ...] = ()  # the most recent
    workers: tuple[str, ...] = ()  # people who ever held it
    agents: tuple[str, ...] = ()  # agents that ever held it
    sponsors: tuple[str, ...] = ()  # people whom those agents acted for
    checkpoint: Text | None = None
    checkpoint_by: str | None = None
    next_step: Text | None = None
    branch: Text | None = None
    submission: TaskSubmitted | None = None
    note: Text | None = None
    approved_by: str | None = None
    source: str | None = None
    source_comments: int = 0
    imported: bool = False  # it arrived closed
    since_position: int = 0  # of the last event that changed its stage, holder or place on the board
    parent: str | None = None
    labels: tuple[str, ...] = ()
    milestone: str | None = None
    due: date | None = None
    paths: Text | None = None  # that its holder said it would touch

    @property
    def project(self) -> str:
        return project_of(self.id)

    @property
    def number(self) -> int:
        return int(self.id.rpartition("-")[2])

    @property
    def closed(self) -> bool:
        return self.stage in ("done", "cancelled")

    @property
    def lease_until(self) -> datetime | None:
        return self.hold.lease_until if self.hold else None

    @property
    def parked(self) -> bool:
        """Kept for its holder's next run. It has no lease, so the rules treat it as stale, but nothing is amiss."""
        return self.hold is not None and self.reserved

    def stale(self, now: datetime) -> bool:
        return self.hold is not None and self.hold.lease_until <= now

    def missing_criteria(self) -> list[int]:
        evidence = self.submission.evidence if self.submission else ()
        passed = {item.criterion for item in evidence if item.status == "pass"}
        return [index for index in range(len(self.criteria)) if index not in passed]

    def failing_criteria(self) -> list[int]:
        evidence = self.submission.evidence if self.submission else ()
        return sorted({item.criterion for item in evidence if item.status == "fail"})

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        if not isinstance(event := entry.event, TaskCreated):
            raise Unfoldable(entry)
        return cls(
            id=entry.id,
            title=event.title,
            criteria=event.criteria,
            priority=event.priority,
            stage="ready",
            since=entry.at,
            since_position=entry.position,
            created_position=entry.position,
            description=event.description,
            dependencies=event.dependencies,
            source=event.source,
            source_comments=event.source_comments,
            parent=event.parent,
            labels=event.labels,
            milestone=event.milestone,
            due=event.due,
        )

    def evolve(self, entry: Entry) -> Self:
        match event := entry.event:
            case TaskClaimed():
                return self._claimed(entry, event)
            case TaskCheckpointed():
                stage: Stage = "blocked" if self.stage == "blocked" else "active"
                return replace(
                    self._worked(entry, stage, event.lease_until, event.session_ref),
                    checkpoint=event.checkpoint,
                    checkpoint_by=entry.origin.actor,
                    next_step=event.next_step,
                    branch=event.branch or self.branch,
                    paths=event.paths or self.paths,
                )
            case TaskSubmitted():
                return replace(self._worked(entry, "review", event.lease_until), submission=event)
            case TaskApproved():
                done = self._let_go(entry, "done", "approved")
                return replace(done, submission=self.submission, approved_by=entry.origin.actor, note=None)
            case TaskBlocked():
                return replace(self._worked(entry, "blocked", event.lease_until), next_step=event.next_step)
            case TaskResumed():
                resumed = self._worked(entry, "active", event.lease_until)
                return replace(resumed, next_step=event.next_step or self.next_step)
            case TaskReleased():
                owner = None if event.owner_left else self.owner
                return replace(self._let_go(entry, "ready", event.why), owner=owner)
            case ChangesRequested():
                return replace(
                    self._let_go(entry, "ready", "changes_requested"), note=event.note, assignee=event.assignee
                )
            case TaskAssigned():
                free = self._let_go(entry, "ready", "expired") if self.hold else self
                return replace(free, assignee=event.assignee, reserved=event.assignee is not None)
            case TaskParked() if self.hold:
                return replace(self._worked(entry, "blocked", entry.at), assignee=self.hold.by, reserved=True)
            case TaskCancelled():
                cancelled = self._let_go(entry, "cancelled", "cancelled")
                return replace(cancelled, next_step=event.next_step or self.next_step)
            case TaskImported():
                return replace(self._let_go(entry, event.state, None), imported=True)
            case TaskTransferred():
                hold = self.hold and replace(self.hold, lease_until=event.lease_until or self.hold.lease_until)
                return replace(self, owner=event.owner, hold=hold)
            case TaskEdited():
                return self._edited(entry, event)
        raise Unfoldable(entry)

    def _edited(self, entry: Entry, event: TaskEdited) -> Self:
        given = {name: value for name in EDITABLE if (value := getattr(event, name)) is not None}
        hold = self.hold and replace(self.hold, lease_until=event.lease_until or self.hold.lease_until)
        task = replace(self, hold=hold, **given, **dict.fromkeys(event.cleared))
        if event.criteria and self.submission:
            task = replace(task, stage="active", since=entry.at, submission=None)
        moved = (task.stage, task.priority) != (self.stage, self.priority)
        return replace(task, since_position=entry.position) if moved else task

    def _claimed(self, entry: Entry, event: TaskClaimed) -> Self:
        origin, is_agent = entry.origin, entry.origin.kind == "agent"
        number = self.attempts[-1].number + 1 if self.attempts else 1
        attempt = Attempt(
            number,
            origin.actor,
            origin.person,
            entry.at,
            entry.position,
            origin.token_id,
            event.label,
            event.session_ref,
        )
        return replace(
            self._let_go(entry, "active", event.replaces),
            hold=Hold(event.attempt, origin.actor, is_agent, event.lease_until, event.session_ref),
            attempts=(*self._attempts_ended(entry, event.replaces), attempt)[-RECENT_ATTEMPTS:],
            owner=self.owner or origin.person,
            paths=event.paths,
            workers=_including(self.workers, None if is_agent else origin.actor),
            agents=_including(self.agents, origin.actor if is_agent else None),
            sponsors=_including(self.sponsors, origin.on_behalf_of),
        )

    def _worked(self, entry: Entry, stage: Stage, until: datetime, session_ref: str | None = None) -> Self:
        """Any write by the holder renews its lease and withdraws an earlier submission."""
        if self.hold is None:
            raise Unfoldable(entry)
        session_ref = session_ref or self.hold.session_ref
        return replace(
            self,
            stage=stage,
            since=self.since if stage == self.stage else entry.at,
            since_position=self.since_position if stage == self.stage else entry.position,
            hold=replace(self.hold, lease_until=until, session_ref=session_ref, has_written=True),
            sponsors=_including(self.sponsors, entry.origin.on_behalf_of),
            submission=None,
        )

    def _let_go(self, entry: Entry, stage: Stage, outcome: str | None) -> Self:
        attempts = self._attempts_ended(entry, outcome)
        return replace(
            self,
            stage=stage,
            since=entry.at,
            since_position=entry.position,
            hold=None,
            submission=None,
            attempts=attempts,
            assignee=None,
            reserved=False,
            paths=None,
        )

    def _attempts_ended(self, entry: Entry, outcome: str | None) -> tuple[Attempt, ...]:
        if self.hold is None:
            return self.attempts
        return (*self.attempts[:-1], replace(self.attempts[-1], ended_at=entry.at, outcome=outcome))


def _including(names: tuple[str, ...], name: str | None) -> tuple[str, ...]:
    return names if name is None or name in names else (*names, name)
