"""How control can get from a write to a read, and what it has passed on the way to each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from inplace._analysis.liveness.intervals import FOREVER, Need, Write
from inplace._analysis.model.program import Block, Control, Loop, Op, Region
from inplace._analysis.proofs.states import Moment

_MAX_DOMINATORS = 32  # the nearest ones, whose guards are used


class Order(NamedTuple):
    """The read is in another trip of `loop`, if there is one, and in the same trip of the loops outside it."""

    loop: Loop | None
    horizon: int  # blocks that start before it do not run again between the two


def orders(write: Write, need: Need) -> list[Order]:
    """A loop that also holds the value's definition does not count: its next trip reads another value."""
    reader, access = need.operand.op, need.operand.access
    found, horizon = [], FOREVER
    for loop in write.operand.op.block.loops:
        if loop.start > need.start:
            if loop not in reader.block.loops:
                horizon = loop.start
                break
            found.append(Order(loop, loop.start))
    # An operand that is written or passed on is taken before its op writes.
    if write.time <= (reader.end if access.reads and not access.writes else reader.time):
        found.insert(0, Order(None, horizon))
    return found


def assume_other_trip(loop: Loop, block: Block, first: Moment, then: Moment) -> None:
    """`block` is in the loop. Without an induction variable nothing relates one trip to another."""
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
    """The op whose regions the loop is; None for a cycle of blocks."""
    while (op := block.region.op) is not None:
        if loop not in op.block.loops:
            is_own = op.control is not Control.BRANCH and block.loops[len(op.block.loops)] is loop
            return op if is_own else None
        block = op.block
    return None


class Dominators:
    def __init__(self) -> None:
        self._trees: dict[Region, dict[Block, Block]] = {}

    def of(self, block: Block) -> Iterator[Block]:
        """The block, and blocks that control enters on every way to it."""
        for _ in range(_MAX_DOMINATORS):
            yield block
            region = block.region
            if block is not region.blocks[0]:
                block = self._tree(region)[block]
            elif region.op is not None:
                block = region.op.block
            else:
                return

    def _tree(self, region: Region) -> dict[Block, Block]:
        if region not in self._trees:
            import networkx as nx

            graph = nx.DiGraph((block, successor) for block in region.blocks for successor in block.successors)
            self._trees[region] = nx.immediate_dominators(graph, region.blocks[0])
        return self._trees[region]
