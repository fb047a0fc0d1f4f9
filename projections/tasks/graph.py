"""The tasks around one task: what it depends on, and the open tasks that wait on it."""

from msgspec import Struct

from domain.access import task_not_found
from domain.tasks.state import Stage
from domain.text import Text
from projections.reader import Reader, View
from projections.text import Said

DEPTH = 2
WIDTH = 8
_TITLE_CUT = 80


class Node(Struct):
    task: str
    level: int
    state: Stage
    title: Said
    dependencies: list[str]


class Graph(View):
    tasks: list[Node]
    truncated: bool


class _NodeRow(Struct):
    key: str
    stage: Stage
    title: Text
    dependencies: list[str]
    dependents: list[str]


_NODES = f"""
    SELECT key, stage, title, coalesce(doc -> 'dependencies', '[]') AS dependencies,
           ARRAY(SELECT task FROM views.waits w WHERE w.team = t.team AND w.dependency = t.key
                 ORDER BY task LIMIT {WIDTH + 1}) AS dependents
    FROM views.tasks t WHERE team = %(team)s AND key = ANY(%(keys)s)"""


async def graph(reader: Reader, task: str) -> Graph:
    levels, truncated = {task: 0}, False
    rows = fresh = await reader.rows(_NodeRow, _NODES, keys=[task])
    if not rows:
        raise task_not_found(task)
    for depth in range(1, DEPTH + 1):
        before = [key for row in fresh if levels[row.key] <= 0 for key in row.dependencies]
        after = [key for row in fresh if levels[row.key] >= 0 for key in row.dependents]
        keys: list[str] = []
        for level, around in ((-depth, before), (depth, after)):
            new = [key for key in dict.fromkeys(around) if key not in levels]
            truncated |= len(new) > WIDTH
            levels |= dict.fromkeys(new[:WIDTH], level)
            keys += new[:WIDTH]
        fresh = await reader.rows(_NodeRow, _NODES, keys=keys) if keys else []
        rows = [*rows, *fresh]
    texts = await reader.texts((row.title for row in rows), _TITLE_CUT)
    nodes = [
        Node(row.key, levels[row.key], row.stage, texts.said(row.title), [k for k in row.dependencies if k in levels])
        for row in rows
    ]
    return Graph(sorted(nodes, key=lambda node: (node.level, len(node.task), node.task)), truncated)
