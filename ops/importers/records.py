"""What every format is read into."""

import re
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from ops.client.failure import Failure, failure

State = Literal["ready", "done", "cancelled"]


@dataclass(frozen=True)
class Reading:
    """What the user has said about the file."""

    day_first: bool | None = None


@dataclass(slots=True)
class Record:
    where: str  # such as "line 3"
    id: str = ""
    title: str = ""
    description: str = ""
    criteria: list[str] = field(default_factory=list)
    state: State = "ready"
    priority: int = 2
    labels: list[str] = field(default_factory=list)
    milestone: str = ""
    due: date | None = None
    parent: str = ""
    blocked_by: list[str] = field(default_factory=list)
    blocks: list[str] = field(default_factory=list)  # the plan fills it, with dependents that must be made first
    comments: list[str] = field(default_factory=list)
    source: str = ""  # only an export brings its own
    skip: str = ""  # why it is no task
    left_out: list[tuple[str, str]] = field(default_factory=list)  # an edge, and why
    notes: list[str] = field(default_factory=list)  # what was changed to fit

    def add(self, heading: str, text: str) -> None:
        """Keep a field that tasks do not have."""
        if text.strip():
            self.description = f"{self.description}\n\n## {heading}\n\n{text}".lstrip("\n")

    def comment(self, text: str, author: str = "", at: str = "") -> None:
        """Its author has no account here, so the name and time stay in the text."""
        if text.strip():
            opening = f"{author or 'Someone'} wrote{f' on {at}' if at else ''}:\n\n" if author or at else ""
            self.comments.append(opening + text)

    def unrelated(self, kind: str, other: str) -> None:
        self.left_out.append((f"{kind} {other}", "Crewlog has only blocking and parent edges."))


@dataclass
class Backlog:
    records: list[Record]
    local_ids: bool = False  # any other file may use the same ids for other tasks
    notes: list[str] = field(default_factory=list)


def unreadable(reason: str, next: str) -> Failure:
    return failure("client.input", reason, next)


def quoted(value: object) -> str:
    text = without_tokens(str(value))
    return repr(text if len(text) <= 60 else text[:60] + "…")


def without_tokens(text: str) -> str:
    return re.sub("crew_[0-9a-f]{48}", "[token removed]", text) if "crew_" in text else text
