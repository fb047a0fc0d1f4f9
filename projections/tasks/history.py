"""A task's story, for anyone who can read the task. Unlike the audit view, it never shows an attempt's id."""

from datetime import datetime

from msgspec import Struct

from domain.access import task_not_found
from domain.tasks.state import EDITABLE
from domain.text import Text
from projections.reader import Page, Reader, View
from projections.text import Said


class Step(Struct):
    position: int
    version: int
    type: str
    at: datetime
    actor: str
    on_behalf_of: str | None
    text: Said | None
    next_step: Said | None
    revision: str | None
    owner: str | None
    assignee: str | None
    why: str | None
    changed: list[str]  # by an edit


class History(View):
    steps: list[Step]
    cursor: str | None


class _Told(Struct):
    checkpoint: Text | None = None
    summary: Text | None = None
    note: Text | None = None
    next_step: Text | None = None
    revision: str | None = None
    owner: str | None = None
    why: str | None = None
    assignee: str | None = None
    replaces: str | None = None
    basis: str | None = None

    @property
    def text(self) -> Text | None:
        return self.checkpoint or self.summary or self.note


class _StepRow(Struct):
    position: int
    version: int
    type: str
    at: datetime
    actor: str
    on_behalf_of: str | None
    data: _Told
    changed: list[str]


async def history(reader: Reader, task: str, page: Page) -> History:
    found = await reader.rows(
        _StepRow,
        """SELECT position, version, type, at, actor, on_behalf_of, data,
                  ARRAY(SELECT name FROM unnest(%(editable)s::text[]) AS name WHERE type = 'task.edited'
                          AND (data -> name IS NOT NULL OR (data -> 'cleared')::jsonb ? name)) AS changed
           FROM crewlog.events
           WHERE team = %(team)s AND stream = 'task:' || %(task)s AND version < %(before)s::bigint
           ORDER BY version DESC LIMIT %(fetch)s""",
        task=task,
        editable=list(EDITABLE),
        before=page.before,
        fetch=page.fetch,
    )
    if not found and page.cursor is None:
        raise task_not_found(task)
    texts = await reader.texts(text for row in found for text in (row.data.text, row.data.next_step))
    steps = [
        Step(
            row.position,
            row.version,
            row.type,
            row.at,
            row.actor,
            row.on_behalf_of,
            texts.said(row.data.text),
            texts.said(row.data.next_step),
            row.data.revision,
            row.data.owner,
            row.data.assignee,
            row.data.why or row.data.replaces or row.data.basis,
            row.changed,
        )
        for row in found
    ]
    return History(*page.of(steps, [row.version for row in found]))
