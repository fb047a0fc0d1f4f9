"""A project's tasks whole, by number, with all their comments."""

from datetime import date
from typing import Any

from msgspec import Struct

from domain.planning.tags import names_among, tags_of
from domain.tasks.state import Stage, Task
from domain.text import Text
from projections.reader import Page, Reader, View
from projections.tasks.rows import TASK_COUNT
from projections.tasks.sources import OWN_SOURCE
from projections.text import Said, Texts


class ExportedComment(Struct):
    text: Said
    imported: bool


class ExportedTask(Struct):
    task: str
    source: str
    title: Said
    description: Said | None
    criteria: list[Said]
    state: Stage
    priority: int
    labels: list[str]
    milestone: str | None
    due: date | None
    parent: str | None
    dependencies: tuple[str, ...]
    comments: list[ExportedComment]


class Export(View):
    tasks: list[ExportedTask]
    count: int
    with_comments: bool
    cursor: str | None


class _Row(Struct):
    doc: Task
    source: str


class _Comment(Struct):
    number: int
    position: int
    text: Text
    imported: bool


class _Tag(Struct):
    tag: str


_NUMBERS = "generate_series(%(first)s::bigint, %(last)s::bigint) AS n (number)"
_TASKS = f"""SELECT t.doc, coalesce(t.doc ->> 'source', {OWN_SOURCE}) AS source FROM {_NUMBERS}, LATERAL (
                 SELECT * FROM views.tasks WHERE team = %(team)s AND key = %(project)s || '-' || number LIMIT 1) t
             ORDER BY number"""
_COMMENTS = f"""
    SELECT m.*, (SELECT data -> 'imported' IS NOT NULL FROM crewlog.events
                 WHERE team = %(team)s AND position = m.position) AS imported
    FROM (SELECT number, position, text FROM {_NUMBERS}, LATERAL (
              SELECT * FROM views.messages
              WHERE team = %(team)s AND project = %(project)s AND place = %(project)s || '-' || number
                AND position >= CASE number WHEN %(first)s THEN %(position)s::bigint ELSE 0 END
              ORDER BY position LIMIT %(fetch)s) said
          ORDER BY number, position LIMIT %(fetch)s) m
    ORDER BY number, position"""
_PRESENT = "SELECT tag FROM views.tags WHERE team = %(team)s AND tag = ANY(%(tags)s) AND present"


async def export(reader: Reader, project: str, page: Page) -> Export:
    """A page ends at its limit of tasks or of comments. In the second case, the next may repeat its last task."""
    (first, position), count = page.numbers(2) or (1, 0), await reader.ask(TASK_COUNT, project)
    span: dict[str, Any] = {
        "project": project,
        "first": max(first, 1),
        "last": min(max(first, 1) + page.fetch - 2, count),
    }
    talks = "comments:read" in reader.caller.scopes
    comments = await reader.rows(_Comment, _COMMENTS, **span, position=position, fetch=page.fetch) if talks else []
    beyond = comments.pop() if len(comments) == page.fetch else None
    if beyond:
        span["last"] = beyond.number
    rows = await reader.rows(_Row, _TASKS, **span)
    tasks = await _whole(reader, rows, comments)
    cursors = [f"{row.doc.number + 1}.0" for row in rows]
    shown, cursor = page.of(tasks, cursors)
    if cursor is None and rows and (beyond or rows[-1].doc.number < count):
        cursor = f"{beyond.number}.{beyond.position}" if beyond else cursors[-1]
    return Export(shown, count, talks, cursor)


async def _whole(reader: Reader, rows: list[_Row], comments: list[_Comment]) -> list[ExportedTask]:
    own = [text for row in rows for text in (row.doc.title, row.doc.description, *row.doc.criteria)]
    texts = await reader.texts((*own, *(each.text for each in comments)), None, dated=True)
    tags = list({tag for row in rows for tag in tags_of(row.doc)})
    present = {row.tag for row in await reader.rows(_Tag, _PRESENT, tags=tags)}
    said: dict[int, list[ExportedComment]] = {row.doc.number: [] for row in rows}
    for each in comments:
        said[each.number].append(ExportedComment(texts.said(each.text), each.imported))
    return [_exported(row, texts, present, said[row.doc.number]) for row in rows]


def _exported(row: _Row, texts: Texts, present: set[str], comments: list[ExportedComment]) -> ExportedTask:
    task, tags = row.doc, present.intersection(tags_of(row.doc))
    return ExportedTask(
        task.id,
        row.source,
        texts.said(task.title),
        texts.said(task.description),
        [texts.said(criterion) for criterion in task.criteria],
        task.stage,
        task.priority,
        names_among(tags, "label"),
        next(iter(names_among(tags, "milestone")), None),
        task.due,
        task.parent,
        task.dependencies,
        comments,
    )
