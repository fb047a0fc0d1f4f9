"""Layouts for lessons and playbooks."""

from ops.client.manifest import Json
from ops.client.show.screen import Screen
from ops.client.show.values import cell, label

_PARTS = ("lesson", "applies_when", "limitations")


def found(screen: Screen, reply: Json) -> None:
    if not reply.get("playbooks") and not reply.get("lessons"):
        screen.line(f"No {' or '.join(name for name in ('lessons', 'playbooks') if name in reply)}.")
    cards(screen, reply)


def cards(screen: Screen, reply: Json) -> None:
    for each in reply.get("playbooks", ()):
        _playbook(screen, each)
    for each in reply.get("lessons", ()):
        _lesson(screen, each)


def whole(screen: Screen, reply: Json) -> None:
    _lesson(screen, reply)
    if reply["playbook"]:
        _playbook(screen, reply["playbook"], parts=())


def _lesson(screen: Screen, it: Json) -> None:
    screen.heading(f"Lesson {cell(it['learning'])}, version {cell(it['version'])}")
    changed = "" if it["current"] else ", which has since changed"
    screen.wrapped("  ", f"{cell(it['state'])}, by {cell(it['author'])}, from {cell(it['task'])}{changed}")
    _parts(screen, it, _PARTS)


def _playbook(screen: Screen, it: Json, parts: tuple[str, ...] = _PARTS[1:]) -> None:
    screen.heading(f"Playbook {cell(it['playbook'])}, version {cell(it['version'])}")
    _parts(screen, it, parts)
    for number, step in enumerate(it["steps"], 1):
        screen.block(f"Step {number}", step, "  ")
    if it["step_count"] > len(it["steps"]):
        screen.line(f"  All {cell(it['step_count'])} steps: crewlog learning get {cell(it['learning'])}")


def _parts(screen: Screen, it: Json, names: tuple[str, ...]) -> None:
    for name in names:
        screen.block(label(name).capitalize(), it[name], "  ")
