"""Lay a region's blocks out in a line: dominators first, and every cycle in one piece."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from enum import Enum, auto

from inplace._analysis.model.program import Block

MAX_CYCLE_DEPTH = 1000


class TooDeep(Exception):
    """Cycles of blocks nest deeper than MAX_CYCLE_DEPTH at the given block."""


class Mark(Enum):
    OPEN = auto()  # a cycle starts; the next block is its head, which all its backward jumps go to
    CLOSE = auto()


def reverse_postorder(entry: Block) -> list[Block]:
    """The blocks that can be reached, a block's first successor before its second where there is a choice."""
    order, seen = [], {entry}
    stack = [(entry, reversed(entry.successors))]
    while stack:
        for successor in stack[-1][1]:
            if successor not in seen:
                seen.add(successor)
                stack.append((successor, reversed(successor.successors)))
                break
        else:
            order.append(stack.pop()[0])
    return order[::-1]


def lay_out(entry: Block) -> Iterator[Block | Mark]:
    """Bourdoncle's weak topological order, which needs no cycle to be reducible."""
    blocks = reverse_postorder(entry)
    ranks = {block: rank for rank, block in enumerate(blocks)}
    successors = [[ranks[successor] for successor in block.successors] for block in blocks]
    if all(rank < target for rank, targets in enumerate(successors) for target in targets):
        yield from blocks
        return
    stack = [_components(list(range(len(blocks))), successors)]
    while stack:
        for head, *rest in stack[-1]:
            if rest or head in successors[head]:
                if len(stack) > MAX_CYCLE_DEPTH:
                    raise TooDeep(blocks[head])
                yield from (Mark.OPEN, blocks[head])
                stack.append(_components(rest, successors))
                break
            yield blocks[head]
        else:
            stack.pop()
            if stack:
                yield Mark.CLOSE


def _components(ranks: list[int], successors: list[list[int]]) -> Iterator[list[int]]:
    """The strongly connected components among `ranks`, in topological order."""
    inside = set(ranks)
    spans = sorted(
        (target, rank) for rank in ranks for target in successors[rank] if target < rank and target in inside
    )
    spans.reverse()
    position = 0
    while position < len(ranks):
        # A cycle lies within a run of overlapping backward jumps.
        first, last = position, ranks[position]
        while spans and spans[-1][0] <= last:
            last = max(last, spans.pop()[1])
        position = bisect_right(ranks, last, first)
        if position == first + 1:
            yield [last]
        else:
            yield from _cycles(ranks[first:position], successors)


def _cycles(ranks: list[int], successors: list[list[int]]) -> list[list[int]]:
    import networkx as nx

    inside = set(ranks)
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(ranks)
    graph.add_edges_from((rank, target) for rank in ranks for target in successors[rank] if target in inside)
    return sorted(map(sorted, nx.strongly_connected_components(graph)))
