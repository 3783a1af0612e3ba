"""Write a concat or a pad as inserts into a tensor that is made early, so that its pieces can be computed in it.

                                       whole = fill(0, empty)
    x = f(outs empty)          =>      x = f(outs extract_slice whole[w])
    y = pad x with 0                   y = insert_slice x into whole[w]

A piece that is itself a concat or a pad is assembled in its window.
"""

from __future__ import annotations

from collections.abc import Iterator

from inplace._analysis.buffers.allocation_points import Piece, Pressure
from inplace._analysis.buffers.packing import Buffer
from inplace._analysis.model.program import Function, Op
from inplace._mlir import ir
from inplace._mlir.builder import Box, Size
from inplace._mlir.motion import Position
from inplace._passes.optimize.barriers import TOP, may_trap
from inplace._passes.optimize.chains import NOTE, Chain, Chains, Start
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import concat_axis, is_inserts, padding_of

_MAX_DEPTH = 4  # of windows in windows


class Assembler:
    def __init__(self, editor: Editor, finder: Chains) -> None:
        self._editor, self._finder, self._lifetimes = editor, finder, finder.lifetimes
        self._chains: dict[Op, list[Chain]] = {}
        self._pressures: dict[Function, Pressure] = {}

    def begin(self, chain: Chain, start: Start, target: ir.Value, floor: Position, earliest: int = 0) -> None:
        """Make the chain work in a tensor that exists by then, and that must not be written until after `floor`."""
        target = self._finder.begin(chain, start, target, floor)
        if start.assembles:
            if start.op not in self._chains:
                self._find_pieces(start.op, 1)
            self._lower(start.op, target, earliest, floor)
        for inner, place in self._finder.enter(start, target):
            self._editor.before(inner.starts[0].op)
            self.begin(inner, inner.starts[0], place, TOP if start.op.callee else floor)

    def assemble(self, op: Op) -> None:
        if op in self._chains or not is_inserts(op) or op.results[0] in self._editor.exposure.fixed:
            return
        self._find_pieces(op, 0)
        leaves = list(self._leaves(op))
        options = self._editor.options
        # If nothing is freed, the earliest start needs the fewest buffers and so the least memory.
        earliest = self._allocation_point(op, leaves) if options.dealloc else 0
        is_nested = any(leaf.last.op is not op for leaf in leaves)
        if is_nested or any(leaf.starts and leaf.starts[-1].op.time >= earliest for leaf in leaves):
            self._lower(op, None, earliest, TOP)

    def _find_pieces(self, op: Op, depth: int) -> None:
        self._chains[op] = list(map(self._finder.find, op.operands))
        for chain in self._chains[op]:
            if inner := _inner(chain):
                if depth < _MAX_DEPTH:
                    self._find_pieces(inner, depth + 1)
                else:
                    chain.starts.clear()

    def _leaves(self, op: Op) -> Iterator[Chain]:
        for chain in self._chains[op]:
            inner = _inner(chain)
            yield from self._leaves(inner) if inner else [chain]

    def _lower(self, op: Op, whole: ir.Value | None, earliest: int, floor: Position) -> None:
        """No piece starts before the time `earliest`, or above `floor`. Without `whole`, the result is new."""
        editor, chains = self._editor, self._chains[op]
        if may_trap(op.handle):  # its windows may be valid only if it is reached
            floor = max(floor, editor.barriers.last_exit(op.handle))
        build = editor.before(op)
        boxes, sizes = self._boxes(op)
        if whole is None:
            whole = editor.empty(op.results[0], sizes)
        if padding := padding_of(op):
            whole = build.fill(padding.scalar, whole).result
        result = whole
        for operand, box in zip(op.operands, boxes, strict=True):
            insert = build.insert_slice(operand.value.handle, result, box)
            editor.note(insert, NOTE)
            result = insert.result
        editor.replace(op, result)
        for chain, box in zip(chains, boxes, strict=True):
            needed = [whole, *(size for sizes in box for size in sizes if not isinstance(size, int))]
            starts = (s for s in self._finder.starts_after(chain, floor) if s.op.time >= earliest or s.assembles)
            if start := next((start for start in starts if editor.hoist(needed, start.op)), None):
                window = editor.before(start.op).extract_slice(whole, box, chain.last.value.type.mlir)
                self.begin(chain, start, window, floor, earliest)

    def _boxes(self, op: Op) -> tuple[list[Box], list[Size]]:
        """The window of each operand, and the sizes of the result."""
        add, shapes = self._editor.build.add, list(map(self._sizes, self._chains[op]))
        ones, is_static = [1] * len(shapes[0]), op.results[0].type.is_static
        if padding := padding_of(op):
            low, high, _ = padding
            sizes = [] if is_static else [add(add(a, b), c) for a, b, c in zip(low, shapes[0], high, strict=True)]
            return [[low, shapes[0], ones]], sizes
        axis = concat_axis(op)
        boxes: list[Box] = []
        end: Size = 0
        for shape in shapes:
            boxes.append([[end if dim == axis else 0 for dim in range(len(shape))], shape, ones])
            end = add(end, shape[axis])
        return boxes, [end if dim == axis else size for dim, size in enumerate(shapes[0])]

    def _sizes(self, chain: Chain) -> list[Size]:
        """The sizes of a piece. Those of its chain's tensor.empty are the same, and are known earlier."""
        piece, inner = chain.last.value, _inner(chain)
        if inner is not None and inner is piece.op and not piece.type.is_static:
            pairs = zip(self._boxes(inner)[1], piece.type.dims, strict=True)
            return [self._editor.build.index(size) if static is None else static for size, static in pairs]
        first = chain.starts[0].destination if chain.starts else None
        is_alike = first is not None and first.value.type is piece.type
        return self._editor.sizes(first.value if first and is_alike else piece)

    def _allocation_point(self, op: Op, leaves: list[Chain]) -> int:
        function, lifetimes = self._editor.function_of(op), self._lifetimes
        if function not in self._pressures:
            self._pressures[function] = Pressure(lifetimes.spans(function), function.body.blocks[-1].end)
        pieces = []
        for leaf in leaves:
            value, starts = leaf.last.value, [start.op.time for start in leaf.starts]
            pieces.append(Piece(value.size, starts, leaf.last.op.time, lifetimes.ends[lifetimes.origins[value]]))
        (result,) = op.results
        whole = Buffer(op.time, max(op.end, lifetimes.ends[result]), result.size)
        return self._pressures[function].choose_point(whole, pieces)


def _inner(chain: Chain) -> Op | None:
    return chain.starts[0].op if chain.starts and chain.starts[0].assembles else None
