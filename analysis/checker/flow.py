"""The op-level flow graph of one function, and the dominators of its blocks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import TypeAlias

import networkx as nx

from inplace._analysis.model.program import Block, Control, Function, Op, Region, Value

# An op first makes its copies. Then it writes and runs its regions, and until it ends it may still be reading.
START, WRITE, END = range(3)
Point: TypeAlias = tuple[Op, int] | Block  # a block stands for its entry
Age: TypeAlias = tuple[int, int]
_ANY_GOAL = Block(Region(None))  # where a search backward from several points starts


def definition(value: Value) -> Point:
    return value.block if value.op is None else (value.op, END)


def _block_of(point: Point) -> Block:
    return point if isinstance(point, Block) else point[0].block


def repeats(op: Op) -> bool:
    return op.control is not Control.BRANCH and op.trips != 1


class Flow:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.ops: dict[Op, int] = {}  # numbered in the order of each block
        self.parent: dict[Block, Block | None] = {}  # the immediate dominator, or the block of the enclosing op
        # Points in the order of the text. Those of an op's regions lie between its write and its end.
        self.position: dict[Point, int] = {}
        self._edges: list[tuple[Point, Point]] = []
        self._predecessors: dict[Block, list[Block]] = {}
        self._region(function.body, None)
        self.dominators = lru_cache(4096)(self._dominators)
        self._depth = {function.body.blocks[0]: 0}
        tree = nx.DiGraph((parent, block) for block, parent in self.parent.items() if parent)
        self._depth |= nx.single_source_shortest_path_length(tree, function.body.blocks[0]) if tree else {}
        self.before = lru_cache(1024)(self._before)

    @cached_property
    def _graph(self) -> nx.DiGraph[Point]:
        graph: nx.DiGraph[Point] = nx.DiGraph(self._edges)
        graph.add_nodes_from([_ANY_GOAL, *self.position])
        return graph

    def _region(self, region: Region, outer: Block | None) -> list[Point]:
        """Add the region, and give the points at which control leaves it."""
        entry, exits = region.blocks[0], []
        if entry.successors:
            jumps = nx.DiGraph((block, successor) for block in region.blocks for successor in block.successors)
            self.parent.update(nx.immediate_dominators(jumps, entry))
        self.parent[entry] = outer
        for block in region.blocks:
            last: Point = block
            self.position[block] = len(self.position)
            for op in block.ops:
                self.ops[op] = len(self.ops)
                start, write = (op, START), (op, WRITE)
                self.position[start] = len(self.position)
                self.position[write] = len(self.position)
                inner = self._inner_edges(op) if op.regions else [(write, (op, END))]
                self._edges += [(last, start), (start, write), *inner]
                last = (op, END)
                self.position[last] = len(self.position)
            self._edges += [(last, successor) for successor in block.successors]
            for successor in block.successors:
                self._predecessors.setdefault(successor, []).append(block)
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
        here = set(self.dominators(_block_of(origin)))
        common = [block for block in self.dominators(goal[0].block) if block in here]
        common = common[common.index(value.block) :] if value else common
        marks: list[Point] = [definition(value) if value else common[0], *common[1:], goal]
        for block, (barrier, mark) in reversed(list(zip(common, pairwise(marks), strict=True))):
            if self._leads(origin, mark, barrier):
                yield block

    def _leads(self, origin: Point, goal: Point, barrier: Point) -> bool:
        """Within one block, and after the barrier, that is a matter of order."""
        if _block_of(origin) is _block_of(goal) is _block_of(barrier) and origin != goal:
            first, here, there = (self.position[point] for point in (barrier, origin, goal))
            if first <= here and first < there:
                return here < there
        return origin in self.before((goal,), barrier)

    def live(self, value: Value, users: Iterable[Op]) -> Iterator[tuple[int, int]]:
        """Spans of positions that hold every way from the value's definition to the start of one of these ops."""
        ends: dict[Block, int] = {}
        pending = [(op.block, self.position[op, START]) for op in users]
        for block, end in pending:
            if block not in ends and block is not value.block:
                pending += ((before, self.end_of(before)) for before in self._predecessors.get(block, ()))
                if (op := block.region.op) and block is block.region.blocks[0]:
                    pending.append((op.block, self.position[op, WRITE if op.control is Control.BRANCH else END]))
            ends[block] = max(end, ends.get(block, 0))
        reached = -1
        for start, end in sorted((self.position[definition(value) if b is value.block else b], ends[b]) for b in ends):
            if end > reached:  # else it lies in a loop that is live throughout
                yield start, (reached := end)

    def end_of(self, block: Block) -> int:
        return self.position[(block.ops[-1], END) if block.ops else block]

    def age(self, value: Value) -> Age:
        """Of two values in scope, the greater was defined last. Equal ones are defined at once."""
        return self.age_of(value.op) if value.op else (self._depth[value.block], -1)

    def age_of(self, op: Op) -> Age:
        return self._depth[op.block], self.ops[op]
