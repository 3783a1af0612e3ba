"""Free every buffer that we manage exactly once, after its last use.

`prepare` comes first. The arena pass may then take allocations away, and `deallocate` deals with the rest.
"""

from __future__ import annotations

from dataclasses import dataclass

from inplace._analysis.buffers.calls import ModulePlan
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.builder import Builder
from inplace._mlir.rebuilding import substitute
from inplace._passes.buffers.allocations import Allocations
from inplace._passes.buffers.body import Body
from inplace._passes.buffers.module import BufferModule
from inplace._passes.deallocate.boundaries import Boundaries
from inplace._passes.deallocate.escapes import describe_escapes, escapes
from inplace._passes.deallocate.frees import insert_frees
from inplace._passes.deallocate.hoisting import move_allocations
from inplace._passes.deallocate.shapes import ask_sizes_early
from inplace._registry import token_of, traits_of


@dataclass
class Prepared:
    module: BufferModule
    plan: ModulePlan
    functions: list[Allocations]  # those that allocate
    warnings: list[InplaceError]
    unmanaged: list[ir.Location]  # of each allocation that is left to the program


def prepare(module: ir.Module, alignment: int) -> Prepared:
    """Bring the program's own frees into one form, and add the waits without which a buffer could not be freed."""
    buffers, build = BufferModule(module, may_skip=True), Builder(alignment)
    for body in buffers.bodies:
        _expand_frees(body, build)
    plan = buffers.analyze()
    for body in buffers.bodies:
        _add_waits(body, plan, build)
        ask_sizes_early(body, plan.flows[body.function], build)
    if any(body.is_stale for body in buffers.bodies):
        plan = buffers.analyze()
    escaped = escapes(buffers, plan)
    return Prepared(buffers, plan, _allocating(buffers, plan), describe_escapes(escaped), [at for at, _ in escaped])


def _allocating(buffers: BufferModule, plan: ModulePlan) -> list[Allocations]:
    return [Allocations(body, plan) for body in buffers.bodies if plan.flows[body.function].fresh]


def drop_dead_code(prepared: Prepared) -> None:
    """Erase the program's frees that planned ones will replace, and the blocks that nothing reaches."""
    for allocations in prepared.functions:
        _erase_replaced_frees(allocations)
    for body in prepared.module.bodies:
        if body.unreachable:
            Builder(0).before(body.op).erase_blocks(body.unreachable)
            body.is_stale = True
    if any(body.is_stale for body in prepared.module.bodies):
        prepared.plan = prepared.module.analyze()
        prepared.functions = _allocating(prepared.module, prepared.plan)


def _erase_replaced_frees(allocations: Allocations) -> None:
    allocations.erase(set(filter(allocations.flow.is_replaced, allocations.body.order.steps)))


def settle(prepared: Prepared) -> None:
    """Move each allocation to its place, and erase the program's frees that planned ones will replace."""
    for allocations in prepared.functions:
        move_allocations(allocations)
        _erase_replaced_frees(allocations)
    prepared.functions.clear()


def deallocate(prepared: Prepared, alignment: int) -> None:
    settle(prepared)
    if not prepared.module.may_own_buffers():  # as when all are in a workspace
        return
    plan, build = prepared.module.analyze(plan_all=True), Builder(alignment)
    boundaries = Boundaries(prepared.module, plan, build)
    for body in prepared.module.bodies:
        insert_frees(body, plan, boundaries, build)
    boundaries.finish()


def _expand_frees(body: Body, build: Builder) -> None:
    for op in body.compound:
        expand = traits_of(op.name).expand
        assert expand
        substitute(op, expand(build.before(op), op))
        body.is_stale = True


def _add_waits(body: Body, plan: ModulePlan, build: Builder) -> None:
    """A task that would outlive a buffer of ours, or of a caller's, is waited for at the end of its block."""
    flow = plan.flows[body.function]
    for start, values in flow.unfinished.items():
        if body.function in plan.called or not flow.fresh.keys().isdisjoint(values):
            end = build.before(body.ops[body.order.block_of[start].jump])
            for result in body.ops[start].results:
                if (token := token_of(result.type)) and token.wait:
                    end.create(token.wait, [result])
                    body.is_stale = True
