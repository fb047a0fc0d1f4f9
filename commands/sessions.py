"""Sessions: agents report them, and only people read them."""

from datetime import datetime, timedelta
from typing import Annotated

from msgspec import UNSET, UnsetType, field

from commands.action import command, query
from commands.fields import Command, Handle, Paged, Position, ProjectKey, SessionRef, TaskKey, Title, about
from commands.log.batch import Tx, memo_key
from commands.tasks.shared import Attempt, keep_alive, leased_task
from domain.access import Access, check
from domain.refusals import Refusal, invalid, listed
from domain.sessions import (
    WATCHER,
    Group,
    Need,
    Session,
    SessionDismissed,
    SessionReported,
    SessionState,
    may_see,
    session_id,
    session_not_found,
)
from domain.tasks.holding import Ask, require_holder
from domain.text import Text
from projections import sessions as view
from projections.reader import Reader, Reply

REPORTER = Access(scopes=("sessions:write",), role="member")
DISMISSER = Access(person_only=True, role="member")

LONGEST_DELAY = timedelta(hours=1)  # of a report on its way here


class Report(Command):
    session: Annotated[SessionRef, about("Your session's id.")]
    state: SessionState
    title: Annotated[Title, about("For people to tell it by. Never a prompt.")] | None = None
    need: Annotated[Need, about("With needs_you. By default, attention.")] | None = None
    task: Annotated[TaskKey, about("By default, the one that it last named.")] | None = None
    attempt: Annotated[Attempt, about("If you hold the task; renews your lease while working.")] | None = None
    # Under the name `project`, the gate would require it of a caller who has several.
    named: Annotated[ProjectKey, about("Whose readers see it while it has no task.")] | None = field(
        default=None, name="project"
    )
    tool_open: Annotated[bool, about("A tool call is running, so silence is expected.")] = False
    sequence: Annotated[Position, about("Raise it with each change; a report with a lower one is ignored.")] | None = (
        None
    )


class Reported(Reply):
    session: str
    reporter: str
    state: SessionState
    changed: bool
    outdated: bool = False
    lease_until: datetime | UnsetType = UNSET
    not_renewed: str | UnsetType = UNSET  # the rule that any other write with this attempt would be refused under
    next: str | UnsetType = UNSET


@command("session_report", REPORTER, positional=("session", "state"), rare=True)
def report(tx: Tx, args: Report) -> Reported:
    """Tell people whether your session is working, needs them, is idle or has finished. Repeat it as a heartbeat."""
    if args.need and args.state != "needs_you":
        raise invalid("need", "goes only with the state needs_you", "Leave it out, or change `state`.")
    id = session_id(tx.caller.handle, args.session)
    before = tx.get(Session, id)
    task, project = _whereabouts(tx, args, before)
    if _overtaken(tx, id, args.sequence) and before:
        return Reported(args.session, before.reporter, before.state, changed=False, outdated=True)
    need = (args.need or "attention") if args.state == "needs_you" else None
    event = SessionReported(args.state, need, task, _new_title(tx, args.title, before))
    if before is None:
        tx.create(Session, id, event, project)
    elif not before.already_shows(event, project, tx.origin.person):
        tx.emit(before, event, project)
    if args.state != "finished":
        tx.seen.append(view.seen_key(id, tool_open=args.tool_open))
    reply = Reported(args.session, tx.caller.handle, args.state, changed=tx.get(Session, id) is not before)
    if args.attempt:
        _renew(tx, task, args, reply)
    return reply


def _whereabouts(tx: Tx, args: Report, before: Session | None) -> tuple[str | None, str | None]:
    """Its task and project. It keeps those that it had, while the caller may still work there."""
    if args.task:
        return args.task, leased_task(tx, args.task).project
    if args.named:
        check(tx.caller, REPORTER, args.named)
    if before and before.project and tx.caller.works_in(before.project) and (before.task or not args.named):
        return before.task, before.project
    projects = tx.caller.projects() or []
    return None, args.named or (projects[0] if len(projects) == 1 else None)


def _overtaken(tx: Tx, id: str, sequence: int | None) -> bool:
    """Kept outside the log, since a report that changes nothing must still outrank one that it overtook."""
    if sequence is None:
        return False
    key = memo_key("session", id)
    latest = tx.recall(key, int)
    if latest is None or sequence > latest:
        tx.remember(key, sequence, LONGEST_DELAY)
    return latest is not None and sequence < latest


def _new_title(tx: Tx, title: str | None, before: Session | None) -> Text | None:
    if title is None:
        return None
    title = " ".join(title.split())
    if before and before.title:
        old = tx.texts([before.title], None).plain(before.title)
        tx.has_text = False  # it is compared, not shown
        if old == title:
            return None
    return tx.text(title)


def _renew(tx: Tx, key: str | None, args: Report, reply: Reported) -> None:
    """A dead attempt is no reason to lose the report: people most need to see a session that has lost its task."""
    if key is None:
        raise invalid("task", "is required with `attempt`")
    task = leased_task(tx, key)
    try:
        require_holder(task, Ask(tx.caller, tx.now, task.version, args.attempt))
    except Refusal as refusal:
        reply.not_renewed, reply.next = refusal.rule, refusal.next
        return
    if args.state == "working":
        keep_alive(tx, task)
    hold = leased_task(tx, key).hold
    assert hold
    reply.lease_until = hold.lease_until


class Dismiss(Command):
    session: SessionRef
    reporter: Annotated[Handle, about("Whose it is, if several have used that id.")] | None = None


class Dismissed(Reply):
    session: str
    reporter: str


@command("session_dismiss", DISMISSER, positional=("session",))
def dismiss(tx: Tx, args: Dismiss) -> Dismissed:
    """Take a session off everyone's list, until it next reports."""
    session = _meant(tx, args)
    if session.person != tx.caller.handle:
        check(tx.caller, DISMISSER, session.project)
    if not session.dismissed:
        tx.emit(session, SessionDismissed(), session.project)
    return Dismissed(session.ref, session.reporter)


def _meant(tx: Tx, args: Dismiss) -> Session:
    tx.settle(Session)
    reporters = [args.reporter] if args.reporter else tx.ask(view.REPORTERS, args.session)
    named = tx.get_all(Session, [session_id(reporter, args.session) for reporter in reporters])
    visible = [each for each in named if each and may_see(tx.caller, each.project, each.person)]
    if not visible:
        raise session_not_found()
    if len(visible) > 1:
        next = f"Name one of: {listed([each.reporter for each in visible])}."
        raise invalid("reporter", "is required, because several have a session with that id", next)
    return visible[0]


class ListSessions(Paged):
    project: ProjectKey | None = None
    group: Annotated[Group, about("Only this group.")] | None = None


@query("sessions", WATCHER)
async def sessions(reader: Reader, args: ListSessions) -> view.Sessions:
    """List agents' sessions: those that need you, those working, then those idle or finished."""
    return await view.sessions(reader, args.project, args.group, args.page)
