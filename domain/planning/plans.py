"""A task's plan, checklist, subtasks and archiving. These are on its thread, so none changes its version."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from domain.events import Event
from domain.refusals import invalid
from domain.text import Text

MOST_ITEMS = 100


class Progress(Struct, frozen=True, gc=False):
    done: int
    total: int


class Item(Struct, frozen=True, omit_defaults=True):
    id: str
    text: Text
    parent: str | None = None
    done: bool = False


class PlanSaved(Event, frozen=True):
    """Holds only what was given. An empty `checklist` clears it."""

    TOPIC = "plan.saved"
    plan: Text | None = None
    plan_cleared: bool = False
    checklist: tuple[Item, ...] | None = None
    ticked: tuple[str, ...] = ()
    unticked: tuple[str, ...] = ()

    def applied_to(self, items: tuple[Item, ...]) -> tuple[Item, ...]:
        return tuple(
            replace(item, done=item.id not in self.unticked and (item.done or item.id in self.ticked))
            for item in (items if self.checklist is None else self.checklist)
        )


class SubtasksChanged(Event, frozen=True):
    """`task` joined, left or closed. A cancelled subtask is not counted."""

    TOPIC = "subtasks.changed"
    task: str
    done: int
    total: int


class TaskArchived(Event, frozen=True):
    TOPIC = "task.archived"
    stage: Literal["done", "cancelled"]
    archived: bool  # false brings it back


def progress_of(items: Sequence[Item]) -> Progress | None:
    return Progress(sum(item.done for item in items), len(items)) if items else None


def in_outline_order(items: Sequence[Item]) -> tuple[Item, ...]:
    """Each item followed by those under it."""
    under: dict[str | None, list[Item]] = {}
    seen = set()
    for index, item in enumerate(items):
        if item.id in seen:
            raise invalid(f"checklist[{index}].id", "is that of an earlier item")
        seen.add(item.id)
        under.setdefault(item.parent, []).append(item)

    def below(parent: str | None) -> list[Item]:
        return [each for item in under.get(parent, ()) for each in (item, *below(item.id))]

    ordered = below(None)
    for index, item in enumerate(items):
        if item not in ordered:
            raise invalid(f"checklist[{index}].parent", "must be the id of another item, and not lead in a circle")
    return tuple(ordered)


def check_ticks(saved: PlanSaved, items: tuple[Item, ...]) -> None:
    known = {item.id for item in saved.applied_to(items)}
    for field, ids in (("tick", saved.ticked), ("untick", saved.unticked)):
        for index, id in enumerate(ids):
            if id not in known:
                raise invalid(f"{field}[{index}]", "is not an item's id", "`task_get` shows the checklist.")
    if set(saved.ticked) & set(saved.unticked):
        raise invalid("untick", "names an item that `tick` names too")
