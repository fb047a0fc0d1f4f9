"""What several pages ask for."""

import re
from typing import Any

from api.web.page import Visit
from projections.wakes import WakeInfo

MOST_READS = 8
UNDER_WAY = ("waiting", "pending", "running", "stopping")

_WITHOUT_ZONE = re.compile(r"[0-9-]{10}[T ][0-9:]{5,8}")


def moments(visit: Visit, *names: str) -> dict[str, str]:
    """A browser's time field has no zone, so the forms say that it is UTC."""
    given = {name: moment.strip() for name, moment in visit.here.given(*names).items()}
    return {name: moment + "Z" if _WITHOUT_ZONE.fullmatch(moment) else moment for name, moment in given.items()}


async def replies(visit: Visit, action: str, *lists: str, rows: int, **args: Any) -> list[Any]:
    """Replies are cut to suit an agent's context, so a screenful of `rows` may take several."""
    found: list[Any] = []
    while rows and len(found) < MOST_READS:
        found.append(reply := await visit.ask(action, limit=rows, **args))
        if reply.cursor is None:
            break
        rows -= sum(len(getattr(reply, name)) for name in lists)
        args["cursor"] = reply.cursor
    return found


async def gather(visit: Visit, action: str, name: str, *, rows: int, **args: Any) -> list[Any]:
    """The first `rows` of a reply's list, or none for a reader who may not ask."""
    found = await replies(visit, action, name, rows=rows, **args) if visit.may(action) else []
    return [item for reply in found for item in getattr(reply, name)]


async def messages(visit: Visit, action: str, name: str, **args: Any) -> tuple[list[Any], str | None]:
    """A screenful of a conversation in the order it was said, and the cursor of what came before."""
    found = await replies(visit, action, name, rows=40, full=True, **args)
    return [post for reply in reversed(found) for post in getattr(reply, name)], found[-1].cursor


async def teammates(visit: Visit) -> list[str]:
    """Handles to suggest. Any other may be typed."""
    found = await gather(visit, "agents", "agents", rows=100) + await gather(visit, "people", "people", rows=100)
    return [each.handle for each in found]


def under_way(visit: Visit, wakes: list[WakeInfo]) -> list[WakeInfo]:
    """Those that are not over. `verdicts[wake]` says whether the reader may stop each."""
    live = {wake.wake: wake for wake in wakes if wake.state in UNDER_WAY}
    for id in live:
        visit.rehearse(id, "wake_stop", wake=id)
    return sorted(live.values(), key=lambda wake: wake.raised_at)
