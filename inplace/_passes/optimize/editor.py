"""Edits of tensor IR. The program model describes the IR as it was before them."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from functools import cached_property

from inplace._analysis.model.program import Function, Op, Operand, Value
from inplace._mlir import ir
from inplace._mlir.builder import Builder, Size, anchor_of, operands_of
from inplace._mlir.types import is_tensor
from inplace._passes.optimize.barriers import Barriers
from inplace._passes.optimize.exposure import Exposure
from inplace._passes.optimize.notes import Notes
from inplace._passes.optimize.patterns import definer_hints, is_empty, is_overwritten
from inplace._passes.read.reader import Reader
from inplace._registry import hints_of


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
        self._notes = notes
        self._maybe_dead: dict[Op, None] = {}
        self._replacements: list[tuple[Op, ir.Value]] = []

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
        return is_empty(value) and len(value.uses) == 1 and is_overwritten(operand) and value not in self.exposure.fixed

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

    def move(self, op: Op, successor: Op) -> None:
        self.is_stale = True
        self.barriers.mover.move(op.handle, successor.handle)

    def hoist(self, values: Sequence[ir.Value], op: Op) -> bool:
        """Have values that a later op of the block uses defined before `op`, if only cheap ops need move."""
        barriers, mover, limit = self.barriers, self.barriers.mover, anchor_of(op.handle)
        late = mover.late_definers(values, limit)
        moving = mover.plan_hoist(late, limit, lambda handle: _is_cheap(handle) and barriers.may_hoist(handle, limit))
        for handle in moving or ():
            self.is_stale = True
            mover.move(handle, limit)
        return moving is not None

    # Changing uses

    def redirect(self, operand: Operand, value: ir.Value, text: str) -> None:
        self.is_stale = True
        self._set(operand, value, text)

    def write_over(self, destination: Operand, dead: Value, text: str) -> None:
        """Give an op a dead tensor in place of a tensor.empty. The model is updated too, to spare a reading."""
        self._set(destination, dead.handle, text)
        self.is_stale |= not dead.type.is_static  # what is known of the sizes may change
        destination.value.uses.remove(destination)
        destination.value = dead
        dead.uses.append(destination)

    def _set(self, operand: Operand, value: ir.Value, text: str) -> None:
        operand.op.handle.operands[operand.index] = value
        self.note(operand.op.handle, text)
        if operand.value.op is not None:
            self._maybe_dead[operand.value.op] = None

    def replace(self, op: Op, result: ir.Value) -> None:
        """Done by `finish`, since until then the model's handle of the old result may get new uses."""
        self._replacements.append((op, result))

    def erase(self, op: Op) -> None:
        """Its results must have no uses."""
        self.erased.add(op)
        vars(self).pop("barriers", None)  # a new op could take this one's address
        self._notes.forget(op.handle)
        for result in op.results:
            del self.reader.values[result.handle]
        op.handle.erase()

    def finish(self) -> None:
        """Make the replacements, and erase the definitions that have lost their last use."""
        for op, result in self._replacements:
            op.handle.result.replace_all_uses_with(result)
            self.erase(op)
        pending = list(self._maybe_dead)
        self._replacements, self._maybe_dead = [], {}
        while pending:
            op = pending.pop()
            is_definition = bool(op.results) and definer_hints(op.results[0]).is_cheap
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
