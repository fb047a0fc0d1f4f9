"""A task as it was, and how it came to be as it is."""

from api.web.page import Context, Visit, page


@page("/tasks/{task:str}/at/{position:str}", "past_task.html")
async def past_task(visit: Visit) -> Context:
    packet = await visit.ask("task_get", task=visit.params["task"], as_of=visit.params["position"], full=True)
    history = await visit.ask("task_history", task=packet.task, limit=30, **visit.here.given("cursor"))
    return {"task": packet, "history": history, "past": packet.position}


@page("/tasks/{task:str}/report", "report.html")
async def report(visit: Visit) -> Context:
    found = await visit.ask("task_report", task=visit.params["task"], full=True, limit=50, **visit.here.given("cursor"))
    return {"report": found}
