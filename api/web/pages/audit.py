"""The log, newest first, and its signed head."""

import msgspec

from api.web.page import Context, Nav, Visit, page
from api.web.pages.shared import moments
from domain.refusals import RULES
from projections.audit_search import FILTERS


@page("/audit", "audit.html", Nav("Audit", "audit", "Team", 90, key="l", needs="audit"))
async def audit(visit: Visit) -> Context:
    span = moments(visit, "since", "until")
    log = await visit.ask("audit", order="desc", limit=50, **visit.here.given(*FILTERS, "cursor"), **span)
    head = msgspec.to_builtins(await visit.ask("audit_head")) if visit.may("audit_head") else None
    return {"log": log, "rules": RULES, "head": head, "has_text": _has_text}


def _has_text(data: object) -> bool:
    if isinstance(data, dict):
        return not data.get("erased") if "digest" in data else any(map(_has_text, data.values()))
    return isinstance(data, list) and any(map(_has_text, data))
