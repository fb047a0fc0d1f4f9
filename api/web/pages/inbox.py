"""The home page: what needs a person."""

from api.web.page import Context, Nav, Visit, page


@page("/", "inbox.html", Nav("Inbox", "inbox", "Work", 10, key="i", thumb=True))
async def inbox(visit: Visit) -> Context:
    return {"inbox": await visit.ask("inbox", limit=50, **visit.here.given("project", "cursor"))}
