"""In which trips of the loops a read can follow a write, and which blocks have run before each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from inplace._analysis.graph.block_order import graph_of
from inplace._analysis.graph.graphs import Dominators
from inplace._analysis.liveness.intervals import FOREVER, LiveInterval, Write
from inplace._analysis.model.program import Block, Control, Loop, Op, Region
from inplace._analysis.proofs.states import SymbolicState

_MAX_DOMINATORS = 32  # the nearest ones, whose guards are used


class TripOrder(NamedTuple):
    """The read is in another trip of `loop`, if there is one, and in the same trip of the loops outside it."""

    loop: Loop | None
    horizon: int  # blocks that start before it do not run again between the two


def orders(write: Write, interval: LiveInterval) -> list[TripOrder]:
    """Each way in which the read can come after the write.

    A loop that also holds the value's definition does not count, since its next trip reads another value.
    """
    reader, access = interval.operand.op, interval.operand.access
    found, horizon = [], FOREVER
    for loop in write.operand.op.block.loops:
        if loop.start > interval.start:
            if loop not in reader.block.loops:
                horizon = loop.start
                break
            found.append(TripOrder(loop, loop.start))
    # An operand that is written or passed on is taken before its op writes.
    if write.time <= (reader.end if access.reads and not access.writes else reader.time):
        found.insert(0, TripOrder(None, horizon))
    return found


def assume_other_trip(loop: Loop, block: Block, first: SymbolicState, then: SymbolicState) -> None:
    """Assume that `then` is in a later trip than `first`, or for a parallel loop, in any other trip.

    `block` is a block of the loop. Without an induction variable, nothing relates one trip to another.
    """
    op, f = _owner(loop, block), first.formula
    if op is None or not op.inductions:
        return
    gaps = []
    for symbol, _, _, step in op.inductions:
        before, after = first.symbol(symbol), then.symbol(symbol)
        gaps.append(f.at_most(f.add(before, first(step)), after))
        if op.control is not Control.LOOP:
            gaps.append(f.at_most(f.add(after, first(step)), before))
    f.assume(f.any(gaps))


def _owner(loop: Loop, block: Block) -> Op | None:
    """The op that forms the loop, or None if branches between blocks form it."""
    while (op := block.region.op) is not None:
        if loop not in op.block.loops:
            is_own = op.control is not Control.BRANCH and block.loops[len(op.block.loops)] is loop
            return op if is_own else None
        block = op.block
    return None


class DominatingBlocks:
    """Dominators across nested regions. A region's tree is built when it is first needed."""

    def __init__(self) -> None:
        self._trees: dict[Region, Dominators[Block]] = {}

    def of(self, block: Block) -> Iterator[Block]:
        """The block itself, then its dominators, nearest first."""
        for _ in range(_MAX_DOMINATORS):
            yield block
            region = block.region
            if block is not region.blocks[0]:
                block = self._tree(region).parents[block]
            elif region.op is not None:
                block = region.op.block
            else:
                return

    def _tree(self, region: Region) -> Dominators[Block]:
        if region not in self._trees:
            self._trees[region] = Dominators(region.blocks[0], graph_of(region.blocks))
        return self._trees[region]
