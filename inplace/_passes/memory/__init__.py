"""Memory management of bufferized IR: place allocations, pack them into arenas, free them."""

from __future__ import annotations

from inplace._analysis.buffers.calls import CallGraph
from inplace._analysis.buffers.flow import Policy
from inplace._mlir import ir
from inplace._passes.memory.allocations import ArenaPlan, place_allocations
from inplace._passes.memory.boundaries import Boundaries
from inplace._passes.memory.frees import insert_frees
from inplace._passes.memory.report import AllocationLifetime, FunctionLifetimes, lifetimes
from inplace._passes.memory.symbols import Symbols

__all__ = ["AllocationLifetime", "ArenaPlan", "FunctionLifetimes", "lifetimes", "manage_memory"]


def manage_memory(module: ir.Module, *, dealloc: bool, arena: bool, alignment: int) -> list[ArenaPlan]:
    """Rewrite a module in place. Returns the plan of each arena, in the order of the functions."""
    if not (dealloc or arena):
        return []
    with module.context:
        symbols = Symbols(module)
        bodies = symbols.bodies
        flows = CallGraph([body.layout for body in bodies]).flows(Policy.REPLACE_FREES if dealloc else Policy.UNMANAGED)
        plans: list[ArenaPlan] = []
        for body, flow in zip(bodies, flows, strict=True):
            changed = place_allocations(body, flow, plans, dealloc=dealloc, arena=arena, alignment=alignment)
            if changed and dealloc:
                body.read()
        del flows
        if dealloc:
            calls = CallGraph([body.layout for body in bodies])
            frees = calls.plans()
            boundaries = Boundaries(symbols, calls, alignment)
            for body, plan in zip(bodies, frees, strict=True):
                insert_frees(body, plan, boundaries)
            boundaries.finish()
        return plans
