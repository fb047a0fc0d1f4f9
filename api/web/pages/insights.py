"""Charts of how work flows."""

from datetime import timedelta

from api.web.page import Context, Nav, Visit, page

SPANS = ("7", "30", "90")  # days


@page("/insights", "insights.html", Nav("Insights", "insights", "Work", 30, key="n", needs="flow", thumb=True))
async def insights(visit: Visit) -> Context:
    span = days if (days := visit.here.query.get("days", "")) in SPANS else "30"
    # Only the gate knows today's date, so the usual span is read first.
    flow = await visit.ask("flow", **visit.here.given("project"))
    if len(flow.days) != int(span):
        since = flow.until - timedelta(days=int(span) - 1)
        flow = await visit.ask("flow", since=since.isoformat(), **visit.here.given("project"))
    return {"flow": flow, "span": span, "spans": SPANS}
