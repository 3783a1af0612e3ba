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
from inplace._analysis.model.program import Function, Op, Value
from inplace._mlir import ir
from inplace._mlir.builder import Size
from inplace._ops.tensor_builders import constant_payload, is_fillable, padding
from inplace._passes.optimize.chains import NOTE, Chain, Start
from inplace._passes.optimize.editor import Box, Editor
from inplace._passes.optimize.lifetimes import Lifetimes

_MAX_DEPTH = 4  # of windows in windows


class Assembler:
    def __init__(self, editor: Editor, lifetimes: Lifetimes, claimed: set[Value]) -> None:
        self._editor, self._lifetimes, self._claimed = editor, lifetimes, claimed
        self._chains: dict[Op, list[Chain]] = {}
        self._pressures: dict[Function, Pressure] = {}

    def can_begin(self, start: Start) -> bool:
        return start.destination is not None or _is_inserts(start.op)

    def begin(self, chain: Chain, start: Start, target: ir.Value) -> None:
        """Make the chain work in a tensor that exists anyway."""
        target = chain.begin_in(self._editor, start, target)
        if start.destination is None:
            self._find_pieces(start.op, 1)
            self._lower(start.op, target, 0)

    def assemble(self, op: Op) -> None:
        if op in self._chains or not _is_inserts(op):
            return
        self._find_pieces(op, 0)
        leaves = list(self._leaves(op))
        options = self._editor.options
        birth = self._birth(op, leaves) if options.dealloc or options.arena else 0  # with no frees, fewest is least
        is_nested = any(leaf.last.op is not op for leaf in leaves)
        if is_nested or any(leaf.starts and leaf.starts[-1].op.time >= birth for leaf in leaves):
            self._lower(op, None, birth)

    def _find_pieces(self, op: Op, depth: int) -> None:
        self._chains[op] = [Chain(operand, self._lifetimes, self._claimed) for operand in op.operands]
        for chain in self._chains[op]:
            if inner := _inner(chain):
                if depth < _MAX_DEPTH and _is_inserts(inner):
                    self._find_pieces(inner, depth + 1)
                else:
                    chain.starts.clear()

    def _leaves(self, op: Op) -> Iterator[Chain]:
        for chain in self._chains[op]:
            inner = _inner(chain)
            yield from self._leaves(inner) if inner else [chain]

    def _lower(self, op: Op, whole: ir.Value | None, birth: int) -> None:
        """No piece starts in the result before `birth`. Without `whole`, the result is a new tensor."""
        editor, chains = self._editor, self._chains[op]
        build = editor.before(op)
        boxes, sizes = self._boxes(op)
        if whole is None:
            whole = editor.empty(op.results[0], sizes)
        if op.name == "tensor.pad":
            whole = build.fill(constant_payload(op.handle), whole).result
        result = whole
        for operand, box in zip(op.operands, boxes, strict=True):
            insert = editor.insert_slice(operand.value.handle, result, box)
            editor.note(insert, NOTE)
            result = insert.result
        editor.replace(op, result)
        for chain, box in zip(chains, boxes, strict=True):
            needed = [whole, *(size for sizes in box for size in sizes if not isinstance(size, int))]
            starts = (start for start in chain.starts if start.op.time >= birth or start.destination is None)
            if start := next((start for start in starts if editor.hoist(needed, start.op)), None):
                editor.before(start.op)
                target = chain.begin_in(editor, start, editor.extract_slice(whole, box, chain.last.value.type.mlir))
                if start.destination is None:
                    self._lower(start.op, target, birth)

    def _boxes(self, op: Op) -> tuple[list[Box], list[Size]]:
        """The window of each operand, and the sizes of the result."""
        add, shapes = self._editor.build.add, list(map(self._sizes, self._chains[op]))
        ones, is_static = [1] * len(shapes[0]), op.results[0].type.is_static
        if op.name == "tensor.pad":
            low, high = padding(op.handle)
            sizes = [] if is_static else [add(add(a, b), c) for a, b, c in zip(low, shapes[0], high, strict=True)]
            return [[low, shapes[0], ones]], sizes
        axis = op.handle.attributes["dim"].value
        boxes: list[Box] = []
        end: Size = 0
        for shape in shapes:
            boxes.append([[end if dim == axis else 0 for dim in range(len(shape))], shape, ones])
            end = add(end, shape[axis])
        return boxes, [end if dim == axis else size for dim, size in enumerate(shapes[0])]

    def _sizes(self, chain: Chain) -> list[Size]:
        """Taken from the chain's tensor.empty, they are known before the piece is."""
        piece, inner = chain.last.value, _inner(chain)
        if inner is not None and inner is piece.op and not piece.type.is_static:
            pairs = zip(self._boxes(inner)[1], piece.type.dims, strict=True)
            return [self._editor.build.index(size) if static is None else static for size, static in pairs]
        first = chain.starts[0].destination if chain.starts else None
        is_alike = first is not None and first.value.type is piece.type
        return self._editor.sizes(first.value if first and is_alike else piece)

    def _birth(self, op: Op, leaves: list[Chain]) -> int:
        function, lifetimes = self._editor.reader.functions[op.block.region], self._lifetimes
        if function not in self._pressures:
            self._pressures[function] = Pressure(lifetimes.spans(function), function.body.blocks[-1].end)
        pieces = []
        for leaf in leaves:
            value, starts = leaf.last.value, [start.op.time for start in leaf.starts]
            pieces.append(Piece(value.size, starts, leaf.last.op.time, lifetimes.ends[lifetimes.origins[value]]))
        (result,) = op.results
        whole = Buffer(op.time, max(op.end, lifetimes.ends[result]), result.size)
        return self._pressures[function].choose_birth(whole, pieces)


def _inner(chain: Chain) -> Op | None:
    return chain.starts[0].op if chain.starts and chain.starts[0].destination is None else None


def _is_inserts(op: Op) -> bool:
    """Can this concat or pad be written as inserts?"""
    if any(value.type.encoding is not None for value in (*op.results, *(operand.value for operand in op.operands))):
        return False
    return op.name == "tensor.concat" or ((scalar := constant_payload(op.handle)) is not None and is_fillable(scalar))
