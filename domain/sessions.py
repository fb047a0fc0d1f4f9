"""A session: one terminal or run of an agent, as it last reported itself. It never holds what was said in it."""

from datetime import datetime, timedelta
from typing import Literal, Self

from msgspec.structs import replace

from domain.access import Access, Caller
from domain.events import Entry, Event, State, Unfoldable
from domain.refusals import Refusal
from domain.text import Text

SessionState = Literal["working", "needs_you", "idle", "finished"]
Need = Literal["permission", "answer", "form", "attention"]
Group = Literal["needs_you", "working", "idle"]

WATCHER = Access(person_only=True, role="viewer")

SILENCE = timedelta(minutes=10)
LONGEST_TOOL_CALL = timedelta(days=1)  # also how long 0007_sessions.sql keeps a session's liveness


class SessionReported(Event, frozen=True):
    """`title` is there only when it is new. The session's project is the entry's."""

    TOPIC = "session.reported"
    state: SessionState
    need: Need | None = None
    task: str | None = None
    title: Text | None = None


class SessionDismissed(Event, frozen=True):
    TOPIC = "session.dismissed"


class Session(State, frozen=True):
    KIND = "session"
    state: SessionState
    need: Need | None
    task: str | None
    title: Text | None
    project: str | None
    person: str
    since: datetime  # of its state and need
    dismissed: bool = False

    @property
    def reporter(self) -> str:
        return self.id.partition("/")[0]

    @property
    def ref(self) -> str:
        return self.id.partition("/")[2]

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        if isinstance(event := entry.event, SessionReported):
            person = entry.origin.person
            return cls(event.state, event.need, event.task, event.title, entry.project, person, entry.at, id=entry.id)
        raise Unfoldable(entry)

    def evolve(self, entry: Entry) -> Self:
        if isinstance(entry.event, SessionDismissed):
            return replace(self, dismissed=True)
        new = self.begin(entry)
        since = self.since if (new.state, new.need) == (self.state, self.need) else new.since
        return replace(new, title=new.title or self.title, since=since)

    def already_shows(self, report: SessionReported, project: str | None, person: str) -> bool:
        same = SessionReported(self.state, self.need, self.task)
        return not self.dismissed and (report, project, person) == (same, self.project, self.person)


def session_id(reporter: str, ref: str) -> str:
    """No handle has a slash, so no reporter can name another's session."""
    return f"{reporter}/{ref}"


def may_see(caller: Caller, project: str | None, person: str) -> bool:
    """For a caller who is a person. A token that is limited to some projects sees nothing outside them."""
    if project and caller.role_in(project):
        return True
    return caller.token.grant.projects is None and (caller.handle == person or caller.person.role == "auditor")


def standing(session: Session, last_seen: datetime, tool_open: bool, now: datetime) -> tuple[Group, Need | None]:
    """Which group a session is in, and what it needs. Nothing else decides this."""
    if session.state in ("idle", "finished"):
        return "idle", None
    if session.state == "needs_you":
        return "needs_you", session.need
    if now < last_seen + (LONGEST_TOOL_CALL if tool_open else SILENCE):
        return "working", None
    return "needs_you", "attention"


def session_not_found() -> Refusal:
    return Refusal("session.not_found", "There is no such session that you can see.", "List them with `sessions`.")
