"""Ask for a buffer's size where that keeps it alive no longer, and makes it no earlier."""

from __future__ import annotations

from inplace._analysis.buffers.flow import BufferFlow
from inplace._analysis.buffers.program import StepKind
from inplace._mlir import ir
from inplace._mlir.builder import Builder, constant_of, mixed_sizes, operands_of
from inplace._passes.buffers.body import Body
from inplace._registry import Role, traits_of


def ask_sizes_early(body: Body, flow: BufferFlow, build: Builder) -> None:
    """That of an allocation is its operand. Any other that would be a last use is taken as the buffer is defined."""
    order = body.order
    mentions = [step for step in order.steps if step.kind is StepKind.MENTION and order.defined_at[step.uses[0]]]
    queries = [step for step in mentions if traits_of(body.ops[step].name).asks_size]
    if not (queries and flow.fresh):
        return
    last = {value: step.end for step in order.steps if step.kind is not StepKind.MENTION for value in step.uses}
    for step in queries:
        op = body.ops[step]
        buffer, axis = op.operands[0], constant_of(op.operands[1])
        if axis is None or not isinstance(buffer.type, ir.MemRefType) or not 0 <= axis < buffer.type.rank:
            continue
        definer = None if isinstance(buffer, ir.BlockArgument) else buffer.owner.operation
        if definer is not None and traits_of(definer.name).role is Role.ALLOCATE:
            size = build.before(op).index(mixed_sizes(buffer.type.shape, operands_of(definer))[axis])
        elif last.get(step.uses[0], 0) < step.position:
            point = (
                ir.InsertionPoint.at_block_begin(buffer.owner) if definer is None else ir.InsertionPoint.after(definer)
            )
            at = build.at(point, op.location)
            size = at.index(at.dim(buffer, axis))
        else:
            continue
        op.result.replace_all_uses_with(size)
        op.erase()
        body.is_stale = True
