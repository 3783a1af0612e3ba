"""Move each allocation out of its loops, or else down to its first use."""

from __future__ import annotations

from itertools import takewhile

from inplace._analysis.buffers.lifetimes import Lifetime
from inplace._analysis.buffers.program import Step, StepKind
from inplace._mlir import ir
from inplace._mlir.types import is_memref
from inplace._mlir.walk import nested_ops
from inplace._passes.buffers.allocations import Allocations
from inplace._registry import Purity, Role, traits_of


def move_allocations(allocations: Allocations) -> None:
    mover = _AllocationMover(allocations)
    for lifetime in allocations.lifetimes:
        allocations.body.is_stale |= mover.hoist(lifetime) or mover.sink(lifetime.allocation)


class _AllocationMover:
    def __init__(self, allocations: Allocations) -> None:
        self.allocations = allocations
        self.body, self.sites = allocations.body, allocations.sites
        self.block_starts = self.body.block_starts
        self._reached: dict[Step, set[ir.Operation]] = {}

    def hoist(self, lifetime: Lifetime) -> bool:
        step = lifetime.allocation
        op = self.body.ops[step]
        is_held = self.allocations.recurses(lifetime.first, lifetime.last)  # by each level, wherever it is made

        def may_leave(outer: Step) -> bool:
            return is_held or self.allocations.may_leave(outer)

        loop = None if lifetime.carried or lifetime.escapes else self.sites.outside_loops(step, may_leave)
        size_ops: list[ir.Operation] = []
        if loop and len(op.operands):
            # A dynamic size may be nonsense wherever the program would not have allocated.
            size_ops, known = self.trace_sizes(op)
            loop = self.sites.outside_loops(
                step, lambda outer: may_leave(outer) and outer.position >= known and op in self.reached(outer)
            )
        if not loop:
            return False
        for inner in (*size_ops, op):
            if self.block_starts[inner.block] > loop.position:
                inner.move_before(self.body.ops[loop])
        return True

    def sink(self, step: Step) -> bool:
        user = self.sites.latest(step)
        if user.position <= step.position + 1:
            return False
        self.body.ops[step].move_before(self.body.ops[user])
        return True

    def reached(self, outer: Step) -> set[ir.Operation]:
        """The ops in a loop that is sure to run, up to the first that may not return."""
        if outer not in self._reached:
            loop = self.body.ops[outer]
            always_runs = traits_of(loop.name).always_runs if outer.kind is StepKind.LOOP else None
            ops = nested_ops(loop) if always_runs and always_runs(loop) else []
            self._reached[outer] = set(takewhile(lambda op: traits_of(op.name).purity < Purity.MAY_NOT_RETURN, ops))
        return self._reached[outer]

    def trace_sizes(self, allocation: ir.Operation) -> tuple[list[ir.Operation], int]:
        """The ops that give an allocation's dynamic sizes, and the start of the last block that those depend on."""
        size_ops, known = [], 0
        pending = list(allocation.operands)
        for value in pending:
            owner = value.owner if isinstance(value, ir.BlockArgument) else value.owner.operation
            if isinstance(owner, ir.Operation) and _is_size_op(owner):
                size_ops.append(owner)
                pending += owner.operands
            else:
                known = max(known, self.block_starts[owner.block if isinstance(owner, ir.Operation) else owner])
        return size_ops[::-1], known


def _is_size_op(op: ir.Operation) -> bool:
    """A constant or a memref's size, which may leave a loop along with the allocation."""
    if traits_of(op.name).role is not Role.MENTION:
        return False
    return is_memref(op.operands[0].type) if len(op.operands) else "value" in op.attributes
