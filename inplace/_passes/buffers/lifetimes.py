"""The lifetime of each allocation, for people to look at."""

from __future__ import annotations

from dataclasses import dataclass

from inplace._analysis.buffers.lifetimes import find_lifetimes
from inplace._errors import describe
from inplace._mlir import ir
from inplace._mlir.types import static_bytes
from inplace._passes.buffers.module import BufferModule


@dataclass(frozen=True)
class AllocationLifetime:
    location: str  # file:line:column
    bytes: int | None  # None if dynamic
    first: int
    last: int  # inclusive


@dataclass(frozen=True)
class FunctionLifetimes:
    function: str
    positions: int  # the ops that concern buffers are numbered in order, from 1 up to this
    allocations: list[AllocationLifetime]


def lifetimes(module: ir.Module) -> list[FunctionLifetimes]:
    """From the first access of each allocation to the last. The module does not change."""
    with module.context:
        buffers = BufferModule(module)
        flows = buffers.analyze().flows
        functions = []
        for body in buffers.bodies:
            allocations = []
            for lifetime in find_lifetimes(flows[body.function]):
                op = body.ops[lifetime.allocation]
                size = static_bytes(op.result.type)
                allocations.append(AllocationLifetime(describe(op.location), size, lifetime.first, lifetime.last))
            functions.append(FunctionLifetimes(body.name, body.order.end, allocations))
        return functions
