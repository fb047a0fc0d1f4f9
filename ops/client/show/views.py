"""Layouts for the replies that people read most. Fields that they do not know are still shown."""

from ops.client.manifest import Json
from ops.client.show import lessons, planning, talk
from ops.client.show.generic import show_fields, show_items, without
from ops.client.show.screen import Screen
from ops.client.show.values import cell, is_empty, is_said

# Who did what and where is on an event's own line. `--json` has the rest, such as its hash.
_EVENT_COLUMNS = ("position", "at", "type")


def board(screen: Screen, reply: Json) -> None:
    if reply["tasks"]:
        show_items(screen, [_card(task) for task in reply["tasks"]])
    else:
        screen.line("No tasks match." if any(reply["counts"].values()) else "No tasks yet.")
    screen.gap()
    if counts := [f"{cell(count)} {cell(state)}" for state, count in reply["counts"].items() if count]:
        screen.line(", ".join(counts))
    show_fields(screen, without(reply, "tasks", "counts"))


def _card(task: Json) -> Json:
    waits = task["waiting_on"] and f"waits on {cell(task['waiting_on'])}"
    card = {"task": task["task"], "state": _state(task), "pri": task["priority"], "holder": task["holder"]}
    rest = without(task, *card, "priority", "version", "lease_until", "stale", "parked", "claimable", "waiting_on")
    return card | {"note": waits or None, "progress": planning.progress_on(task)} | without(rest, *planning.IN_PACKET)


def _state(task: Json) -> str:
    return str(task["state"]) + "".join(f" ({flag})" for flag in ("stale", "parked") if task.get(flag))


def inbox(screen: Screen, reply: Json) -> None:
    if not reply["items"]:
        screen.line("Nothing needs anyone.")
    for item in reply["items"]:
        _item(screen, item)
    show_fields(screen, without(reply, "items", "count"))


def whose_turn(screen: Screen, reply: Json) -> None:
    for item in reply["items"]:
        _item(screen, item)
    screen.gap()
    show_fields(screen, {name: value for name, value in without(reply, "items", "handle").items() if value})


def _item(screen: Screen, item: Json) -> None:
    screen.gap()
    flags = "".join(f", {flag}" for flag in ("stale", "parked") if item.get(flag) and item["kind"] != flag)
    texts = {name: value for name, value in item.items() if is_said(value) or name == "choices"}
    facts = without(item, "kind", "project", "task", "channel", "to", "stale", "parked", *texts)
    start = f"{screen.styled(talk.place(item), bold=True)}  {screen.coloured(cell(item['kind']))}{flags}  "
    screen.wrapped(start, cell(facts))
    screen.pairs(texts, "  ")


def wakes(screen: Screen, reply: Json) -> None:
    rows = [
        {name: wake[name] for name in ("wake", "agent", "kind", "state", "requester", "raised_at")}
        | {"about": talk.place(wake)}
        for wake in reply["wakes"]
    ]
    if rows:
        show_items(screen, rows)
    else:
        screen.line("No wakes.")


def packet(screen: Screen, reply: Json) -> None:
    state, version = screen.coloured(cell(_state(reply))), cell(reply["version"])
    screen.line(f"{screen.styled(cell(reply['task']), bold=True)}  {state}  version {version}")
    known = ("task", "project", "state", "stale", "parked", "version", "criteria", "evidence", "attempts")
    rest = without(reply, *known, "missing_criteria", "failing_criteria", "comments", "comment_count", "questions")
    rest = {
        name: value
        for name, value in without(rest, *planning.IN_PACKET, "lessons", "playbooks").items()
        if not is_empty(value) and value is not False
    }
    screen.block(screen.styled("Title", bold=True), rest.pop("title"))
    screen.gap()
    show_fields(screen, rest)
    _criteria(screen, reply)
    planning.outline(screen, reply)
    _conversation(screen, reply)
    lessons.cards(screen, reply)
    if reply["attempts"]:
        screen.heading("Attempts")
        show_items(screen, [_attempt(attempt) for attempt in reply["attempts"]], "  ")
    if talk.was_cut(without(reply, "lessons", "playbooks")):
        screen.gap()
        screen.note(f"Some text was cut short. All of it: crewlog task get {cell(reply['task'])} --full")


def _criteria(screen: Screen, reply: Json) -> None:
    screen.heading("Criteria")
    for number, criterion in enumerate(reply["criteria"]):
        screen.block(f"{number}.", criterion, "  ")
        evidence = [item for item in reply["evidence"] if item["criterion"] == number]
        for item in evidence:
            facts = f"{cell(item['source'])} at {cell(item['revision'])}"
            screen.block(f"{screen.coloured(cell(item['status']))}, {facts}", item["check"], "    ")
        if reply["revision"] and not evidence:
            screen.line("    " + screen.styled("no evidence", fg="red"))


def _conversation(screen: Screen, reply: Json) -> None:
    if comments := reply["comments"]:
        screen.heading(f"Comments (the latest {len(comments)} of {cell(reply['comment_count'])})")
        for number, comment in enumerate(comments, reply["comment_count"] - len(comments) + 1):
            screen.block(f"{number}.", comment, "  ")
    for asked in reply["questions"]:
        talk.question(screen, asked)


def _attempt(attempt: Json) -> Json:
    return {"#": attempt["number"], **without(attempt, "number", "ended_at")}


def found_actions(screen: Screen, reply: Json) -> None:
    for found in reply["actions"]:
        screen.heading(cell(found["action"]))
        screen.wrapped("  ", cell(found["description"]))
        screen.pairs({"arguments": list(found["arguments"].get("properties", ()))}, "  ")
    screen.gap()
    show_fields(screen, without(reply, "actions"))


def audit(screen: Screen, reply: Json) -> None:
    events = reply["events"]
    if not events:
        screen.line("No events match.")
    widths = {name: max((len(cell(event[name])) for event in events), default=0) for name in _EVENT_COLUMNS}
    for event in events:
        position, at, type = (cell(event[name]).ljust(widths[name]) for name in _EVENT_COLUMNS)
        start = f"{position}  {screen.styled(at, dim=True)}  {screen.coloured(type)}  "
        subject = f"{cell(event['subject'])} " if event["subject"] else ""
        behalf = f" for {cell(event['on_behalf_of'])}" if event["on_behalf_of"] else ""
        screen.wrapped(start, f"{subject}by {cell(event['actor'])}{behalf} via {cell(event['via'])}")
        details = {name: value for name, value in event["data"].items() if not is_empty(value)}
        screen.pairs(details, " " * (widths["position"] + 4))
    show_fields(screen, without(reply, "events"))
