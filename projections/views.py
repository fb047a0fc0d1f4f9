"""Every view's rows, as a function of one change. Live writes and rebuilds both run this."""

from collections.abc import Callable, Iterable
from typing import Any

from domain.agents import Agent
from domain.alerts import Alarm, Dismissal
from domain.auditors import Auditor
from domain.chat import Message
from domain.connectors import Connector
from domain.deeds import Deed
from domain.events import Change, State
from domain.lessons.learnings import Learning
from domain.lessons.notes import Note
from domain.lessons.playbooks import Playbook
from domain.people import Person
from domain.planning.tags import Tag
from domain.projects import Project
from domain.redactions import Redaction
from domain.refusals import Refused
from domain.sessions import Session
from domain.tasks.state import Task
from domain.teams import Team
from domain.threads import Thread
from domain.tokens import Token
from domain.wakes import Wake
from projections import agents, alerts, auditors, flow, people, projects, sessions, teams, tokens, wakes
from projections.abilities import rows as abilities
from projections.lessons import notes
from projections.lessons import rows as lessons
from projections.planning import rows as planning
from projections.search import rows as search
from projections.tables import Row
from projections.talk import rows as talk
from projections.tasks import past, sources
from projections.tasks import rows as tasks

SNAPSHOT_EVERY = 50

PROJECTIONS: dict[type[State], list[Callable[[Change, Any], Iterable[Row]]]] = {
    Team: [teams.project],
    Person: [people.project],
    Project: [projects.project],
    Agent: [agents.project],
    Token: [tokens.project],
    Task: [tasks.project, past.project, sources.project, flow.project_task, planning.project_task, search.project_task],
    Thread: [talk.project_thread, planning.project_thread, search.project_thread],
    Tag: [planning.project_tag],
    Message: [talk.project_message],
    Wake: [wakes.project],
    Alarm: [alerts.project_alarm],
    Dismissal: [alerts.project_dismissal],
    Session: [sessions.project],
    Learning: [lessons.project_learning, search.project_learning],
    Playbook: [lessons.project_playbook],
    Note: [notes.project],
    Auditor: [auditors.project],
    Connector: [abilities.project_connector],
    Deed: [abilities.project_deed],
    Redaction: [search.project_redaction],
    Refused: [flow.project_refusal],
}


class SnapshotRow(Row):
    TABLE = "views.snapshots"
    KEY = ("stream", "version")
    stream: str
    version: int
    position: int
    doc: State


def rows_for(change: Change) -> list[Row]:
    entry, state = change.entry, change.after
    rows = [row for project in PROJECTIONS.get(type(state), ()) for row in project(change, state)]
    if state.version % SNAPSHOT_EVERY == 0:
        rows.append(SnapshotRow(entry.originator_id, state.version, entry.position, state))
    return rows


def view_tables() -> list[str]:
    return sorted(kind.TABLE for kind in Row.__subclasses__() if kind.TABLE.startswith("views."))
