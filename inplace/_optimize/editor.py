"""Edits of tensor IR. The program model describes the IR as it was before them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from iree.compiler import ir

from analysis.program import Op, Operand, Value
from inplace._dialects import unknown
from inplace._read.reader import Reader
from inplace._rewrite.builder import Builder, Size, anchor_of, operands_of


class Editor:
    def __init__(self, reader: Reader, notes: dict[ir.Operation, str]) -> None:
        self.reader, self.options, self.functions = reader, reader.options, reader.program.functions
        self.build = Builder(0)
        self.has_changed = False
        self._notes = notes
        self._suspects: dict[Op, None] = {}
        self._erased: set[Op] = set()
        self._moves: list[tuple[ir.Operation, ir.Operation]] = []

    def ops(self) -> Iterator[Op]:
        return (op for function in self.functions for op in function.ops if op.model is not unknown.MODEL)

    def note(self, handle: ir.Operation, text: str) -> None:
        """Name the rewrite in the reasons of this op's decisions."""
        self.has_changed = True
        if text not in self._notes.setdefault(handle, text):
            self._notes[handle] += f"; {text}"

    def before(self, op: Op) -> Builder:
        self.build.move_to(anchor_of(op.handle), op.handle.location)
        return self.build

    def empty(self, like: Value) -> ir.Value:
        """An undefined tensor with the shape of `like`, where the builder is."""
        if like.op is not None and like.op.name == "tensor.empty":
            sizes = operands_of(like.op.handle)
        else:
            sizes = [self.build.dim(like.handle, k) for k, size in enumerate(like.type.dims) if size is None]
        return self.build.value("tensor.empty", sizes, like.type.mlir)

    def extract_slice(self, whole: ir.Value, box: Sequence[Sequence[Size]], type_: ir.Type) -> ir.Value:
        operands, attributes, counts = self.build.slice_arguments(*box)
        attributes |= self.build.segments(1, *counts)
        return self.build.value("tensor.extract_slice", [whole, *operands], type_, attributes)

    def insert_slice(self, part: ir.Value, whole: ir.Value, box: Sequence[Sequence[Size]]) -> ir.Operation:
        operands, attributes, counts = self.build.slice_arguments(*box)
        attributes |= self.build.segments(1, 1, *counts)
        return self.build.create("tensor.insert_slice", [part, whole, *operands], [whole.type], attributes)

    def redirect(self, operand: Operand, value: ir.Value, text: str) -> None:
        operand.op.handle.operands[operand.index] = value
        self.note(operand.op.handle, text)
        self.erase_if_unused(operand.value.op)

    def erase_if_unused(self, op: Op | None) -> None:
        """Done at the end, and only to ops that do nothing but define their result."""
        if op is not None:
            self._suspects[op] = None

    def replace(self, op: Op, result: ir.Value) -> None:
        op.handle.result.replace_all_uses_with(result)
        self.forget(op)

    def forget(self, op: Op) -> None:
        """Erase an op whose results have no uses."""
        self._erased.add(op)
        self._notes.pop(op.handle, None)
        op.handle.erase()

    def finish(self) -> None:
        pending = list(self._suspects)
        while pending:
            op = pending.pop()
            if op not in self._erased and op.name in _DEFINITIONS and next(op.handle.result.uses, None) is None:
                self.forget(op)
                pending += [operand.value.op for operand in op.operands if operand.value.op]

    @cached_property
    def positions(self) -> dict[ir.Operation, float]:
        """Of all ops, in the text. MLIR's own order would be computed anew after every few edits."""
        found: dict[ir.Operation, float] = {}

        def record(handle: ir.Operation) -> ir.WalkResult:
            found[handle] = len(found)
            return ir.WalkResult.ADVANCE

        self.reader.root.walk(record, ir.WalkOrder.PRE_ORDER)
        return found

    def late_definer(self, value: ir.Value, op: Op) -> ir.Operation | None:
        """For a value that a later op of the same block uses: its definition, unless that comes before `op`."""
        if isinstance(value, ir.BlockArgument):
            return None
        definer, limit = value.owner.operation, self.positions[op.handle]
        return definer if definer.block == op.handle.block and self.positions.get(definer, limit) >= limit else None

    def move(self, handle: ir.Operation, before: Op) -> None:
        self._moves.append((handle, ir.InsertionPoint.after(handle).ref_operation))
        handle.move_before(before.handle)
        self.positions[handle] = self.positions[before.handle] - 0.5

    def undo_moves(self) -> None:
        for handle, successor in reversed(self._moves):
            handle.move_before(successor)
            self._notes.pop(handle, None)


_DEFINITIONS = ("tensor.empty", "tensor.splat", "tensor.extract_slice", "linalg.fill", "arith.constant")
