"""One task, and making a new one."""

from typing import Any

from api.web.drawings import lay_out
from api.web.page import Context, Visit, page
from api.web.pages.cards import cards_among
from api.web.pages.shared import gather, messages, teammates, under_way
from commands.tasks.assign import NOBODY
from domain.tasks.state import HELD
from projections.tasks.packet import Packet
from projections.wakes import WakeInfo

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
    return await _conversation(visit, packet) | {
        "task": packet,
        "graph": graph,
        "drawing": lay_out(graph),
        "history": history,
        "force": force,
        "tags": await visit.ask("roadmap", project=packet.project, limit=200) if "edit" in visit.rehearsals else None,
        "runs": await _runs(visit, packet),
        "teammates": await teammates(visit) if "assign" in visit.rehearsals else [],
    }


async def _conversation(visit: Visit, packet: Packet) -> Context:
    """Open questions, and a page of comments with the answered questions of the same stretch among them."""
    whole = {"task": packet.task, "full": True}
    # Both lists are paged by position in the log, so one cursor serves both.
    stretch = {"cursor": cursor} if (cursor := visit.here.query.get("comments")) else {}
    posts: list[Any] = []
    earlier, waiting, answered = None, [], []
    if visit.may("comments"):  # a card is there too, and is not counted as a comment
        posts, earlier = await messages(visit, "comments", "comments", task=packet.task, **stretch)
    if packet.questions:
        waiting = await gather(visit, "questions", "questions", rows=10, open=True, **whole)
        answered = await gather(visit, "questions", "questions", rows=40, open=False, **whole, **stretch)
    among = [asked for asked in answered if not earlier or asked.text.at >= posts[0].text.at]
    conversation = sorted(posts + among, key=lambda each: each.text.at)
    return {
        "questions": waiting[::-1],
        "posts": posts,
        "conversation": conversation,
        "earlier": earlier,
        "cards": await cards_among(visit, posts),
    }


async def _runs(visit: Visit, packet: Packet) -> list[WakeInfo]:
    return under_way(visit, await gather(visit, "wakes", "wakes", rows=20, task=packet.task, live=True))


def _rehearse_buttons(visit: Visit, packet: Packet, force: bool) -> None:
    """The state says which buttons make sense. Whether each is allowed is the gate's to say."""
    at = {"task": packet.task, "version": packet.version}
    if packet.state == "review":
        visit.rehearse("approve", "task_approve", **at, revision=packet.revision)
        visit.rehearse("request-changes", "task_request_changes", **at, note=_ANY_TEXT)
    if packet.state == "ready" or (packet.stale and (packet.state != "review" or packet.holder == visit.caller.handle)):
        visit.rehearse("claim", "task_claim", **at)
    if packet.state == "ready" or packet.parked or (packet.stale and packet.state != "review"):
        visit.rehearse("assign", "task_assign", **at, assignee=NOBODY)
    if packet.holder == visit.caller.handle:
        visit.rehearse("work", "task_checkpoint", **at, checkpoint=_ANY_TEXT, next_step=_ANY_TEXT)
    if packet.state in HELD:
        visit.rehearse("release", "task_release", **at, force=force)
    if packet.state in ("ready", *HELD):
        visit.rehearse("cancel", "task_state", **at, state="cancelled")
        visit.rehearse("edit", "task_edit", **at)
