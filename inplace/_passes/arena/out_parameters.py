"""Let temporaries lie in the out-parameters, until the results are begun there.

%t = memref.alloc() : memref<4x4xf32>       =>       %t = memref.reinterpret_cast %out to offset: [0], sizes: [4, 4]

A buffer of the identity layout has no offset, so an out-parameter holds one at a time.
"""

from __future__ import annotations

from collections.abc import Hashable
from math import prod

from inplace._analysis.buffers.lifetimes import ACCESSES, Lifetime
from inplace._analysis.buffers.numbering import StepOrder
from inplace._analysis.buffers.packing import Buffer
from inplace._analysis.buffers.program import Step
from inplace._analysis.buffers.spares import Spare, fill_spares
from inplace._analysis.graph.graphs import spread
from inplace._mlir import ir
from inplace._mlir.builder import Builder
from inplace._passes.arena.candidates import Candidates
from inplace._passes.homes import OUT_PARAMETER


def use_out_parameters(candidates: Candidates, build: Builder) -> None:
    body = candidates.body
    spares = _spares(candidates) if len(body.function.body) == 1 else {}
    if not spares:
        return
    static = [each for each in candidates.allocations.lifetimes if _bytes(candidates, candidates.op(each).results[0])]
    results = [candidates.op(each).results[0] for each in static]
    buffers = [Buffer(e.first, e.last, _bytes(candidates, result)) for e, result in zip(static, results, strict=True)]
    kinds = [_kind(result) if _may_move(candidates, e) else None for e, result in zip(static, results, strict=True)]
    arguments = list(spares)
    for index, spare in fill_spares(buffers, kinds, list(spares.values())).items():
        op, type_ = candidates.op(static[index]), results[index].type
        strides = [prod(type_.shape[dim + 1 :]) for dim in range(type_.rank)]
        op.result.replace_all_uses_with(build.before(op).reinterpret(arguments[spare], type_, 0, type_.shape, strides))
        op.erase()
        body.is_stale = True


def _spares(candidates: Candidates) -> dict[ir.Value, Spare]:
    body, flow = candidates.body, candidates.allocations.flow
    given = zip(body.op.attributes.get("arg_attrs") or (), body.op.regions[0].blocks[0].arguments, strict=False)
    marked = [(k, value) for k, (entry, value) in enumerate(given) if OUT_PARAMETER in entry]
    firsts: dict[int, int] = {}
    for step in body.order.steps if marked else ():
        for value in flow.uses(step) if step.kind in ACCESSES else ():
            if value not in firsts:
                firsts[value] = _outermost(body.order, step).position
    firsts = spread(firsts, flow.sources, largest=False)
    return {
        value: Spare(firsts[number], size, _kind(value))
        for position, value in marked
        if (number := body.function.arguments[position]) in firsts and (size := _bytes(candidates, value))
    }


def _may_move(candidates: Candidates, lifetime: Lifetime) -> bool:
    """The iterations of a parallel loop each need a buffer, and so may the trips of another."""
    is_single = not (lifetime.carried or candidates.allocations.sites.scope(lifetime.allocation))
    return is_single and not lifetime.returned and candidates.can_replace(lifetime)


def _outermost(order: StepOrder, step: Step) -> Step:
    """An access in a loop follows all that an earlier trip did."""
    while (parent := order.block_of[step].parent) is not None:
        step = parent
    return step


def _bytes(candidates: Candidates, buffer: ir.Value) -> int:
    """0 unless it is static and contiguous."""
    element = candidates.element_bytes(buffer.type)
    return element * int(prod(buffer.type.shape)) if element and buffer.type.has_static_shape else 0


def _kind(buffer: ir.Value) -> Hashable:
    return buffer.type.element_type, buffer.type.memory_space
