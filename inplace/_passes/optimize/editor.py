"""Edits of tensor IR. The program model describes the IR as it was before them."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from inplace._analysis.model.program import Function, Op, Operand, Value, move_use
from inplace._mlir import ir
from inplace._mlir.builder import Builder, Size, anchor_of, operands_of
from inplace._mlir.motion import next_op
from inplace._mlir.types import is_tensor
from inplace._mlir.walk import nested_ops
from inplace._passes.optimize.barriers import Barriers
from inplace._passes.optimize.exposure import Exposure
from inplace._passes.optimize.notes import Notes
from inplace._passes.optimize.patterns import definer_hints, is_empty, is_overwritten
from inplace._passes.optimize.shapes import Shapes
from inplace._passes.optimize.tiles import reads_in_step, tiling_of
from inplace._passes.read.reader import Reader
from inplace._registry import hints_of


class Change(NamedTuple):
    """An edit that is tried after the decisions, and taken back unless it pays."""

    handle: ir.Operation
    note: str
    take_back: Callable[[], None]


class Editor:
    def __init__(
        self, reader: Reader, notes: Notes, is_visible: Callable[[Function], bool], spared: Container[int] = ()
    ) -> None:
        self.reader, self.options, self.functions = reader, reader.options, reader.program.functions
        self.open_functions = {function: None for k, function in enumerate(self.functions) if k not in spared}
        self.is_visible = is_visible  # can code outside the module call the function?
        self.exposure = Exposure(reader)
        self.build = Builder(0)
        self.is_stale = False  # the module must be read again
        self.erased: set[Op] = set()
        self.tiling, self.shapes = cache(tiling_of), cache(Shapes)
        self._notes = notes
        self._maybe_dead: dict[Op, None] = {}
        self._replacements: list[tuple[Op, Sequence[ir.Value]]] = []
        self._disposable: set[Op] = set()

    def ops(self) -> Iterator[Op]:
        """Those that may be rewritten."""
        ops = (op for function in self.open_functions for op in function.ops)
        return (op for op in ops if not op.model.stays_on_tensors and op not in self.erased)

    def note(self, handle: ir.Operation, text: str) -> None:
        """Name the rewrite in the reasons of this op's decisions."""
        self._notes.add(handle, text)

    def is_free_destination(self, operand: Operand) -> bool:
        """Could any other tensor of its shape stand in for it?"""
        value = operand.value
        is_own = is_empty(value) and len(value.uses) == 1 and value not in self.exposure.fixed
        return is_own and (is_overwritten(operand) or (bool(operand.op.regions) and self.tiling(operand) is not None))

    def function_of(self, op: Op) -> Function:
        return self.reader.functions[op.block.region]

    # Making ops

    def before(self, op: Op) -> Builder:
        self.is_stale = True
        self.build.move_to(anchor_of(op.handle), op.handle.location)
        return self.build

    def sizes(self, like: Value) -> list[Size]:
        """Those of a tensor.empty are known without keeping it."""
        if like.type.is_static:
            return list(like.type.mlir.shape)
        if like.op is not None and is_empty(like):
            dynamic = iter(operands_of(like.op.handle))
            return [next(dynamic) if size is None else size for size in like.type.dims]
        return [self.build.dim(like.handle, dim) for dim in range(len(like.type.dims))]

    def empty(self, like: Value, sizes: Sequence[Size] | None = None) -> ir.Value:
        """An undefined tensor with the type of `like`, where the builder is."""
        pairs = () if like.type.is_static else zip(sizes or self.sizes(like), like.type.dims, strict=True)
        return self.build.empty(like.type.mlir, [size for size, static in pairs if static is None])

    # Moving ops

    @cached_property
    def barriers(self) -> Barriers:
        return Barriers(self.reader, self.exposure)

    def forget_positions(self) -> None:
        vars(self).pop("barriers", None)

    def move(self, op: ir.Operation, successor: ir.Operation) -> None:
        self.is_stale = True
        self.barriers.mover.move(op, successor)

    def hoist(self, values: Sequence[ir.Value], op: Op) -> bool:
        """Have values that a later op of the block uses defined before `op`, if only cheap ops need move."""
        barriers, mover, limit = self.barriers, self.barriers.mover, anchor_of(op.handle)
        late = mover.late_definers(values, limit)
        moving = mover.plan_hoist(late, limit, lambda handle: _is_cheap(handle) and barriers.may_hoist(handle, limit))
        for handle in moving or ():
            self.move(handle, limit)
        return moving is not None

    def sink(self, op: Op, values: Sequence[ir.Value]) -> bool:
        """Move the op, and what depends on it, below the later ops of its block that define these values."""
        barriers, mover = self.barriers, self.barriers.mover
        last = max(mover.late_definers(values, op.handle), key=mover.position, default=None)
        if last is None or (successor := next_op(last)) is None:
            return False
        moving = mover.plan_sink(op.handle, last, lambda handle: barriers.may_sink(handle, successor))
        for handle in moving or ():
            self.move(handle, successor)
        return moving is not None

    # Changing uses

    def redirect(self, operand: Operand, value: ir.Value, text: str) -> None:
        self.is_stale = True
        self._set(operand, value, text)

    def read_in_step(self, output: Operand, value: Value, text: str) -> None:
        """The value has become the destination. If that is a nest's init, it is now read from the loop's argument."""
        tiling = self.tiling(output) if output.op.regions else None
        for use, argument in (tiling and reads_in_step(tiling, value)) or ():
            self.redirect(use, argument.handle, text)

    def write_over(self, destination: Operand, dead: Value, text: str) -> None:
        """Give an op a dead tensor in place of a tensor.empty. The model is updated too, to spare a reading."""
        self._set(destination, dead.handle, text)
        self.is_stale |= not dead.type.is_static  # what is known of the sizes may change
        move_use(destination, dead)

    def _set(self, operand: Operand, value: ir.Value, text: str) -> None:
        operand.op.handle.operands[operand.index] = value
        self.note(operand.op.handle, text)
        self.discard(operand.value)

    def discard(self, value: Value, is_recomputed: bool = False) -> None:
        """Have its op erased if it ends up with no use, and reads no elements or is run again elsewhere."""
        if value.op is not None:
            self._maybe_dead[value.op] = None
            self._disposable.update([value.op] if is_recomputed else ())

    def replace(self, op: Op, *results: ir.Value) -> None:
        """Done by `finish`, since until then the model's handles of the old results may get new uses."""
        self._replacements.append((op, results))

    def erase(self, op: Op) -> None:
        """Its results must have no uses."""
        self.forget_positions()  # a new op could take this one's address
        for inner in nested_ops(op.handle):
            self._notes.forget(inner)
        self._forget(op)
        op.handle.erase()

    def _forget(self, op: Op) -> None:
        self.erased.add(op)
        blocks = [block for region in op.regions for block in region.blocks]
        for value in (*op.results, *(argument for block in blocks for argument in block.arguments)):
            self.reader.values.pop(value.handle, None)
        for inner in (inner for block in blocks for inner in block.ops if inner not in self.erased):
            self._forget(inner)

    def finish(self) -> None:
        """Make the replacements, and erase the definitions that have lost their last use."""
        for op, results in self._replacements:
            for old, new in zip(op.handle.results, results, strict=True):
                old.replace_all_uses_with(new)
        for op, _ in self._replacements:
            self.erase(op)
            self._maybe_dead |= dict.fromkeys(operand.value.op for operand in op.operands if operand.value.op)
        pending = list(self._maybe_dead)
        self._replacements, self._maybe_dead = [], {}
        while pending:
            op = pending.pop()
            is_definition = op in self._disposable or (bool(op.results) and definer_hints(op.results[0]).is_cheap)
            if is_definition and op not in self.erased and next(op.handle.result.uses, None) is None:
                self.erase(op)
                pending += [operand.value.op for operand in op.operands if operand.value.op]


def _is_cheap(handle: ir.Operation) -> bool:
    """Is it arithmetic on scalars, or does it at least read no tensor's elements?"""
    if hints_of(handle.name).is_cheap:
        return True
    return not len(handle.regions) and not any(
        is_tensor(value.type) for value in (*operands_of(handle), *handle.results)
    )
