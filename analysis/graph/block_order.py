"""Lay a region's blocks out in a line: dominators first, and every cycle in one piece."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from enum import Enum, auto

from inplace._analysis.graph.graphs import Graph, components, reverse_postorder
from inplace._analysis.model.program import Block, Region

MAX_CYCLE_DEPTH = 1000


class TooDeep(Exception):
    """Cycles of blocks nest deeper than MAX_CYCLE_DEPTH at the given block."""


class Mark(Enum):
    OPEN = auto()  # a cycle starts; the next block is its head, which all its backward jumps go to
    CLOSE = auto()


def graph_of(blocks: Iterable[Block]) -> Graph[Block]:
    return {block: block.successors for block in blocks}


def in_order(region: Region) -> list[Block]:
    """The blocks that can be reached, in reverse postorder."""
    if region.order is None:
        region.order = reverse_postorder(region.blocks[0], graph_of(region.blocks))
    return region.order


def lay_out(region: Region) -> Iterator[Block | Mark]:
    """Bourdoncle's weak topological order, which needs no cycle to be reducible."""
    blocks = in_order(region)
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
    inside = set(ranks)
    graph = {rank: [target for target in successors[rank] if target in inside] for rank in ranks}
    return sorted(map(sorted, components(graph)))
