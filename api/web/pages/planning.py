"""The roadmap, and search."""

from api.web.page import Context, Nav, Visit, page


@page("/roadmap", "roadmap.html", Nav("Roadmap", "flag", "Work", 22, key="r", needs="roadmap"))
async def roadmap(visit: Visit) -> Context:
    return {"found": await visit.ask("roadmap", limit=100, **visit.here.given("project", "cursor"))}


@page("/search", "search.html", Nav("Search", "search", "Work", 24, key="f", needs="search"))
async def search(visit: Visit) -> Context:
    if not visit.here.query.get("query", "").strip():
        return {"found": None}
    return {"found": await visit.ask("search", limit=20, **visit.here.given("query", "project", "kind", "cursor"))}
