"""Recognize a nest of loops that writes a tensor tile by tile, so that it can be treated as one op.

r = for i step 4 (t = init) {
  a = extract_slice x[i][4]          reads x where the trip writes t
  b = f(a, outs extract_slice t[i][4])
  yield insert_slice b into t[i][4] }

No two trips write one element, so until a trip writes its tile, that holds the elements of the init.
"""

from __future__ import annotations

from typing import NamedTuple

from inplace._analysis.liveness.coverage import minima
from inplace._analysis.model.index import Index, difference, scale
from inplace._analysis.model.program import Control, Induction, Op, Operand, Value
from inplace._analysis.model.windows import Window
from inplace._passes.optimize.patterns import is_view, may_write, source_of

_MAX_DEPTH = 16  # of a nest


class Tiling(NamedTuple):
    inits: list[Operand]  # of the loops, the outermost first
    write: Operand  # of the innermost loop's argument; its window is the tile

    @property
    def loop(self) -> Op:
        return self.inits[0].op

    @property
    def argument(self) -> Value:
        return self.write.value

    def holds(self, op: Op) -> bool:
        return self.loop.time <= op.time <= self.loop.end

    def takes_tile(self, use: Operand) -> bool:
        """Does it read or view just the tile of the trip that it is in?"""
        block, tile = self.argument.block, self.write.window
        is_same = use.window is not None and tile is not None and use.window.box == tile.box
        return is_same and not use.access.writes and block.start <= use.op.time <= block.end


def tiling_of(init: Operand) -> Tiling | None:
    inits: list[Operand] = []
    update: Operand | None = init
    while update is not None and _is_init(update) and len(inits) < _MAX_DEPTH:
        inits.append(update)
        update = _only_update(update)
    if not inits or update is None or update.window is None or not update.access.writes:
        return None
    tiling = Tiling(inits, update)
    others = (use for init in inits for use in init.targets[0].uses if use is not update and use not in inits)
    inductions = (induction for init in inits for induction in init.op.inductions)
    is_confined = all(tiling.takes_tile(use) or _asks_shape(use) for use in others)
    return tiling if is_confined and all(_moves_on(update.window, each, init.op) for each in inductions) else None


def reads_in_step(tiling: Tiling, value: Value) -> list[tuple[Operand, Value]] | None:
    """The nest's uses of a tensor, each with the loop argument that would serve it if that tensor were the init.

    None unless each trip reads only its own tile of it, and no element later than it writes that one.
    """
    slices = [use.targets[0] for use in tiling.argument.uses if is_view(use)]
    writes = [tiling.write, *(use for tile in slices for use in tile.uses if use.targets or may_write(use))]
    first, found = min(writes, key=lambda write: write.op.time), []
    for use in value.uses:
        if tiling.holds(use.op) and not _asks_shape(use):
            if not tiling.takes_tile(use) or (deeper := _reads_before(use, first)) is None:
                return None
            found += [(use, tiling.argument), *deeper]
    return found


def _reads_before(use: Operand, write: Operand) -> list[tuple[Operand, Value]] | None:
    """The tile may be tiled in turn, and then this gives the uses in the inner nest."""
    if not is_view(use):
        return [] if use.op.end < write.op.time else None
    (tile,) = use.targets
    late = [read for read in tile.uses if read.targets or read.op.end >= write.op.time]
    if tile.type is not write.value.type:
        return None if late else []
    if (inner := tiling_of(write)) and all(inner.holds(read.op) for read in late):
        return reads_in_step(inner, tile)
    key = write.access.lockstep
    in_step = (read.op is write.op and not read.targets and key and read.access.lockstep == key for read in late)
    return [] if all(in_step) else None


def _is_init(operand: Operand) -> bool:
    op = operand.op
    return op.control in (Control.LOOP, Control.PARALLEL) and bool(op.inductions) and len(op.regions) == 1


def _asks_shape(use: Operand) -> bool:
    return not (use.access.reads or use.access.writes or use.access.escapes or use.targets)


def _only_update(init: Operand) -> Operand | None:
    """The one op that changes the loop's argument, if its result goes to the next trip and nowhere else."""
    argument = init.targets[0]
    updates = [use for use in argument.uses if use.access.writes or _is_init(use)]
    if len(updates) != 1 or updates[0].op.block is not argument.block:
        return None
    if init.op.control is Control.PARALLEL:
        return updates[0] if updates[0].access.copies is not None and not updates[0].op.results else None
    yielded = [source.value for source in argument.sources if source is not init]
    return updates[0] if all(len(value.uses) == 1 and source_of(value) is updates[0] for value in yielded) else None


def _moves_on(tile: Window, induction: Induction, outermost: Op) -> bool:
    """Does each step take the tile past its end, in a dimension that nothing else in the nest shifts?"""
    symbol, lower, upper, step = induction
    if isinstance(step, int) and (span := difference(upper, lower)) is not None and span <= step:
        return True
    for offset, size, stride in zip(*tile.box, strict=True):
        terms = {} if isinstance(offset, int) else dict(offset.terms)
        factor = terms.pop(symbol, 0)
        is_alone = factor > 0 and all(other.changes_at() < outermost.time for other in terms)
        if is_alone and stride == 1 and _is_at_most(size, scale(step, factor)):
            return True
    return False


def _is_at_most(size: Index, bound: Index) -> bool:
    return any((spare := difference(bound, each)) is not None and spare >= 0 for each in (size, *minima(size)))
