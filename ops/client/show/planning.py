"""Layouts for plans, the roadmap and search."""

from ops.client.manifest import Json
from ops.client.show.generic import show_items
from ops.client.show.screen import Screen
from ops.client.show.values import cell

IN_PACKET = ("checklist", "checklist_progress", "subtasks", "subtask_progress")


def fraction(progress: Json) -> str:
    return f"{cell(progress['done'])}/{cell(progress['total'])}"


def progress_on(card: Json) -> str | None:
    parts = {"steps": card.get("checklist_progress"), "subtasks": card.get("subtask_progress")}
    return ", ".join(f"{fraction(progress)} {what}" for what, progress in parts.items() if progress) or None


def outline(screen: Screen, packet: Json) -> None:
    if items := packet["checklist"]:
        progress = packet["checklist_progress"]
        screen.heading(f"Checklist ({fraction(progress)} done)")
        for indent, item in _indented(items, "id"):
            screen.wrapped(f"{indent}[{'x' if item['done'] else ' '}] {cell(item['id'])}  ", cell(item["text"]))
        _more(screen, packet, len(items) < progress["total"])
    if tasks := packet["subtasks"]:
        progress = packet["subtask_progress"]
        screen.heading(f"Subtasks ({fraction(progress)} done)")
        for indent, task in _indented(tasks, "task"):
            screen.wrapped(
                f"{indent}{cell(task['task'])}  {screen.coloured(cell(task['state']))}  ", cell(task["title"])
            )
        _more(screen, packet, sum(task["parent"] == packet["task"] for task in tasks) < progress["total"])


def _indented(rows: list[Json], key: str) -> list[tuple[str, Json]]:
    depths: dict[str | None, int] = {}
    for row in rows:
        depths[row[key]] = depths.get(row.get("parent"), 0) + 1
    return [("  " * min(depths[row[key]], 8), row) for row in rows]


def _more(screen: Screen, packet: Json, left_out: bool) -> None:
    if left_out:
        screen.note(f"Some are left out. For more: crewlog task get {cell(packet['task'])} --full")


def roadmap(screen: Screen, reply: Json) -> None:
    if not reply["milestones"] and not reply["labels"]:
        screen.line("No milestones or labels yet.")
    for name in ("milestones", "labels"):
        if reply[name]:
            screen.heading(name.capitalize())
            show_items(screen, [_tag(tag) for tag in reply[name]], "  ")


def _tag(tag: Json) -> Json:
    due = tag.get("due") and tag["due"] + " (overdue)" * tag["overdue"]
    row = {"project": tag["project"], "name": tag["name"], "due": due, "done": fraction(tag)}
    return row | {"description": tag["description"]}


def search(screen: Screen, reply: Json) -> None:
    if not reply["results"]:
        screen.line("Nothing matches.")
    for hit in reply["results"]:
        screen.gap()
        start = f"{screen.styled(cell(hit['task']), bold=True)}  {screen.coloured(cell(hit['state']))}  "
        screen.wrapped(start, cell(hit["title"]))
        if hit["excerpt"]:
            which = f" {cell(hit['id'])}" if hit["kind"] == "lesson" else ""
            screen.wrapped(f"  {cell(hit['kind'])}{which}: ", cell(hit["excerpt"]))
    if reply["partial"]:
        screen.gap()
        screen.note("So many match that only some were ranked. Add a word to narrow it.")
