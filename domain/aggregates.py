"""Every kind of aggregate and event, by the names that the log stores."""

from msgspec.structs import replace

from domain.agents import Agent
from domain.alerts import Alarm, Dismissal
from domain.auditors import Auditor
from domain.chat import Message
from domain.connectors import Connector
from domain.deeds import Deed, Linked
from domain.events import Entry, Event, State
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

KINDS: dict[str, type[State]] = {
    kind.KIND: kind
    for kind in (
        Team,
        Person,
        Project,
        Agent,
        Token,
        Task,
        Thread,
        Tag,
        Message,
        Wake,
        Alarm,
        Dismissal,
        Session,
        Learning,
        Playbook,
        Note,
        Refused,
        Redaction,
        Auditor,
        Connector,
        Deed,
        Linked,
    )
}
TOPICS: dict[str, type[Event]] = {event.TOPIC: event for event in Event.__subclasses__()}


def kind_of(stream: str) -> type[State]:
    return KINDS[stream.partition(":")[0]]


def apply(state: State | None, entry: Entry) -> State:
    after = kind_of(entry.originator_id).begin(entry) if state is None else state.evolve(entry)
    return replace(after, version=entry.originator_version)
