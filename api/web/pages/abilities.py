"""What an agent may do, and the outside services that it may do it with."""

from api.web.page import Context, Nav, Visit, page
from api.web.pages.shared import gather, replies
from domain.connectors import VENDORS


def _edits(visit: Visit, owner: str, *, personal: bool) -> bool:
    return visit.may("agent_update") and (visit.caller.is_admin or (personal and owner == visit.caller.handle))


@page("/abilities/{agent:str}", "abilities.html")
async def abilities(visit: Visit) -> Context:
    agent = visit.params["agent"]
    found = await replies(visit, "abilities", "abilities", rows=200, agent=agent, **visit.here.given("cursor"))
    earlier = {"cursor": cursor} if (cursor := visit.here.query.get("history")) else {}
    groups: dict[str, list[object]] = {}
    for each in (each for reply in found for each in reply.abilities):
        groups.setdefault(each.ability.rpartition(":")[0], []).append(each)
    return {
        "agent": found[-1],
        "groups": groups,
        "edits": _edits(visit, found[0].owner, personal=found[0].personal),
        "history": await visit.ask("ability_history", agent=agent, limit=20, **earlier),
    }


@page("/connectors", "connectors.html", Nav("Connectors", "link", "Team", 15, needs="connectors"))
async def connectors(visit: Visit) -> Context:
    found = await replies(visit, "connectors", "connectors", rows=50, **visit.here.given("cursor"))
    agents = await gather(visit, "agents", "agents", rows=200)
    return {
        "connectors": [each for reply in found for each in reply.connectors],
        "cursor": found[-1].cursor,
        "vendors": list(VENDORS),
        "agents": {each.handle: each.handle for each in agents if _edits(visit, each.owner, personal=each.personal)},
    }
