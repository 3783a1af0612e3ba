"""Spread labels along the edges of a graph.

Every function that allocates needs this, straight-line ones too, and those should not wait for networkx to load.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

from inplace._analysis.graph.graphs import Graph, N

L = TypeVar("L", bound=int)


def spread(labels: Mapping[N, L], graph: Graph[N], *, largest: bool = True) -> dict[N, L]:
    """For each node that the labelled ones reach, the largest (or smallest) label among those that reach it."""
    result: dict[N, L] = {}
    for start in sorted(labels, key=labels.__getitem__, reverse=largest):
        pending = [start]
        while pending:
            node = pending.pop()
            if node not in result:
                result[node] = labels[start]
                pending += graph.get(node, ())
    return result
