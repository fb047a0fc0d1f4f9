"""One task, and making a new one."""

from api.web.drawings import lay_out
from api.web.page import Context, Visit, page
from domain.tasks.state import HELD
from projections.tasks.packet import Packet

_ANY_TEXT = "-"  # stands in for what a person has yet to type


@page("/tasks/new", "new_task.html")
async def new_task(visit: Visit) -> Context:
    return {}


@page("/tasks/{task:str}", "task.html")
async def task(visit: Visit) -> Context:
    # In full, because a reviewer must not approve what was cut off.
    packet = await visit.ask("task_get", task=visit.params["task"], full=True)
    graph = await visit.ask("task_graph", task=packet.task)
    history = await visit.ask("task_history", task=packet.task, limit=30, **visit.here.given("cursor"))
    force = packet.holder != visit.caller.handle or packet.stale
    _rehearse_buttons(visit, packet, force)
    return {"task": packet, "graph": graph, "drawing": lay_out(graph), "history": history, "force": force}


def _rehearse_buttons(visit: Visit, packet: Packet, force: bool) -> None:
    """The state says which buttons make sense. Whether each is allowed is the gate's to say."""
    at = {"task": packet.task, "version": packet.version}
    if packet.state == "review":
        visit.rehearse("approve", "task_approve", **at, revision=packet.revision)
        visit.rehearse("request-changes", "task_request_changes", **at, note=_ANY_TEXT)
    if packet.state == "ready" or (packet.stale and (packet.state != "review" or packet.holder == visit.caller.handle)):
        visit.rehearse("claim", "task_claim", **at)
    if packet.holder == visit.caller.handle:
        visit.rehearse("work", "task_checkpoint", **at, checkpoint=_ANY_TEXT, next_step=_ANY_TEXT)
    if packet.state in HELD:
        visit.rehearse("release", "task_release", **at, force=force)
    if packet.state in ("ready", *HELD):
        visit.rehearse("cancel", "task_state", **at, state="cancelled")
