"""What the agents are doing: their sessions, whether they can be woken, and their runs."""

from functools import partial

from api.web.page import Context, Nav, Visit, page
from api.web.pages.shared import gather, replies, under_way
from projections.sessions import GROUPS


@page("/agents", "sessions.html", Nav("Agents", "agent", "Work", 27, key="a", needs="sessions"))
async def sessions(visit: Visit) -> Context:
    found = await replies(visit, "sessions", *GROUPS, rows=50, **visit.here.given("project", "cursor"))
    recent = partial(gather, visit, "wakes", "wakes", rows=20, **visit.here.given("project"))
    # A long run falls behind newer ones, and must still have its Stop button.
    runs = list({run.wake: run for run in await recent(live=True) + await recent()}.values())
    under_way(visit, runs)
    return {
        "groups": {group: [each for reply in found for each in getattr(reply, group)] for group in GROUPS},
        "counts": found[0].counts,
        "cursor": found[-1].cursor,
        "agents": await gather(visit, "agents", "agents", rows=100),
        "runs": runs,
    }
