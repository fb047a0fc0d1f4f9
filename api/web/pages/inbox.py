"""The home page: what needs a person."""

from api.web.page import Context, Nav, Visit, page
from api.web.pages.cards import cards_among
from api.web.pages.shared import replies


@page("/", "inbox.html", Nav("Inbox", "inbox", "Work", 10, key="i", thumb=True))
async def inbox(visit: Visit) -> Context:
    found = await replies(visit, "inbox", "items", rows=50, **visit.here.given("project", "cursor"))
    items = [item for reply in found for item in reply.items]
    return {"inbox": found[-1], "items": items, "cards": await cards_among(visit, items)}
