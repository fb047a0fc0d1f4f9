"""The planning part of a packet, which stays small however long the plan or large the tree."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from domain.planning.plans import Item
from domain.tasks.state import Stage
from domain.text import Text
from domain.threads import Thread
from projections.lookups import Lookup
from projections.text import Said, Texts

PLAN_CUT = 2000
LINE_CUT = 120
ROWS = 12  # of the checklist, and of the tree
FULL_ROWS = 200
_DEPTH = 8


class ChecklistItem(Struct, omit_defaults=True):
    id: str
    text: Said
    done: bool
    parent: str | None = None


class Subtask(Struct):
    task: str
    parent: str
    state: Stage
    holder: str | None
    title: Said


class SubtaskRow(Struct, array_like=True):
    key: str
    parent: str
    stage: Stage
    holder: str | None
    title: Text


# Level by level, open tasks first. Postgres runs a recursive query only as far as it is read.
TREE: Lookup[list[SubtaskRow]] = Lookup(
    list[SubtaskRow],
    f"""ARRAY(WITH RECURSIVE down (key, depth, card) AS (
                  SELECT (arg ->> 0) COLLATE "C", 0, NULL::json
                  UNION ALL
                  SELECT t.key, depth + 1, json_build_array(t.key, t.parent, t.stage, t.holder, t.title)
                  FROM down, LATERAL (SELECT * FROM views.tasks WHERE team = %(team)s AND parent = down.key
                                      ORDER BY rank LIMIT (arg ->> 1)::int) t
                  WHERE depth < {_DEPTH})
              SELECT card FROM down WHERE depth > 0 LIMIT (arg ->> 1)::int)""",
)
# SQL for the ids of the labels and milestone of the task `{task}` that have not been removed.
TAGS_ON = """ARRAY(SELECT tag FROM views.tagged g WHERE g.team = %(team)s AND g.task = {task} AND g.stage IS NOT NULL
                     AND (SELECT present FROM views.tags WHERE team = g.team AND tag = g.tag))"""


class Outline(Struct, frozen=True):
    """What a packet needs beyond its task and thread."""

    tags: Sequence[str] = ()
    tree: Sequence[SubtaskRow] = ()
    full: bool = False

    def items(self, thread: Thread) -> Sequence[Item]:
        """Of a long checklist, what is left to do comes before what is done."""
        if self.full or len(thread.checklist) <= ROWS:
            return thread.checklist
        shown = {item.id for item in sorted(thread.checklist, key=lambda item: item.done)[:ROWS]}
        return [item for item in thread.checklist if item.id in shown]

    def texts(self, thread: Thread) -> Iterator[Text | None]:
        yield thread.plan
        yield from (item.text for item in self.items(thread))
        yield from (row.title for row in self.tree)

    def checklist(self, thread: Thread, texts: Texts) -> list[ChecklistItem]:
        lines = texts.lines(LINE_CUT)
        return [ChecklistItem(item.id, lines.said(item.text), item.done, item.parent) for item in self.items(thread)]

    def subtasks(self, root: str, texts: Texts) -> list[Subtask]:
        """Each followed by those under it."""
        lines = texts.lines(LINE_CUT)
        return [
            each
            for row in self.tree
            if row.parent == root
            for each in (
                Subtask(row.key, root, row.stage, row.holder, lines.said(row.title)),
                *self.subtasks(row.key, texts),
            )
        ]
