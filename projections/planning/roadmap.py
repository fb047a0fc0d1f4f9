"""The roadmap: milestones by due date, then labels, each with its tasks counted."""

from datetime import date

from msgspec import Struct

from domain.tasks.state import Stage
from domain.text import Text
from projections.reader import Page, Reader, View
from projections.text import Said


class Label(Struct):
    project: str
    name: str
    description: Said | None
    counts: dict[Stage, int]
    done: int
    total: int  # less those that were cancelled


class Milestone(Label):
    due: date | None
    overdue: bool


class Roadmap(View):
    milestones: list[Milestone]
    labels: list[Label]
    cursor: str | None


class _Row(Struct):
    project: str
    kind: str
    name: str
    description: Text | None
    due: date | None
    counts: dict[Stage, int]


_TAGS = """
    SELECT page.*, (SELECT coalesce(json_object_agg(stage, tasks ORDER BY stage), '{}') FROM views.tag_counts
                    WHERE team = %(team)s AND tag = page.tag AND tasks > 0) AS counts
    FROM (SELECT * FROM views.tags WHERE team = %(team)s AND project = ANY(%(projects)s) AND present
          ORDER BY kind DESC, due, tag OFFSET %(skip)s LIMIT %(fetch)s) page
    ORDER BY kind DESC, due, tag"""


async def roadmap(reader: Reader, project: str | None, page: Page) -> Roadmap:
    [skip] = page.numbers() or [0]
    rows = await reader.rows(_Row, _TAGS, projects=await reader.projects(project), skip=skip, fetch=page.fetch)
    texts = await reader.texts(row.description for row in rows)
    entries = [_entry(row, texts.said(row.description), reader.now.date()) for row in rows]
    shown, cursor = page.of(entries, range(skip + 1, skip + len(rows) + 1))
    milestones = [entry for entry in shown if isinstance(entry, Milestone)]
    return Roadmap(milestones, shown[len(milestones) :], cursor)


def _entry(row: _Row, description: Said | None, today: date) -> Label:
    done, total = row.counts.get("done", 0), sum(row.counts.values()) - row.counts.get("cancelled", 0)
    if row.kind == "label":
        return Label(row.project, row.name, description, row.counts, done, total)
    overdue = row.due is not None and row.due < today and done < total
    return Milestone(row.project, row.name, description, row.counts, done, total, row.due, overdue)
