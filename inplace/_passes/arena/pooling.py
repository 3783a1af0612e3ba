"""Replace the allocations of each pool by a choice among its slots."""

from __future__ import annotations

from collections.abc import Hashable

from inplace._analysis.buffers.formulas import Formula, most
from inplace._analysis.buffers.pools import Pool, PoolFinder, Turn
from inplace._analysis.buffers.program import Step
from inplace._mlir import ir
from inplace._mlir.builder import Builder
from inplace._passes.arena.candidates import Candidates
from inplace._passes.arena.emitting import Emitter, alignment_of, allocate, shaped_as, storage_type
from inplace._passes.buffers.kernels import locality_of
from inplace._passes.buffers.sizes import Known


def share_slots(candidates: Candidates, build: Builder, keeps_results: bool) -> None:
    """With `keeps_results`, a returned buffer stays an allocation of its own, so a slot would only make it earlier."""
    allocations, body = candidates.allocations, candidates.body
    receivers = allocations.flow.receivers
    members = [
        lifetime
        for lifetime in allocations.lifetimes
        if lifetime.allocation.defines[0] in receivers
        and candidates.can_replace(lifetime)
        and locality_of(candidates.op(lifetime)) is None
    ]
    counts = _counts(candidates, [lifetime.allocation for lifetime in members])
    members = [lifetime for lifetime in members if lifetime.allocation in counts]
    kinds: dict[Step, Hashable] = {step: storage_type(body.ops[step].result.type) for step in counts}
    lifetimes = {lifetime.allocation: lifetime for lifetime in members}
    replaced: list[Step] = []
    for pool in PoolFinder(allocations.flow, allocations.sites).find(members, kinds, counts):
        own = [lifetimes[turn.allocation] for turn in pool.turns]
        is_held = (keeps_results and any(each.returned for each in own)) or allocations.recursive_calls
        if not is_held or any(each.carried for each in own):
            _fill(pool, most(*(counts[each.allocation] for each in own)), candidates, build)
            replaced += (each.allocation for each in own)
    allocations.erase(set(replaced))


def _counts(candidates: Candidates, steps: list[Step]) -> dict[Step, Formula]:
    """A size that is safe for one allocation is so for all: a loop's first buffer vouches for those of its trips."""
    counts = {step: count for step in steps if (count := candidates.elements(step, Known.ARGUMENTS)) is not None}
    safe = set(counts.values())
    for step in steps:
        op = candidates.body.ops[step]
        if len(op.operands) and (count := candidates.sizes(Known.ARGUMENTS).elements(op)) in safe:
            counts[step] = count
    return counts


def _fill(pool: Pool, count: Formula, candidates: Candidates, build: Builder) -> None:
    body = candidates.body
    ops = [body.ops[turn.allocation] for turn in pool.turns]
    at = build.at(ir.InsertionPoint(body.ops[pool.place]), ops[-1].location)
    size = Emitter.of_values(at, candidates.sizes(Known.ARGUMENTS).inputs)(count)
    type_, alignment = storage_type(ops[0].result.type), max(map(alignment_of, ops))
    slots = [allocate(at, type_, size, alignment) for _ in range(pool.slots)]
    for turn, op in zip(pool.turns, ops, strict=True):
        at = build.at(ir.InsertionPoint(body.ops[turn.before]), op.location)
        buffer = body.values[turn.allocation.defines[0]] = shaped_as(at, _free_slot(at, turn, slots, body.values), op)
        op.result.replace_all_uses_with(buffer)


def _free_slot(build: Builder, turn: Turn, slots: list[ir.Value], values: list[ir.Value]) -> ir.Value:
    """The first that no holder is in. Among one more than there are holders, there is one."""
    held = [build.address(values[holder]) for holder in turn.holders]
    chosen = slots[len(held)]
    for slot in reversed(slots[: len(held)]):
        address, is_taken = build.address(slot), False
        for other in held:
            is_taken = build.either(is_taken, build.equal(address, other))
        chosen = build.select(build.flag(is_taken), chosen, slot)
    return chosen
