"""Warning a holder of other live claims on the same files. It is advice: nothing is locked."""

from typing import Annotated

from msgspec import Meta, Struct

from commands.fields import about, shaped
from commands.log.batch import Tx
from domain.planning.paths import MOST_PATHS, overlapping
from domain.tasks.state import Task
from domain.text import Text
from projections.planning.rows import TOUCHING, Touching
from projections.text import ERASED

MOST_OVERLAPS = 5
_PATHS_SHOWN = 3

Path = Annotated[
    str,
    shaped(
        r"^[\w./\\*?@+=~$#()\[\]-]{1,200}$",
        "a path or glob such as src/api or src/**/*.py, up to 200 characters, with ? for any space",
    ),
]
Paths = Annotated[list[Path], Meta(max_length=MOST_PATHS), about("Paths or globs you will touch.")]


class Overlap(Struct):
    task: str
    holder: str
    paths: list[str]  # of theirs


def named(tx: Tx, paths: list[str] | None) -> Text | None:
    return tx.text("\n".join(paths)) if paths else None


def overlaps(tx: Tx, task: Task) -> list[Overlap]:
    """Within the task's project, since a path means nothing outside its repository."""
    if task.paths is None or "tasks:read" not in tx.caller.scopes:
        return []
    others = [other for other in _touching(tx, task.project) if other.task != task.id and other.until > tx.now]
    texts = tx.texts((task.paths, *(other.paths for other in others)), None)

    def lines(text: Text) -> list[str]:
        return [path for path in (texts.plain(text) or "").split("\n") if path != ERASED]

    found, mine = [], lines(task.paths)
    for other in others:
        if met := overlapping(mine, lines(other.paths)):
            found.append(Overlap(other.task, other.holder, met[:_PATHS_SHOWN]))
        if len(found) == MOST_OVERLAPS:
            break
    return found


def _touching(tx: Tx, project: str) -> list[Touching]:
    changed = tx.changed(Task)
    return [
        *(
            Touching(task.id, task.hold.by, task.hold.lease_until, task.paths)
            for task in changed.values()
            if task.hold and task.paths and task.project == project
        ),
        *(other for other in tx.ask(TOUCHING, project) if other.task not in changed),
    ]
