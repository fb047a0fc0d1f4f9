"""Putting tasks after all that they need, and finding the edges that make that impossible."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple


class Edge(NamedTuple):
    start: str
    end: str
    firm: bool  # it is cut only from a cycle that has no other kind


def in_order(edges: Mapping[str, list[Edge]]) -> tuple[list[str], list[Edge]]:
    """Each node after the ends of its edges, and otherwise as given; and the edges that were cut to allow it."""
    placed: dict[str, None] = {}
    cut: dict[Edge, None] = {}
    for root in edges:
        # The path from the root, with the edge that led to each node. No recursion: a chain may be any length.
        path: list[tuple[Edge, Iterator[Edge]]] = [(Edge(root, root, True), iter(edges[root]))]
        depths = {root: 0}
        while path:
            edge = next(path[-1][1], None)
            if edge is None:
                placed[node := path.pop()[0].end] = None
                del depths[node]
            elif edge.end in placed or edge in cut:
                continue
            elif edge.end not in depths:
                depths[edge.end] = len(path)
                path.append((edge, iter(edges[edge.end])))
            else:
                loop = range(len(path) - 1, depths[edge.end], -1) if edge.firm else ()
                weak = next((depth for depth in loop if not path[depth][0].firm), len(path))
                cut[path[weak][0] if weak < len(path) else edge] = None
                while len(path) > weak:
                    del depths[path.pop()[0].end]
    return list(placed), list(cut)
