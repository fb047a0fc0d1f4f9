"""Who is in the team, and what they can reach: agents, tokens, people and projects."""

from functools import partial

from api.web.page import Context, Nav, Visit, page
from commands.catalog import WITH_TOKEN
from domain.agents import SCOPES, WORKER
from projections.tokens import oversees


@page("/agents/tokens", "agents.html", Nav("Agents and tokens", "key", "Team", 10, key="o", needs="agents"))
async def agents(visit: Visit) -> Context:
    found = await visit.ask("agents", limit=25, **visit.here.given("cursor"))
    context = {"found": found, "scopes": SCOPES, "worker": WORKER, "oversees": partial(oversees, visit.caller)}
    return context | await _explained(visit)


async def _explained(visit: Visit) -> Context:
    if "agent" not in visit.here.query:
        return {"explained": None}
    asked = {"action": "task_claim"} | visit.here.given("agent", "action", "project")
    return {"explained": await visit.ask("access_explain", **asked), "actions": sorted(WITH_TOKEN)}


@page("/people", "people.html", Nav("People", "people", "Team", 20, key="p", needs="people"))
async def people(visit: Visit) -> Context:
    found = await visit.ask("people", limit=50, **visit.here.given("cursor"))
    return {"found": found, "oversees": partial(oversees, visit.caller)}


@page("/projects", "projects.html", Nav("Projects", "project", "Team", 30, key="r", needs="projects"))
async def projects(visit: Visit) -> Context:
    found = await visit.ask("projects", limit=25, **visit.here.given("cursor"))
    pages = [await visit.ask("people", limit=200)]
    while pages[-1].cursor:
        pages.append(await visit.ask("people", limit=200, cursor=pages[-1].cursor))
    return {"found": found, "people": [person for each in pages for person in each.people]}


@page("/account", "account.html")
async def account(visit: Visit) -> Context:
    """A session that came from a token for some projects can sign out here, but lists no tokens."""
    listed = visit.may("tokens")
    return {"found": await visit.ask("tokens", limit=25, **visit.here.given("cursor")) if listed else None}


@page("/tokens/{handle:str}", "tokens.html")
async def tokens(visit: Visit) -> Context:
    handle = visit.params["handle"]
    return {"found": await visit.ask("tokens", handle=handle, limit=50, **visit.here.given("cursor")), "handle": handle}
