"""What waits on one person: mentions, questions, and runs that went wrong. Each is a row until it is dealt with."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from domain.alerts import Alarm, AlarmRaised, Dismissal, ItemDismissed
from domain.events import Change, Entry
from domain.text import Text
from projections.lookups import Lookup
from projections.tables import Row

AlertKind = Literal[
    "mention",
    "message",
    "question",
    "run_failed",
    "loop",
    "budget",
    "not_woken",
    "unclaimed",
    "approval",
    "connect",
    "ability_request",
    "outcome_unknown",
]


class AlertRow(Row):
    """With its key alone, it closes the item."""

    TABLE = "views.alerts"
    KEY = ("person", "item")
    person: str
    item: str
    since: datetime | None = None
    position: int | None = None
    kind: AlertKind | None = None
    project: str | None = None
    place: str | None = None
    by: str | None = None
    text: Text | None = None
    until: datetime | None = None


def alert(entry: Entry, person: str, item: str, kind: AlertKind, place: str, text: Text | None = None) -> AlertRow:
    return AlertRow(person, item, entry.at, entry.position, kind, entry.project, place, entry.origin.actor, text)


def project_alarm(change: Change, alarm: Alarm) -> Iterator[Row]:
    if isinstance(event := change.entry.event, AlarmRaised):
        row = alert(change.entry, event.person, alarm.id, event.kind, event.place)
        row.by = event.agent
        yield row


def project_dismissal(change: Change, dismissal: Dismissal) -> Iterator[Row]:
    if isinstance(event := change.entry.event, ItemDismissed):
        yield AlertRow(change.entry.origin.actor, event.item)


PROJECT_OF_ITEM: Lookup[str | None] = Lookup(
    str | None,
    """SELECT project FROM views.alerts
       WHERE team = %(team)s AND person = arg ->> 0 AND item = arg ->> 1 AND since IS NOT NULL""",
)
