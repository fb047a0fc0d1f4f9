"""Where the boxes and arrows of a dependency drawing go."""

from collections import Counter
from dataclasses import dataclass

from projections.tasks.graph import Graph, Node

BOX_WIDTH, BOX_HEIGHT = 196, 54
_ACROSS, _DOWN, _MARGIN = BOX_WIDTH + 44, BOX_HEIGHT + 12, 4


@dataclass(frozen=True)
class Box:
    node: Node
    x: int
    y: int
    width: int = BOX_WIDTH
    height: int = BOX_HEIGHT


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    boxes: list[Box]
    arrows: list[str]  # SVG paths


def lay_out(graph: Graph) -> Drawing:
    """A column for each level, with what must be done first on the left."""
    sizes = Counter(node.level for node in graph.tasks)
    tallest, placed = max(sizes.values()), Counter[int]()
    boxes = {}
    for node in graph.tasks:
        row = placed[node.level] + (tallest - sizes[node.level]) / 2
        boxes[node.task] = Box(node, _MARGIN + (node.level - min(sizes)) * _ACROSS, _MARGIN + int(row * _DOWN))
        placed[node.level] += 1
    return Drawing(
        max(box.x for box in boxes.values()) + BOX_WIDTH + _MARGIN,
        max(box.y for box in boxes.values()) + BOX_HEIGHT + _MARGIN,
        list(boxes.values()),
        [_arrow(boxes[key], box) for box in boxes.values() for key in box.node.dependencies],
    )


def _arrow(start: Box, end: Box) -> str:
    x1, y1, x2, y2 = start.x + BOX_WIDTH, start.y + BOX_HEIGHT // 2, end.x - 2, end.y + BOX_HEIGHT // 2
    return f"M{x1} {y1}C{x1 + 24} {y1} {x2 - 24} {y2} {x2} {y2}m-5 -4l5 4l-5 4"
