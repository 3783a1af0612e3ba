"""The lifetime of each buffer, and its place in an arena, for people to look at."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import NamedTuple, TypeAlias

from inplace._analysis.buffers.flow import BufferFlow
from inplace._analysis.buffers.formulas import evaluate
from inplace._analysis.buffers.lifetimes import find_lifetimes
from inplace._analysis.buffers.program import StepKind
from inplace._analysis.model.program import MOST, UNKNOWN_EXTENT
from inplace._errors import file_position
from inplace._mlir import ir
from inplace._mlir.builder import constant_of, mixed_sizes, operands_of
from inplace._mlir.types import element_bytes, estimated_bytes, static_bytes
from inplace._passes.buffers.body import Body
from inplace._passes.buffers.module import BufferModule
from inplace._passes.buffers.sizes import Known, ModuleSizes, Sizes

Position: TypeAlias = tuple[int, int]  # the line and column of a location


@dataclass(frozen=True)
class AllocationLifetime:
    position: Position
    bytes: int | None  # None if dynamic
    estimate: int
    first: int
    last: int  # inclusive
    arena: int | None = None
    offset: int | None = None  # in the arena, with UNKNOWN_EXTENT for each size that the function is given
    planned: int | None = None  # its bytes, likewise

    @property
    def drawn(self) -> int:
        return self.estimate if self.planned is None else self.planned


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
    buffers, sizes = [], Sizes(body, ModuleSizes(), Known.TOP_LEVEL)
    for each, op in found:
        if op.results[0] not in arenas and (op in views or each.allocation.kind is StepKind.ALLOCATE):
            type_ = op.results[0].type
            estimate = min(estimated_bytes(type_), MOST)
            size = estimate if type_.has_static_shape else None
            place = (arenas[op.operands[0]], *_place(op, sizes)) if op in views else ()
            buffers.append(AllocationLifetime(_position(op), size, estimate, each.first, each.last, *place))
    plans = [Arena(static_bytes(source.type), isinstance(source, ir.BlockArgument)) for source in arenas]
    return FunctionLifetimes(body.name, _steps(body), buffers, plans)


def _place(view: ir.Operation, sizes: Sizes) -> tuple[int | None, int | None]:
    """The offset and the most bytes of a view, where formulas give them."""
    type_ = view.results[0].type
    highs = [sizes.range(size).high for size in mixed_sizes(type_.shape, operands_of(view, 2))]
    known = [high for high in highs if high is not None]
    size = prod(evaluate(known, UNKNOWN_EXTENT)) * (element_bytes(type_.element_type) or 1)
    offset = sizes.range(view.operands[1]).exact
    if offset is None or len(known) < len(highs):
        return constant_of(view.operands[1]), None
    return evaluate([offset], UNKNOWN_EXTENT)[0], min(max(size, 0), MOST)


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
