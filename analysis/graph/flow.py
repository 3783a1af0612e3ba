"""Can control get from one op to another?"""

from __future__ import annotations

from bisect import bisect_right
from operator import attrgetter
from typing import TYPE_CHECKING

from inplace._analysis.graph.block_order import graph_of
from inplace._analysis.graph.graphs import Dominators, descendants, digraph
from inplace._analysis.model.program import Block, Control, Loop, Op, Region

if TYPE_CHECKING:
    import networkx as nx

_MAX_SEARCH = 4096  # blocks
_SHORT_SEARCH = 8  # blocks; beyond, a search stops at any block that dominates the goal
_start = attrgetter("start")


def outermost_loop(block: Block, after: int) -> Loop | None:
    """The outermost loop around `block` that starts after the given time."""
    loops = block.loops
    if not loops or loops[-1].start <= after:
        return None
    return loops[bisect_right(loops, after, key=_start)]


def start_of_other_arm(op: Op, time: int, after: int) -> int | None:
    """If `time` is in an earlier arm of a branch around `op`, the start of the arm that `op` is in.

    Unless a loop that starts after the given time holds both, nothing leads from there to `op`.
    """
    region = op.block.region
    while region.op is not None and region.blocks[0].start > time:
        branch = region.op
        if branch.time + 1 < time:
            is_apart = branch.control is Control.BRANCH and outermost_loop(branch.block, after) is None
            return region.blocks[0].start if is_apart else None
        region = branch.block.region
    return None


class Reachability:
    def __init__(self) -> None:
        self._graphs: dict[Region, nx.DiGraph[Block]] = {}
        self._dominators: dict[Region, Dominators[Block]] = {}

    def reaches(self, first: Op, then: Op, start: int, end: int) -> bool | None:
        """Is there a path from `first` to the later op `then` within the times (start, end]? None: too far to tell."""
        while not first.block.start <= then.time <= first.block.end:
            region = first.block.region
            if region.blocks[0].start <= then.time <= region.blocks[-1].end:
                goal = region.blocks[bisect_right(region.blocks, then.time, key=_start) - 1]
                return self._search(first.block, goal, start, end)
            assert region.op is not None
            first = region.op
            if first.time < then.time <= first.end:
                return first.control is not Control.BRANCH
        return True

    def _search(self, origin: Block, goal: Block, start: int, end: int) -> bool | None:
        if not any(start < block.start <= end for block in origin.successors):
            return False  # as between the arms of a diamond, which need no graph
        region = origin.region
        if region not in self._graphs:
            self._graphs[region] = digraph(graph_of(region.blocks))
        blocks = descendants(self._graphs[region], origin, lambda block: start < block.start <= end)
        for count, block in enumerate(blocks):
            if block is goal or (count >= _SHORT_SEARCH and self._dominates(block, goal)):
                return True
            if count > _MAX_SEARCH:
                return None
        return False

    def _dominates(self, block: Block, other: Block) -> bool:
        region = block.region
        if region not in self._dominators:
            self._dominators[region] = Dominators(region.blocks[0], graph_of(region.blocks))
        return self._dominators[region].dominates(block, other)
