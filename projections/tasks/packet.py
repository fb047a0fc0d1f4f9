"""The packet: all that someone needs to carry a task on, or to review it."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from typing import Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from domain.access import Caller, task_not_found
from domain.agents import Agent
from domain.planning.plans import Progress
from domain.planning.tags import names_among
from domain.projects import Project
from domain.tasks.events import Evidence
from domain.tasks.review import Panel
from domain.tasks.state import Stage, Task
from domain.text import Text
from domain.threads import Thread
from projections.lessons.cards import LessonCard, PlaybookCard
from projections.lessons.ranking import IN_A_PACKET, for_task
from projections.lessons.rows import ANY_PUBLISHED
from projections.lookups import Lookup
from projections.people import REVIEWERS, Reviewers
from projections.planning.outline import (
    FULL_ROWS,
    PLAN_CUT,
    ROWS,
    TAGS_ON,
    TREE,
    ChecklistItem,
    Outline,
    Subtask,
    SubtaskRow,
)
from projections.reader import Reader, View
from projections.talk.questions import Asked, asked, texts_of
from projections.text import PACKET_CUT, Said, Texts

MOST_APPROVERS = 20
TALK_CUT = 1000


class EvidenceItem(Struct):
    criterion: int
    check: Said
    status: Literal["pass", "fail"]
    revision: str
    observed_at: datetime
    source: str


class PastAttempt(Struct):
    number: int
    by: str
    person: str
    agent: Said | None
    started_at: datetime
    ended_at: datetime | None
    outcome: str | None


class Packet(View):
    task: str
    project: str
    version: int
    state: Stage
    stale: bool
    parked: bool
    priority: int
    title: Said
    description: Said | None
    criteria: list[Said]
    dependencies: tuple[str, ...]
    waiting_on: Sequence[str]
    repository: str | None
    owner: str | None
    assignee: str | None
    holder: str | None
    status: Said | None
    lease_until: datetime | None
    session_ref: str | None
    checkpoint: Said | None
    next_step: Said | None
    branch: str | None
    note: Said | None
    revision: str | None
    artifact: str | None
    summary: Said | None
    evidence: list[EvidenceItem]
    missing_criteria: list[int]
    failing_criteria: list[int]
    guidance_changed: bool
    approvers: list[str]
    approved_by: str | None
    source: str | None
    imported: bool  # it arrived closed, so nobody here approved it
    attempts: list[PastAttempt]
    comments: list[Said]
    comment_count: int
    questions: list[Asked]
    parent: str | None
    labels: list[str]
    milestone: str | None
    due: date | None
    archived: bool
    paths: list[str]
    plan: Said | None
    checklist: list[ChecklistItem]
    checklist_progress: Progress | None
    subtasks: list[Subtask]
    subtask_progress: Progress | None
    lessons: Sequence[LessonCard] = ()
    playbooks: Sequence[PlaybookCard] = ()


P = TypeVar("P", bound=Packet)


def visible(thread: Thread, caller: Caller) -> Thread:
    """Without the conversation, for a caller whose scopes do not cover it."""
    if (thread.comments or thread.question_count) and "comments:read" not in caller.scopes:
        return replace(thread, comments=(), open_questions=(), answered=())
    return thread


def texts_in(task: Task, thread: Thread, project: Project, outline: Outline) -> Iterator[Text | None]:
    yield from (task.paths, *outline.texts(thread))
    yield from (thread.status_of(task), *thread.comments)
    for question in (*thread.answered, *thread.open_questions):
        yield from texts_of(question)
    yield from (task.title, task.description, task.checkpoint, task.next_step, task.branch, task.note)
    yield from (project.repository, *task.criteria, *(attempt.label for attempt in task.attempts))
    if submission := task.submission:
        yield from (submission.artifact, submission.summary, *(item.check for item in submission.evidence))


def evidence_items(evidence: Sequence[Evidence], texts: Texts) -> list[EvidenceItem]:
    return [
        EvidenceItem(e.criterion, texts.said(e.check), e.status, e.revision, e.observed_at, e.source) for e in evidence
    ]


def past_attempts(task: Task, texts: Texts) -> list[PastAttempt]:
    return [
        PastAttempt(a.number, a.by, a.person, texts.said(a.label), a.started_at, a.ended_at, a.outcome)
        for a in task.attempts
    ]


def packet(
    shape: type[P],
    task: Task,
    thread: Thread,
    waiting_on: Sequence[str],
    panel: Panel,
    texts: Texts,
    now: datetime,
    outline: Outline,
) -> P:
    said, hold, submission = texts.said, task.hold, task.submission
    talk = texts.within(TALK_CUT)
    return shape(
        task=task.id,
        project=task.project,
        version=task.version,
        state=task.stage,
        stale=task.stale(now) and not task.parked,
        parked=task.parked,
        priority=task.priority,
        title=said(task.title),
        description=said(task.description),
        criteria=[said(criterion) for criterion in task.criteria],
        dependencies=task.dependencies,
        waiting_on=waiting_on,
        repository=texts.plain(panel.project.repository),
        owner=task.owner,
        assignee=task.assignee,
        holder=hold.by if hold else None,
        status=said(thread.status_of(task)),
        lease_until=task.lease_until,
        session_ref=hold.session_ref if hold else None,
        checkpoint=said(task.checkpoint),
        next_step=said(task.next_step),
        branch=texts.plain(task.branch),
        note=said(task.note),
        revision=submission.revision if submission else None,
        artifact=texts.plain(submission.artifact) if submission else None,
        summary=said(submission.summary) if submission else None,
        evidence=evidence_items(submission.evidence if submission else (), texts),
        missing_criteria=task.missing_criteria(),
        failing_criteria=task.failing_criteria(),
        guidance_changed=bool(hold and submission and submission.guidance != panel.project.guidance),
        approvers=[] if task.closed else panel.approvers(task)[:MOST_APPROVERS],
        approved_by=task.approved_by,
        source=task.source,
        imported=task.imported,
        attempts=past_attempts(task, texts),
        comments=[talk.said(comment) for comment in thread.comments],
        comment_count=thread.comment_count,
        questions=[asked(question, talk) for question in (*thread.answered, *thread.open_questions)],
        parent=task.parent,
        labels=names_among(outline.tags, "label") if outline.tags else [],
        milestone=next(iter(names_among(outline.tags, "milestone")), None) if outline.tags else None,
        due=task.due,
        archived=thread.archived,
        paths=(texts.plain(task.paths) or "").split(),
        plan=texts.within(PLAN_CUT).said(thread.plan) if thread.plan else None,
        checklist=outline.checklist(thread, texts) if thread.checklist else [],
        checklist_progress=thread.ticked,
        subtasks=outline.subtasks(task.id, texts) if outline.tree else [],
        subtask_progress=thread.subtasks,
    )


class Found(Struct, array_like=True):
    task: Task
    thread: Thread | None
    project: Project
    waiting_on: list[str]
    agents: list[Agent]
    reviewers: Reviewers
    tags: list[str]
    has_lessons: bool = False


_TASK: Lookup[Found | None] = Lookup(
    Found | None,
    f"""SELECT json_build_array(
            t.doc,
            (SELECT doc FROM views.threads WHERE team = t.team AND task = t.key),
            (SELECT doc FROM views.projects WHERE team = t.team AND key = t.project),
            ARRAY(SELECT dependency FROM views.waits WHERE team = t.team AND task = t.key),
            ARRAY(SELECT doc FROM views.agents WHERE team = t.team
                  AND handle = ANY(ARRAY(SELECT json_array_elements_text(t.doc -> 'agents')))),
            {REVIEWERS.sql},
            {TAGS_ON.format(task="t.key")},
            {ANY_PUBLISHED.sql})
        FROM views.tasks t WHERE t.team = %(team)s AND t.key = arg ->> 1""",
)


async def read_packet(reader: Reader, project: str, key: str, *, full: bool) -> Packet:
    found = await reader.ask(_TASK, project, key)
    if found is None:
        raise task_not_found(key)
    tree = await reader.ask(TREE, key, FULL_ROWS if full else ROWS) if found.thread and found.thread.subtasks else []
    return await packet_of(reader, found, tree, reader.now, full=full)


async def packet_of(reader: Reader, found: Found, tree: list[SubtaskRow], now: datetime, *, full: bool) -> Packet:
    thread = visible(found.thread or Thread.blank(found.task.id), reader.caller)
    task, reviewers = thread.leased(found.task), found.reviewers
    panel = Panel(found.project, reviewers.maintainers, reviewers.sole_person, found.agents)
    outline = Outline(found.tags, tree, full)
    texts = await reader.texts(texts_in(task, thread, found.project, outline), None if full else PACKET_CUT, dated=True)
    waiting_on = [dependency for dependency in task.dependencies if dependency in found.waiting_on]
    reply = packet(Packet, task, thread, waiting_on, panel, texts, now, outline)
    if found.has_lessons and "lessons:read" in reader.caller.scopes:
        lookup, args = for_task(task, texts)
        best = await reader.ask(lookup, *args)
        brief = await reader.texts(best.texts(IN_A_PACKET), IN_A_PACKET.cut, dated=True)
        reply.lessons, reply.playbooks = best.cards(brief, IN_A_PACKET)
    if reader.caller.agent:
        reply.session_ref = None  # with it, any session that shares the holder's token could take the task over
    return reply
