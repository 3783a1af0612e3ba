"""Give every op, block and value of a function its time.

A definition comes before its uses, and only a `Loop` leads back in time.
"""

from __future__ import annotations

from inplace._analysis.graph.block_order import Mark, lay_out
from inplace._analysis.model.program import UNKNOWN_EXTENT, Block, Control, Function, Loop, Op, Region

_JUMP, _PLAIN = Control.JUMP, Control.PLAIN  # an enum's members are slow to look up
_MAX_WEIGHT = 1 << 128  # keeps the costs in deep nests from becoming huge integers


def number(function: Function) -> None:
    function.ops, function.values = [], []
    _Clock(function).region(function.body, (), 1, ())
    function.operands = [operand for op in function.ops for operand in op.operands]


class _Clock:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.now = 1

    def region(self, region: Region, loops: tuple[Loop, ...], weight: int, parallel: tuple[Op, ...]) -> None:
        if not region.blocks:
            return
        entry, outside = region.blocks[0], len(loops)
        if not entry.successors:
            entry.loops, entry.parallel, entry.weight = loops, parallel, min(weight, _MAX_WEIGHT)
            self.block(entry)
            return
        layout = list(lay_out(region))
        region.blocks = [item for item in layout if isinstance(item, Block)]
        for item in layout:
            if item is Mark.OPEN:
                loops = (*loops, Loop(self.now))
            elif item is Mark.CLOSE:
                loops[-1].end = self.now - 1
                loops = loops[:-1]
            else:
                item.loops, item.parallel = loops, parallel
                item.weight = min(weight * UNKNOWN_EXTENT ** (len(loops) - outside), _MAX_WEIGHT)
                self.block(item)

    def block(self, block: Block) -> None:
        ops, values = self.function.ops, self.function.values
        block.start = now = self.now
        for value in block.arguments:
            value.time = now
        values += block.arguments
        now += 1
        for op in block.ops:
            ops.append(op)
            op.time = now
            now += 1
            if op.control is _JUMP:
                now += len(block.successors) or 1
            elif op.regions and op.control is not _PLAIN:
                now = self.regions(op, now)
            for value in op.results:
                value.time = now
                values.append(value)
            if op.regions and op.control is _PLAIN:
                now = self.regions(op, now)
            op.end = now
            now += 1
        block.end = now
        self.now = now + 1

    def regions(self, op: Op, now: int) -> int:
        """Number the regions after time `now`, and give the first time that is free again."""
        self.now = now + 1
        loops, weight, parallel = op.block.loops, op.block.weight, op.block.parallel
        loop = Loop(self.now)
        if op.control is not Control.BRANCH:
            loops = (*loops, loop)
            weight *= UNKNOWN_EXTENT if op.trips is None else max(op.trips, 1)
            if op.control is not Control.LOOP and (op.trips != 1 or op.operands):
                parallel = (*parallel, op)
        for region in op.regions:
            self.region(region, loops, weight, parallel)
        loop.end = self.now - 1
        return self.now
