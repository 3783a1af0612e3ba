"""The op-level flow graph of one function, and the dominators of its blocks."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import TypeAlias

import networkx as nx

from inplace._analysis.model.program import Block, Control, Function, Op, Region, Value

# An op first makes its copies. Then it writes and runs its regions, and until it ends it may still be reading.
START, WRITE, END = range(3)
Point: TypeAlias = tuple[Op, int] | Block  # a block stands for its entry
_ANY_GOAL = Block(Region(None))  # where a search backward from several points starts


def definition(value: Value) -> Point:
    return value.block if value.op is None else (value.op, END)


def repeats(op: Op) -> bool:
    return op.control is not Control.BRANCH and op.trips != 1


class Flow:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.ops: dict[Op, int] = {}  # numbered in the order of each block
        self.parent: dict[Block, Block | None] = {}  # the immediate dominator, or the block of the enclosing op
        self._graph: nx.DiGraph[Point] = nx.DiGraph()
        self._graph.add_node(_ANY_GOAL)
        self._region(function.body, None)
        self.dominators = lru_cache(1024)(self._dominators)
        self.before = lru_cache(1024)(self._before)

    def _region(self, region: Region, outer: Block | None) -> list[Point]:
        """Add the region, and give the points at which control leaves it."""
        entry, exits = region.blocks[0], []
        if entry.successors:
            jumps = nx.DiGraph((block, successor) for block in region.blocks for successor in block.successors)
            self.parent.update(nx.immediate_dominators(jumps, entry))
        self.parent[entry] = outer
        for block in region.blocks:
            last: Point = block
            self._graph.add_node(block)
            for op in block.ops:
                self.ops[op] = len(self.ops)
                self._graph.add_edges_from([(last, (op, START)), ((op, START), (op, WRITE)), *self._inner_edges(op)])
                last = (op, END)
            self._graph.add_edges_from((last, successor) for successor in block.successors)
            if not block.successors:
                exits.append(last)
        return exits

    def _inner_edges(self, op: Op) -> list[tuple[Point, Point]]:
        hub, end = (op, WRITE), (op, END)
        regions = [(region.blocks[0], self._region(region, op.block)) for region in op.regions if region.blocks]
        if op.control is Control.LOOP and len(regions) == 2:
            (first, tests), (second, yields) = regions
            self.parent[second] = first
            return [(hub, first), *((p, q) for p in tests for q in (second, end)), *((p, first) for p in yields)]
        always_enters = len(regions) == len(op.regions) if op.control is Control.BRANCH else op.trips
        edges: list[tuple[Point, Point]] = [] if regions and always_enters else [(hub, end)]
        for entry, exits in regions:
            edges += [(hub, entry), *((p, end) for p in exits), *((p, hub) for p in exits if repeats(op))]
        return edges

    def _dominators(self, block: Block) -> list[Block]:
        """The blocks whose values are in scope in this one, from the function's entry down to itself."""
        chain = [block]
        while parent := self.parent[chain[-1]]:
            chain.append(parent)
        return chain[::-1]

    def _before(self, goals: tuple[Point, ...], barrier: Point) -> dict[Point, None]:
        """The points from which control can get to a goal without passing through the barrier."""

        def predecessors(point: Point) -> Iterator[Point]:
            return iter(goals if point is _ANY_GOAL else () if point == barrier else self._graph.predecessors(point))

        return dict.fromkeys(point for _, point in nx.generic_bfs_edges(self._graph, _ANY_GOAL, predecessors))

    def ways(self, origin: Point, goal: tuple[Op, int], value: Value | None) -> Iterator[Block]:
        """For each way from origin to goal that does not define the value anew, the last dominator it stays in.

        A way that enters a dominator of the goal again also enters all those below it again.
        """
        here = set(self.dominators(origin if isinstance(origin, Block) else origin[0].block))
        common = [block for block in self.dominators(goal[0].block) if block in here]
        common = common[common.index(value.block) :] if value else common
        marks: list[Point] = [definition(value) if value else common[0], *common[1:], goal]
        for block, (barrier, mark) in reversed(list(zip(common, pairwise(marks), strict=True))):
            if origin in self.before((mark,), barrier):
                yield block

    def age(self, value: Value) -> tuple[int, int]:
        """Of two values in scope, the greater was defined last. Equal ones are defined at once."""
        return len(self.dominators(value.block)), self.ops[value.op] if value.op else -1
