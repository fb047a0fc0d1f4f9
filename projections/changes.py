"""Changes, as the feed tells them: that something happened, and never what was said."""

from msgspec import Struct
from msgspec.json import Decoder

from domain.access import PERSON, READER, Access, Caller, allows
from domain.chat import participants
from domain.lessons.learnings import LearningOutdated, LearningPublished, LearningUnshared
from domain.lessons.privacy import confined_to
from domain.planning.plans import PlanSaved, SubtasksChanged, TaskArchived
from domain.sessions import WATCHER, may_see
from domain.threads import LeaseRenewed, StatusSet
from projections.lookups import Connection

_ACCESS_KINDS = ("person", "agent", "token")
_SCOPE_OF = {"task": "tasks:read", "thread": "comments:read", "message": "chat:read", "tag": "tasks:read"}
_SCOPE_OF |= {"learning": "lessons:read", "playbook": "lessons:read", "note": "notes:read"}
_ON_THE_CARD = {event.TOPIC for event in (StatusSet, LeaseRenewed, PlanSaved, SubtasksChanged, TaskArchived)}
_SHARING = (LearningPublished.TOPIC, LearningUnshared.TOPIC)
AUDITS = Access(person_only=True, role="maintainer", team_roles=("auditor",))


class Notice(Struct, frozen=True, array_like=True, gc=False):
    position: int
    type: str
    subject: str | None
    project: str | None
    kind: str  # of its aggregate
    person: str  # behind it


_decode = Decoder(list[Notice]).decode


async def notices_after(conn: Connection, team: str, after: int, most: int) -> list[Notice]:
    cursor = await conn.execute(
        """SELECT coalesce(json_agg(json_build_array(position, type, subject, project, split_part(stream, ':', 1),
                                                     coalesce(on_behalf_of, actor)) ORDER BY position), '[]')::text
           FROM crewlog.events WHERE team = %s AND position > %s AND position <= %s""",
        (team, after, after + most),
    )
    [(found,)] = await cursor.fetchall()
    return _decode(found)


async def positions(conn: Connection, teams: list[str]) -> dict[str, int]:
    cursor = await conn.execute("SELECT team, position FROM crewlog.heads WHERE team = ANY(%s)", (teams,))
    return dict(await cursor.fetchall())


class Audience:
    """Which changes one caller hears of: those that some query would show them."""

    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self._person = allows(caller, PERSON)
        self._watches = allows(caller, WATCHER)
        self._scopes = caller.scopes
        self._reads = allows(caller, READER)
        self._oversees = self._person and caller.person.role in ("admin", "auditor")
        self._depends_on = {caller.token.id, caller.handle, caller.person.id, caller.minter.id}

    def outdated_by(self, notice: Notice) -> bool:
        return notice.kind in _ACCESS_KINDS and notice.subject in self._depends_on

    def _covers(self, notice: Notice) -> bool:
        """Whether the caller's scopes reach this kind of change within a project."""
        if notice.kind == "dismissal":
            return self._person and notice.subject == self.caller.handle
        if notice.kind in ("wake", "alarm"):
            return self._person or (notice.subject == self.caller.handle and "wakes:run" in self._scopes)
        scope = _SCOPE_OF.get("task" if notice.type in _ON_THE_CARD else notice.kind)
        return scope is None or scope in self._scopes

    def _keeps(self, notice: Notice) -> bool:
        """Whether a change to a draft or a note is to one of the caller's own."""
        person = self.caller.person
        own = notice.person == person.id and notice.position > person.joined and not confined_to(self.caller)
        return own and notice.type != LearningOutdated.TOPIC  # whose actor is whoever changed the task

    def hears(self, notice: Notice) -> bool:
        caller = self.caller
        role = caller.role_in(notice.project) if notice.project and self._reads else None
        if notice.kind == "refusal":
            if notice.project is None:
                return self._oversees
            return bool(role) and allows(caller, AUDITS, notice.project)
        if notice.kind == "session":
            return self._watches and may_see(caller, notice.project, notice.person)
        if notice.kind in ("learning", "note") and notice.type not in _SHARING and not self._keeps(notice):
            return False
        if notice.kind == "message" and (pair := participants(notice.subject)):
            run = caller.token.grant.run
            return (
                bool(role)
                and self._covers(notice)
                and caller.handle in pair
                and (not run or run.place == notice.subject)
            )
        if notice.project:
            return (bool(role) and self._covers(notice)) or (self._oversees and notice.kind in ("project", "person"))
        if notice.kind in ("person", "agent", "connector"):
            return self._person
        return self._oversees or (self._person and notice.person == caller.person.id)
