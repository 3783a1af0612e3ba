"""Take allocations off the heap: where the options ask for the stack, and in a kernel's private and workgroup memory.

Only a buffer that ends with its function can go. One of static size is made once, as its function or thread starts.
"""

from __future__ import annotations

from itertools import count, filterfalse

from inplace._analysis.buffers.lifetimes import Lifetime
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.builder import Builder, attributes_of, operands_of
from inplace._mlir.rebuilding import substitute
from inplace._mlir.types import space_name
from inplace._passes.allocators.choice import Choice, is_on_stack
from inplace._passes.buffers.allocations import Allocations
from inplace._passes.buffers.kernels import locality_of
from inplace._passes.buffers.module import BufferModule
from inplace._registry import Locality, Role, traits_of


def leave_heap(module: BufferModule, choice: Choice, alignment: int) -> list[InplaceError]:
    """Gives a warning for each buffer that was to go and could not, unless it is a result."""
    plan, build, warnings = module.analyze(), Builder(alignment), []
    for body in module.bodies:
        if plan.flows[body.function].fresh:
            warnings += _Mover(Allocations(body, plan), choice, build).run()
    return warnings


class _Mover:
    def __init__(self, allocations: Allocations, choice: Choice, build: Builder) -> None:
        self.allocations, self.body, self.choice, self.build = allocations, allocations.body, choice, build
        flow = allocations.flow
        self.freed = flow.freed()
        self.unfinished = flow.upstream(value for values in flow.unfinished.values() for value in values)

    def run(self) -> list[InplaceError]:
        warnings, moves = [], []
        for lifetime in self.allocations.lifetimes:
            op = self.body.ops[lifetime.allocation]
            locality = None if self.choice.is_named(op.result.type) else locality_of(op)
            if traits_of(op.name).role is not Role.ALLOCATE or not (
                locality or is_on_stack(self.choice.alloc(op.result.type))
            ):
                continue
            obstacle = self.obstacle(lifetime, op, is_in_kernel=locality is not None)
            if obstacle is None:
                moves.append((op, locality))
            elif locality and lifetime.allocation.defines[0] not in self.freed:
                way = f"for the heap, use --alloc-op '{space_name(op.result.type)}=memref.alloc'"
                raise InplaceError.at(op, f"this cannot be the kernel's {locality.value} memory: {obstacle}; {way}")
            elif not lifetime.returned:
                warnings.append(InplaceError.at(op.location, f"this buffer stays on the heap: {obstacle}"))
        for op, locality in moves:
            self.move(op, locality)
        self.body.is_stale |= bool(moves)
        return warnings

    def obstacle(self, lifetime: Lifetime, op: ir.Operation, is_in_kernel: bool) -> str | None:
        step, value = lifetime.allocation, lifetime.allocation.defines[0]
        if value in self.freed or lifetime.compared:
            return "the program frees it"
        if lifetime.returned or lifetime.escapes or value in self.unfinished:
            return "it may outlive its function"
        if lifetime.carried:
            return "a loop carries it into the trip that makes the next"
        if self.allocations.recursive_calls and not is_in_kernel:
            return "each level of the recursion would hold it"
        if len(op.operands):
            block = self.body.order.block_of[step]
            if block.parent is not None and lifetime.last > block.scope_end:
                return "its size is dynamic, and it outlives its region"
            if not is_in_kernel and self.allocations.sites.outside_loops(step):
                return "its size is dynamic, so each trip of the loop would take more of the stack"
        return None

    def move(self, op: ir.Operation, locality: Locality | None) -> None:
        inner = op
        while traits_of(inner.parent.name).role in (Role.BRANCH, Role.LOOP):
            inner = inner.parent
        is_static, type_ = not len(op.operands), op.result.type
        point = ir.InsertionPoint.at_block_begin(inner.block.region.blocks[0]) if is_static else ir.InsertionPoint(op)
        build = self.build.at(point, op.location)
        # All threads of a workgroup share one buffer, unless each iteration or level of recursion needs its own.
        is_one = inner.parent == self.body.op or traits_of(inner.parent.name).locality is not None
        if locality is Locality.WORKGROUP and is_static and is_one and not self.allocations.recursive_calls:
            substitute(op, [build.static_buffer(self.body.table, self.unused_name(), type_, attributes_of(op))])
        else:
            substitute(op, [build.alloca(type_, operands_of(op), attributes_of(op))])

    def unused_name(self) -> str:
        names = self.body.symbols.names
        name = next(filterfalse(names.__contains__, map("__workgroup_{}".format, count(len(names)))))
        names.add(name)
        return name
