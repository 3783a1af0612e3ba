"""Which of a function's allocations can be planned, and how large each may be."""

from __future__ import annotations

from functools import cached_property
from math import prod

from inplace._analysis.buffers.formulas import Formula, least
from inplace._analysis.buffers.lifetimes import Lifetime
from inplace._analysis.buffers.program import Step, StepKind
from inplace._analysis.buffers.ranges import UNKNOWN
from inplace._mlir import ir
from inplace._mlir.types import can_exist, element_bytes, layout_of
from inplace._passes.arena.arguments import is_modest
from inplace._passes.buffers.allocations import Allocations
from inplace._passes.buffers.sizes import Known, ModuleSizes, Sizes

MAX_BOUND = 1 << 30  # bytes; a larger constant bound on a dynamic size is no better than none


class Candidates:
    def __init__(self, allocations: Allocations, module: ModuleSizes, is_bold: bool, modest: set[int]) -> None:
        """With `is_bold`, the caller wants no malloc, even at the price of bytes that may go unused."""
        self.allocations, self.body, self._module, self.is_bold = allocations, allocations.body, module, is_bold
        self._modest = modest  # the integer arguments that cannot be huge
        self._sizes: dict[Known, Sizes] = {}
        self._elements: dict[ir.Type, int | None] = {}

    def sizes(self, known: Known) -> Sizes:
        if known not in self._sizes:
            self._sizes[known] = Sizes(self.body, self._module, known)
        return self._sizes[known]

    def op(self, lifetime: Lifetime) -> ir.Operation:
        return self.body.ops[lifetime.allocation]

    def element_bytes(self, type_: ir.Type) -> int | None:
        """None unless the buffer's bytes are its elements, in order."""
        if type_ not in self._elements:
            is_plain = isinstance(type_, ir.MemRefType) and layout_of(type_).strides is None and can_exist(type_)
            self._elements[type_] = element_bytes(type_.element_type) if is_plain else None
        return self._elements[type_]

    def is_freed(self, lifetime: Lifetime) -> bool:
        """By a callee, say. It then learns from a flag that the buffer is not its to free, but only if we allocated."""
        return lifetime.allocation.defines[0] in self._freed

    @cached_property
    def _freed(self) -> set[int]:
        return set(self.allocations.flow.freed())

    def can_replace(self, lifetime: Lifetime) -> bool:
        """Can any other buffer with enough elements stand in for it?"""
        is_ours = not (lifetime.escapes or lifetime.compared or self.is_freed(lifetime))
        is_itself = lifetime.allocation.defines[0] in self.body.allocated
        return is_ours and is_itself and self.element_bytes(self.op(lifetime).result.type) is not None

    def elements(self, step: Step, known: Known) -> Formula | None:
        """A bound that is safe to allocate on any path."""
        op = self.body.ops[step]
        if not len(op.operands):
            return int(prod(op.result.type.shape))
        count = self.sizes(known).elements(op)
        if isinstance(count, int):
            return count if count * (self.element_bytes(op.result.type) or 1) <= MAX_BOUND else None
        return None if count is None else self.on_any_path(count, step, known)

    def on_any_path(self, size: Formula, step: Step, known: Known) -> Formula | None:
        """What to reserve ahead of the loops and branches around a step.

        A number that the sizes of real buffers do not bound may be huge where the step does not run, so it
        counts only if a loop makes a trip, and never from under a condition.
        """
        if isinstance(size, int):
            return size
        order, is_real = self.body.order, is_modest(size, self._modest)
        is_linear = all(len(monomial) <= 1 for monomial in size.terms)
        if is_real and (self.is_bold or is_linear):
            return size
        while (block := order.block_of[step]).parent or block.dominator:
            if block.parent is None or block.dominator or block.parent.kind is StepKind.BRANCH:
                return None
            step = block.parent
            if not is_real:
                for trips in self.sizes(known).trips(self.body.ops[step]) or [UNKNOWN]:
                    if trips.exact is None:
                        return None
                    size *= least(trips.exact, 1)
        return size
