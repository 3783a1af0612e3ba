"""Write into buffers whose contents are dead instead of making new ones.

Within a block, a dead buffer stands in for a later tensor.empty of its shape. A loop that still
yields a new buffer on each trip is double-buffered, and its other temporaries are made before it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import partial
from heapq import heappop, heappush

from inplace._analysis.model.program import Block, Op, Storage, Value
from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._passes.optimize.barriers import may_trap
from inplace._passes.optimize.double_buffer import DoubleBuffers, loop_of
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.lifetimes import Lifetimes
from inplace._passes.optimize.patterns import is_empty, own_source
from inplace._passes.optimize.shapes import Shapes

_NOTE = "scratch: it writes into a buffer whose contents are dead"
_MAX_TRIED = 16
_HOISTED = "scratch: its buffer is made once, before the loop"


def reuse_scratch(editor: Editor) -> None:
    options = editor.options
    blocks = dict.fromkeys(op.block for op in editor.ops() if op.results and is_empty(op.results[0]))
    if options.arena:  # the packer does better with short live intervals than with long ones that have gaps
        blocks = {block: None for block in blocks if (loop := loop_of(block)) and loop.results}
    if not blocks:
        return
    lifetimes, loops = Lifetimes(editor), DoubleBuffers(editor)
    for block in blocks:
        shapes = editor.shapes(editor.reader.functions[block.region])
        carried = _Pool(editor, lifetimes, shapes, block, lambda root, dead: False).passed_on if options.arena else None
        pool = _Pool(editor, lifetimes, shapes, block, partial(_is_worth_reusing, carried))
        if loop := loop_of(block):
            loops.add(block, pool.roots, pool.leftovers(), pool.shapes)
            if not options.dealloc:  # deallocation hoists allocations itself
                _hoist(editor, loop, pool)
    loops.finish()


def _is_worth_reusing(carried: set[Value] | None, root: Value, dead: Value) -> bool:
    """Both are roots. In an arena it pays only for a buffer that the loop carries, which is live all the trip."""
    return carried is None or dead.op is None or root in carried


class _Pool:
    def __init__(
        self, editor: Editor, lifetimes: Lifetimes, shapes: Shapes, block: Block, reuses: Callable[[Value, Value], bool]
    ) -> None:
        self.shapes = shapes
        self.roots: dict[Value, Value] = {}  # the value that first had each one's buffer
        self.passed_on: set[Value] = set()  # roots whose buffers may leave the block
        self._lifetimes = lifetimes
        self._dying: list[tuple[int, int, Value]] = []
        self._dead: dict[Hashable, list[Value]] = defaultdict(list)
        for argument in block.arguments:
            if block.region.op is not None:
                self._define(argument, argument)
        # A dead buffer that could be freed is not kept while another is made: that would raise the peak.
        frees_early = editor.options.dealloc and not loop_of(block)
        for op in block.ops:
            self._collect(op.time)
            for result in op.results:
                source = own_source(result)
                tied = source.value if source and (source.access.writes or result.tied_argument) else result
                is_free = source is not None and editor.is_free_destination(source) and tied.block is block
                if source and is_free and (dead := self._take(tied, reuses)):
                    tied = dead
                    editor.write_over(source, tied, _NOTE)
                elif frees_early and not is_empty(result) and (is_empty(tied) or result.storage is Storage.FRESH):
                    self._dead.clear()
                if tied is result or tied in self.roots:
                    self._define(result, self.roots.get(tied, result))
        self._collect(block.end)

    def _take(self, like: Value, reuses: Callable[[Value, Value], bool]) -> Value | None:
        """One of the last few that died."""
        dead, root = self._dead[self.shapes.key(like)], self.roots.get(like, like)
        places = range(len(dead))[: -_MAX_TRIED - 1 : -1]
        return next((dead.pop(place) for place in places if reuses(root, self.roots[dead[place]])), None)

    def leftovers(self) -> list[Value]:
        return [value for values in self._dead.values() for value in values]

    def _define(self, value: Value, root: Value) -> None:
        self.roots[value] = root
        lifetimes = self._lifetimes
        if lifetimes.origins[value] is not value or is_empty(value):
            return
        end = max(lifetimes.ends[value], value.op.end if value.op else value.time)
        if end > value.block.end:
            self.passed_on.add(root)
        elif value in lifetimes.owned and value not in lifetimes.continued and (value.uses or not value.op):
            heappush(self._dying, (end, len(self.roots), value))

    def _collect(self, now: int) -> None:
        while self._dying and self._dying[0][0] < now:
            value = heappop(self._dying)[2]
            self._dead[self.shapes.key(value)].append(value)


def _hoist(editor: Editor, loop: Op, pool: _Pool) -> None:
    for root in dict.fromkeys(pool.roots.get(value) for value in pool.leftovers()):
        is_temporary = root is not None and is_empty(root) and root not in pool.passed_on
        if root and root.op and is_temporary and (outermost := _outermost(editor, loop, root, pool.shapes)):
            editor.move(root.op.handle, outermost.handle)
            for use in root.uses:
                editor.note(use.op.handle, _HOISTED)


def _outermost(editor: Editor, loop: Op | None, empty: Value, shapes: Shapes) -> Op | None:
    """Of the loops that directly enclose one another, the last before which the tensor can be made."""
    assert empty.op is not None
    found, handle = None, empty.op.handle
    sizes, may_be_invalid = operands_of(handle), may_trap(handle) and not _is_like_another(editor, empty, shapes)
    while loop is not None and all(_is_outside(size, loop.handle) for size in sizes):
        if may_be_invalid and not _is_surely_reached(editor, handle, loop):
            break
        found, loop = loop, loop_of(loop.block)
    return found


def _is_like_another(editor: Editor, empty: Value, shapes: Shapes) -> bool:
    """Are its sizes read from a tensor of just its type and shape? Then they are valid wherever they are known."""
    assert empty.op is not None
    readers = (size.owner.operation for size in operands_of(empty.op.handle) if isinstance(size, ir.OpResult))
    tensors = (editor.reader.values.get(value) for reader in readers for value in operands_of(reader))
    return any(tensor is not None and shapes.key(tensor) == shapes.key(empty) for tensor in tensors)


def _is_surely_reached(editor: Editor, op: ir.Operation, loop: Op) -> bool:
    """Does the loop make a trip, and get as far as the op, or as far as the inner loop that holds it?"""
    return bool(loop.trips) and editor.barriers.last_exit(op) < editor.barriers.mover.position(loop.handle)


def _is_outside(value: ir.Value, loop: ir.Operation) -> bool:
    holder = value.owner.owner.operation if isinstance(value, ir.BlockArgument) else value.owner.operation.parent
    while holder is not None and holder != loop:
        holder = holder.parent
    return holder is None
