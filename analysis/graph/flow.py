"""Can control get from one op to another?"""

from __future__ import annotations

from bisect import bisect_right
from operator import attrgetter

from inplace._analysis.model.program import Block, Control, Loop, Op, Region

_MAX_SEARCH = 4096  # blocks; a search that goes further answers "yes"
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


class Flow:
    def __init__(self) -> None:
        self._subtrees: dict[Block, range] = {}

    def reaches(self, first: Op, then: Op, start: int, end: int) -> bool:
        """Is there a path from `first` to the later op `then` that stays within the times (start, end]?"""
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

    def _search(self, origin: Block, goal: Block, start: int, end: int) -> bool:
        seen, pending = {origin}, [origin]
        while pending and len(seen) < _MAX_SEARCH:
            for block in pending.pop().successors:
                if start < block.start <= end and block not in seen:
                    if block is goal or (len(seen) > _SHORT_SEARCH and self._dominates(block, goal)):
                        return True
                    seen.add(block)
                    pending.append(block)
        return bool(pending)

    def _dominates(self, block: Block, other: Block) -> bool:
        if block not in self._subtrees:
            self._number_dominator_tree(block.region)
        return self._subtrees[other].start in self._subtrees[block]

    def _number_dominator_tree(self, region: Region) -> None:
        import networkx as nx

        entry, *others = region.blocks
        graph = nx.DiGraph((block, successor) for block in region.blocks for successor in block.successors)
        parents = nx.immediate_dominators(graph, entry)
        sizes = dict.fromkeys(region.blocks, 1)
        for block in reversed(others):
            sizes[parents[block]] += sizes[block]
        self._subtrees[entry] = range(sizes[entry])
        free = {entry: 1}
        for block in others:
            first = free[parents[block]]
            self._subtrees[block] = range(first, first + sizes[block])
            free[parents[block]], free[block] = first + sizes[block], first + 1
