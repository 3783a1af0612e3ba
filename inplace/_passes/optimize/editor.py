"""Edits of tensor IR. The program model describes the IR as it was before them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TypeAlias

from inplace._analysis.model.program import Op, Operand, Value
from inplace._mlir import ir
from inplace._mlir.builder import Builder, Size, anchor_of, operands_of
from inplace._ops import unknown
from inplace._passes.optimize.notes import Notes
from inplace._passes.optimize.positions import Positions
from inplace._passes.read.reader import Reader

Box: TypeAlias = Sequence[Sequence[Size]]  # offsets, sizes and strides

_DEFINITIONS = ("tensor.empty", "tensor.splat", "tensor.extract_slice", "linalg.fill", "arith.constant")
_RESHAPES = ("tensor.expand_shape", "tensor.collapse_shape")
_CHEAP = (*_DEFINITIONS, *_RESHAPES, "tensor.dim", "arith.", "index.", "affine.")


class Editor:
    def __init__(self, reader: Reader, notes: Notes) -> None:
        self.reader, self.options, self.functions = reader, reader.options, reader.program.functions
        self.build = Builder(0)
        self.is_stale = False  # the module must be read again
        self.erased: set[Op] = set()
        self._notes = notes
        self._suspects: dict[Op, None] = {}
        self._replacements: list[tuple[Op, ir.Value]] = []

    def ops(self) -> Iterator[Op]:
        ops = (op for function in self.functions for op in function.ops)
        return (op for op in ops if op.model is not unknown.MODEL and op not in self.erased)

    def note(self, handle: ir.Operation, text: str) -> None:
        """Name the rewrite in the reasons of this op's decisions."""
        self._notes.add(handle, text)

    @cached_property
    def has_memory_spaces(self) -> bool:
        """A value must not be moved into a buffer in another space."""
        return self.options.use_encoding_for_memory_space or any(
            "memory_space" in op.handle.attributes
            if op.name == "bufferization.alloc_tensor"
            else op.name == "bufferization.to_tensor" and op.handle.operands[0].type.memory_space is not None
            for op in self.ops()
        )

    # Making ops

    def before(self, op: Op) -> Builder:
        self.is_stale = True
        self.build.move_to(anchor_of(op.handle), op.handle.location)
        return self.build

    def sizes(self, like: Value) -> list[Size]:
        """Those of a tensor.empty are known without keeping it."""
        if like.type.is_static:
            return list(like.type.mlir.shape)
        if like.op is not None and like.op.name == "tensor.empty":
            dynamic = iter(operands_of(like.op.handle))
            return [next(dynamic) if size is None else size for size in like.type.dims]
        return [self.build.dim(like.handle, dim) for dim in range(len(like.type.dims))]

    def empty(self, like: Value, sizes: Sequence[Size] | None = None) -> ir.Value:
        """An undefined tensor with the type of `like`, where the builder is."""
        pairs = () if like.type.is_static else zip(sizes or self.sizes(like), like.type.dims, strict=True)
        dynamic = [self.build.index(size) for size, static in pairs if static is None]
        return self.build.value("tensor.empty", dynamic, like.type.mlir)

    def extract_slice(self, whole: ir.Value, box: Box, type_: ir.Type) -> ir.Value:
        operands, attributes, counts = self.build.slice_arguments(*box)
        attributes |= self.build.segments(1, *counts)
        return self.build.value("tensor.extract_slice", [whole, *operands], type_, attributes)

    def insert_slice(self, part: ir.Value, whole: ir.Value, box: Box) -> ir.Operation:
        operands, attributes, counts = self.build.slice_arguments(*box)
        attributes |= self.build.segments(1, 1, *counts)
        return self.build.create("tensor.insert_slice", [part, whole, *operands], [whole.type], attributes)

    # Moving ops

    @cached_property
    def positions(self) -> Positions:
        return Positions(self.reader.root)

    def hoist(self, values: Sequence[ir.Value], op: Op) -> bool:
        """Have values that a later op of the block uses defined before `op`, if only cheap ops need move."""
        positions, limit = self.positions, anchor_of(op.handle)
        late = [definer for value in values if (definer := positions.late_definer(value, limit)) is not None]
        moving = positions.with_dependencies(late, limit, lambda name: name.startswith(_CHEAP))
        for handle in moving or ():
            self.is_stale = True
            positions.move(handle, limit)
        return moving is not None

    # Changing uses

    def redirect(self, operand: Operand, value: ir.Value, text: str) -> None:
        self.is_stale = True
        self._set(operand, value, text)

    def write_over(self, destination: Operand, dead: Value, text: str) -> None:
        """Give an op a dead tensor in place of a tensor.empty. So small a change is made in the model too."""
        self._set(destination, dead.handle, text)
        self.is_stale |= not dead.type.is_static  # what is known of the sizes may change
        destination.value.uses.remove(destination)
        destination.value = dead
        dead.uses.append(destination)

    def _set(self, operand: Operand, value: ir.Value, text: str) -> None:
        operand.op.handle.operands[operand.index] = value
        self.note(operand.op.handle, text)
        if operand.value.op is not None:
            self._suspects[operand.value.op] = None

    def replace(self, op: Op, result: ir.Value) -> None:
        """Done by `finish`, since until then the model's handle of the old result may get new uses."""
        self._replacements.append((op, result))

    def erase(self, op: Op) -> None:
        """Its results must have no uses."""
        self.erased.add(op)
        vars(self).pop("positions", None)  # a new op could take this one's address
        self._notes.forget(op.handle)
        for result in op.results:
            del self.reader.values[result.handle]
        op.handle.erase()

    def finish(self) -> None:
        """Make the replacements, and erase the definitions that have lost their last use."""
        for op, result in self._replacements:
            op.handle.result.replace_all_uses_with(result)
            self.erase(op)
        pending = list(self._suspects)
        self._replacements, self._suspects = [], {}
        while pending:
            op = pending.pop()
            is_definition = op.name in _DEFINITIONS or op.name in _RESHAPES
            if is_definition and op not in self.erased and next(op.handle.result.uses, None) is None:
                self.erase(op)
                pending += [operand.value.op for operand in op.operands if operand.value.op]
