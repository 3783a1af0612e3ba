"""The lifetime of each buffer, and its place in an arena, for people to look at."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from inplace._analysis.buffers.flow import BufferFlow
from inplace._analysis.buffers.lifetimes import find_lifetimes
from inplace._analysis.buffers.program import StepKind
from inplace._errors import file_position
from inplace._mlir import ir
from inplace._mlir.builder import constant_of
from inplace._mlir.types import estimated_bytes, static_bytes
from inplace._passes.buffers.body import Body
from inplace._passes.buffers.module import BufferModule
from inplace._passes.costs import MOST

Position: TypeAlias = tuple[int, int]  # the line and column of a location


@dataclass(frozen=True)
class AllocationLifetime:
    position: Position
    bytes: int | None  # None if dynamic
    estimate: int
    first: int
    last: int  # inclusive
    arena: int | None = None
    offset: int | None = None  # in the arena, if it is a constant


class Arena(NamedTuple):
    bytes: int | None
    is_given: bool  # by the caller


@dataclass(frozen=True)
class FunctionLifetimes:
    function: str
    steps: list[Position]  # of the function itself, and then of the ops that concern buffers, in order
    allocations: list[AllocationLifetime]
    arenas: list[Arena]

    @property
    def positions(self) -> int:
        return len(self.steps) - 1


def lifetimes(module: ir.Module, has_arenas: bool = False) -> list[FunctionLifetimes]:
    """From the first access of each buffer to the last. An arena's views stand in for it. Nothing is changed."""
    with module.context:
        buffers = BufferModule(module)
        flows = buffers.analyze().flows
        return [_function(body, flows[body.function], has_arenas) for body in buffers.bodies]


def _function(body: Body, flow: BufferFlow, has_arenas: bool) -> FunctionLifetimes:
    kinds = (StepKind.ALLOCATE, StepKind.CARVE) if has_arenas else (StepKind.ALLOCATE,)
    found = [(each, body.ops[each.allocation]) for each in find_lifetimes(flow, kinds)]
    views = {op for each, op in found if each.allocation.kind is StepKind.CARVE and len(op.operands) > 1}
    sources = dict.fromkeys(op.operands[0] for _, op in found if op in views)
    arenas = {source: number for number, source in enumerate(sources)}
    buffers = []
    for each, op in found:
        if op.results[0] not in arenas and (op in views or each.allocation.kind is StepKind.ALLOCATE):
            type_ = op.results[0].type
            estimate = min(estimated_bytes(type_), MOST)
            size = estimate if type_.has_static_shape else None
            place = (arenas[op.operands[0]], constant_of(op.operands[1])) if op in views else ()
            buffers.append(AllocationLifetime(_position(op), size, estimate, each.first, each.last, *place))
    plans = [Arena(static_bytes(source.type), isinstance(source, ir.BlockArgument)) for source in arenas]
    return FunctionLifetimes(body.name, _steps(body), buffers, plans)


def _steps(body: Body) -> list[Position]:
    """A step that is no op, as the entry of a block, has the position of the one before."""
    ops = {step.position: body.ops[step] for step in body.order.steps if step in body.ops}
    steps = [_position(body.op)]
    for number in range(1, body.order.end + 1):
        steps.append(_position(ops[number]) if number in ops else steps[-1])
    return steps


def _position(op: ir.Operation) -> Position:
    position = file_position(op.location)
    return position[1:] if position else (0, 0)
