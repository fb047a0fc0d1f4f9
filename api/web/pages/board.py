"""The board: the top of every column, or one column a page at a time."""

from api.web.page import Context, Nav, Visit, page
from api.web.pages.shared import moments
from domain.tasks.state import STAGES

COLUMN_TOP = 12
COLUMN_PAGE = 60


@page("/board", "board.html", Nav("Board", "board", "Work", 20, key="b", thumb=True))
async def board(visit: Visit) -> Context:
    filters = visit.here.given("project", "holder", "claimable", "label", "milestone", "archived")
    filters |= moments(visit, "as_of")
    tags = await visit.ask("roadmap", limit=200, **visit.here.given("project"))
    labels = sorted({label.name for label in tags.labels})
    if state := visit.here.query.get("state", "").strip().lower():
        only = await visit.ask("board", limit=COLUMN_PAGE, **filters, **visit.here.given("state", "cursor"))
        if state in STAGES:  # the gate also lets `null` through, to mean any
            past = only.position if "as_of" in filters else None
            return {"counts": only.counts, "columns": {state: only}, "only": state, "past": past, "labels": labels}
    first = await visit.ask("board", state=STAGES[0], limit=COLUMN_TOP, **filters)
    columns = {STAGES[0]: first}
    for stage in STAGES[1:]:
        if first.counts[stage]:
            columns[stage] = await visit.ask("board", state=stage, limit=COLUMN_TOP, **filters)
    past = first.position if "as_of" in filters else None
    return {"counts": first.counts, "columns": columns, "only": None, "past": past, "labels": labels}
