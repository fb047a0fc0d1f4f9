"""The rows of connectors and deeds, and what the writer asks of them."""

from collections.abc import Iterator
from datetime import datetime

from domain.chat import participants
from domain.connectors import Connector
from domain.deeds import ApprovalRequested, Deed
from domain.events import Change, Entry
from projections.alerts import AlertRow, alert
from projections.lookups import keys
from projections.tables import Row
from projections.talk.rows import ChannelRow, MessageRow


class ConnectorRow(Row):
    TABLE = "views.connectors"
    KEY = ("name",)
    name: str
    removed: bool
    doc: Connector


class DeedRow(Row):
    TABLE = "views.deeds"
    KEY = ("id",)
    KEEPS = ("position",)
    id: str
    agent: str
    person: str
    project: str
    place: str
    position: int
    kind: str | None
    stage: str
    open: bool
    until: datetime
    doc: Deed


def project_connector(change: Change, connector: Connector) -> Iterator[Row]:
    yield ConnectorRow(connector.id, connector.removed, connector)


def project_deed(change: Change, deed: Deed) -> Iterator[Row]:
    entry, request = change.entry, deed.request
    where = deed.project, request.place, entry.position
    yield DeedRow(deed.id, request.agent, request.person, *where, deed.kind, deed.stage, deed.open, deed.until, deed)
    if isinstance(entry.event, ApprovalRequested):
        yield from _posted(entry, deed, entry.event)
        return
    yield from (AlertRow(person, deed.id) for person in deed.people)
    # Whoever allowed it is told if the lease runs out, with no sweeper to say so.
    if deed.decided_by and deed.request.connector:
        doubt = alert(entry, deed.decided_by, deed.id, "outcome_unknown", request.place)
        doubt.by, doubt.since = request.agent, deed.until if deed.stage == "running" else entry.at
        yield doubt if deed.stage in ("running", "unknown") else AlertRow(deed.decided_by, deed.id)


def _posted(entry: Entry, deed: Deed, event: ApprovalRequested) -> Iterator[Row]:
    place = deed.request.place
    yield MessageRow(deed.project, place, entry.position, event.summary, approval=deed.id)
    if place[0] in "#@":
        yield from (ChannelRow(deed.project, reader, place, 1, entry.at) for reader in participants(place) or [""])
    for person in event.people:
        row = alert(entry, person, deed.id, event.kind, place, event.summary)
        row.until = event.expires_at
        yield row


_OPEN = "SELECT id FROM views.deeds WHERE team = %(team)s AND kind IS NOT NULL AND open"
OPEN_CARDS_OF = keys(f"{_OPEN} AND agent = arg ->> 0 ORDER BY position", kept_until=Deed)
LIVE_CARDS = keys(f"{_OPEN} AND until > (SELECT at FROM crewlog.heads WHERE team = %(team)s) ORDER BY position", Deed)
CONNECTORS = keys("SELECT name FROM views.connectors WHERE team = %(team)s AND NOT removed ORDER BY name", Connector)
