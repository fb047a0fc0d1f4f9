"""The log, newest first."""

import re

from api.web.page import Context, Nav, Visit, page
from domain.refusals import RULES
from projections.audit_search import FILTERS

_WITHOUT_ZONE = re.compile(r"[0-9-]{10}T[0-9:]{5,8}")


@page("/audit", "audit.html", Nav("Audit", "audit", "Team", 90, key="l", needs="audit"))
async def audit(visit: Visit) -> Context:
    # A browser's time field has no zone, so the form says that it is UTC.
    span = {
        name: moment + "Z" if _WITHOUT_ZONE.fullmatch(moment) else moment
        for name, moment in visit.here.given("since", "until").items()
    }
    log = await visit.ask("audit", order="desc", limit=50, **visit.here.given(*FILTERS, "cursor"), **span)
    return {"log": log, "rules": RULES}
