"""A layout for any reply, which is all that a new action needs."""

from typing import Any

from ops.client.manifest import Json
from ops.client.show.screen import Screen
from ops.client.show.values import is_empty, is_said, label


def show_fields(screen: Screen, fields: Json, indent: str = "") -> None:
    """Plain values first, then a section for each text, table or object."""
    sections = {name: value for name, value in fields.items() if _needs_room(value)}
    screen.pairs({name: v for name, v in fields.items() if name not in sections and v is not None}, indent)
    for name, value in sections.items():
        title = label(name).capitalize()
        if is_said(value):
            screen.gap()
            screen.block(screen.styled(title, bold=True), value, indent)
        elif isinstance(value, dict):
            screen.heading(title, indent)
            show_fields(screen, value, indent + "  ")
        elif len(fields) == 1 and not indent:
            show_items(screen, value)
        else:
            screen.heading(title, indent)
            show_items(screen, value, indent + "  ")


def show_items(screen: Screen, items: list[Any], indent: str = "") -> None:
    if all(_is_row(item) for item in items):
        used = {name for item in items for name, value in item.items() if not is_empty(value)}
        screen.table([{name: value for name, value in item.items() if name in used} for item in items], indent)
        return
    for index, item in enumerate(items):
        if is_said(item):
            screen.block(f"{index}.", item, indent)
            continue
        if index:
            screen.gap()
        show_fields(screen, item if isinstance(item, dict) else {str(index): item}, indent)


def without(fields: Json, *names: str) -> Json:
    return {name: value for name, value in fields.items() if name not in names}


def _needs_room(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) for item in value)
    return is_said(value) or (isinstance(value, dict) and any(map(_needs_room, value.values())))


def _is_row(item: Any) -> bool:
    if not isinstance(item, dict) or is_said(item):
        return False
    return all(is_said(value) or not _needs_room(value) for value in item.values())
