"""A task's chain of custody: what was asked, who held it, what they showed, and who accepted it."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from domain.access import allows, task_not_found
from domain.tasks.events import Evidence
from domain.tasks.state import Stage, Task
from domain.text import Text
from projections.changes import AUDITS
from projections.reader import Page, Reader, View
from projections.tasks.packet import EvidenceItem, PastAttempt, evidence_items, past_attempts
from projections.text import LIST_CUT, Said, Texts

# The fields of events that a report shows. Naming them keeps attempt ids and session refs out.
_FACTS = ("revision", "policy", "basis", "why", "replaces", "owner", "assignee", "action", "rule", "source")
_PLAIN = ("branch", "artifact")
_SAID = ("label", "checkpoint", "next_step", "summary", "note")


class Custody(Struct, omit_defaults=True):
    position: int
    type: str
    at: datetime
    actor: str
    on_behalf_of: str | None = None
    token_id: str | None = None
    attempt_number: int | None = None  # of the latest claim; a refused call is no part of one
    facts: dict[str, str] = {}
    texts: dict[str, Said] = {}
    evidence: list[EvidenceItem] = []


class Approval(Struct):
    position: int
    by: str
    at: datetime
    revision: str
    policy: str
    basis: str


class Overview(Struct):
    title: Said
    state: Stage
    version: int
    owner: str | None
    criteria: list[Said]
    attempts: list[PastAttempt]
    approval: Approval | None
    imported: bool  # it arrived closed


class Report(View):
    task: str
    overview: Overview | None  # on the first page
    with_refusals: bool
    steps: list[Custody]
    cursor: str | None


class _Row(Struct):
    position: int
    type: str
    at: datetime
    actor: str
    on_behalf_of: str | None
    token_id: str | None
    facts: dict[str, str]
    plain: dict[str, Text]
    said: dict[str, Text]
    evidence: list[Evidence]

    def texts(self) -> Iterator[Text]:
        yield from (*self.plain.values(), *self.said.values(), *(item.check for item in self.evidence))


class _Claims(Struct):
    count: int


def _picked(names: tuple[str, ...]) -> str:
    pairs = ", ".join(f"'{name}', data -> '{name}'" for name in names)
    return f"json_strip_nulls(json_build_object({pairs}))"


# `type || ''` keeps the planner on the task's own events.
_ABOUT = "FROM crewlog.events WHERE team = %(team)s AND subject = %(task)s"
_STEPS = f"""
    SELECT position, type, at, actor, on_behalf_of, token_id, {_picked(_FACTS)} AS facts, {_picked(_PLAIN)} AS plain,
           {_picked(_SAID)} AS said, coalesce(data -> 'evidence', '[]') AS evidence
    {_ABOUT} AND position > %(after)s
      AND (stream || '' = 'task:' || %(task)s OR (%(refusals)s AND type || '' = 'call.refused'))
    ORDER BY position LIMIT %(fetch)s"""
_CLAIMS = f"SELECT count(*) {_ABOUT} AND position <= %(after)s AND type || '' = 'task.claimed'"
_APPROVAL = """
    SELECT position, actor AS by, at, data ->> 'revision' AS revision, data ->> 'policy' AS policy,
           data ->> 'basis' AS basis
    FROM crewlog.events WHERE team = %(team)s AND position = %(position)s AND type = 'task.approved'"""


async def report(reader: Reader, key: str, page: Page, *, full: bool) -> Report:
    tasks = await reader.docs(Task, "SELECT doc FROM views.tasks WHERE team = %(team)s AND key = %(key)s", key=key)
    if not tasks:
        raise task_not_found(key)
    [task], cut = tasks, None if full else LIST_CUT
    audits = allows(reader.caller, AUDITS, task.project)
    after = max((page.numbers() or [0])[0], task.created_position - 1)
    rows = await reader.rows(_Row, _STEPS, prepare=False, task=key, after=after, refusals=audits, fetch=page.fetch)
    [claims] = await reader.rows(_Claims, _CLAIMS, prepare=False, task=key, after=after)
    texts = await reader.texts((text for row in rows for text in row.texts()), cut)
    steps, attempt = [], claims.count
    for row in rows:
        attempt += row.type == "task.claimed"
        steps.append(_step(row, attempt, texts, audits=audits))
    overview = None if page.cursor else await _overview(reader, task, cut)
    return Report(key, overview, audits, *page.of(steps, [row.position for row in rows]))


def _step(row: _Row, attempt: int, texts: Texts, *, audits: bool) -> Custody:
    return Custody(
        row.position,
        row.type,
        row.at,
        row.actor,
        row.on_behalf_of,
        row.token_id if audits else None,
        attempt if attempt and row.type != "call.refused" else None,
        row.facts | {name: texts.plain(text) or "" for name, text in row.plain.items()},
        {name: texts.said(text) for name, text in row.said.items()},
        evidence_items(row.evidence, texts),
    )


async def _overview(reader: Reader, task: Task, cut: int | None) -> Overview:
    texts = await reader.texts((task.title, *task.criteria, *(attempt.label for attempt in task.attempts)), cut)
    approval = next(iter(await reader.rows(Approval, _APPROVAL, position=task.since_position)), None)
    criteria = [texts.said(criterion) for criterion in task.criteria]
    title = texts.said(task.title)
    attempts = past_attempts(task, texts)
    return Overview(title, task.stage, task.version, task.owner, criteria, attempts, approval, task.imported)
