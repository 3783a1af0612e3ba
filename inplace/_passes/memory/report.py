"""The lifetime of each allocation, for people to look at."""

from __future__ import annotations

from dataclasses import dataclass

from inplace._analysis.buffers.calls import CallGraph
from inplace._analysis.buffers.flow import Policy
from inplace._analysis.buffers.lifetimes import find_lifetimes
from inplace._errors import describe
from inplace._mlir import ir
from inplace._passes.memory.symbols import Symbols
from inplace._passes.memory.types import static_bytes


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
        bodies = Symbols(module).bodies
        flows = CallGraph([body.layout for body in bodies]).flows(Policy.KEEP_FREES)
        functions = []
        for body, flow in zip(bodies, flows, strict=True):
            allocations = []
            for lifetime in find_lifetimes(flow):
                op = body.ops[lifetime.allocation]
                size = static_bytes(op.result.type)
                allocations.append(AllocationLifetime(describe(op.location), size, lifetime.first, lifetime.last))
            functions.append(FunctionLifetimes(body.name, body.layout.end, allocations))
        return functions
