"""Put small buffers on the stack, up to a limit for each function."""

from __future__ import annotations

from heapq import heappop, heappush

from inplace._analysis.buffers.lifetimes import Lifetime
from inplace._analysis.buffers.program import Step
from inplace._mlir import ir
from inplace._mlir.builder import Builder
from inplace._mlir.types import static_bytes
from inplace._passes.arena.candidates import Candidates
from inplace._passes.arena.emitting import alignment_of
from inplace._passes.buffers.kernels import is_in_kernel


def use_stack(candidates: Candidates, build: Builder, limit: int) -> None:
    """The smallest go first. Those of one type share an alloca if they are not live together. Not for recursion."""
    body, sites = candidates.body, candidates.allocations.sites
    by_type: dict[ir.Type, list[Lifetime]] = {}
    for lifetime in [] if is_in_kernel(body.op) else candidates.allocations.lifetimes:
        type_ = candidates.op(lifetime).result.type
        is_local = not (lifetime.carried or lifetime.returned or sites.scope(lifetime.allocation))
        if is_local and candidates.can_replace(lifetime) and type_.has_static_shape and type_.memory_space is None:
            by_type.setdefault(type_, []).append(lifetime)
    moved: set[Step] = set()
    start = ir.InsertionPoint.at_block_begin(body.op.regions[0].blocks[0])
    for type_ in sorted(by_type, key=lambda type_: static_bytes(type_) or 0):
        size = static_bytes(type_) or 0
        for sharers in _share(by_type[type_], limit // max(size, 1)):
            ops = list(map(candidates.op, sharers))
            alignment = max(map(alignment_of, ops))
            attributes = build.segments(0, 0) | ({"alignment": build.integer(alignment)} if alignment else {})
            buffer = build.at(start, ops[0].location).alloca(type_, [], attributes)
            for op in ops:
                op.result.replace_all_uses_with(buffer)
            moved.update(lifetime.allocation for lifetime in sharers)
            limit -= size
    candidates.allocations.erase(moved)


def _share(lifetimes: list[Lifetime], most: int) -> list[list[Lifetime]]:
    """At most so many runs of lifetimes that do not overlap. Those that fit in none are left out."""
    runs: list[list[Lifetime]] = []
    ends: list[tuple[int, int]] = []
    for lifetime in sorted(lifetimes, key=lambda lifetime: lifetime.first):
        if ends and ends[0][0] < lifetime.first:
            runs[run := heappop(ends)[1]].append(lifetime)
        elif (run := len(runs)) < most:
            runs.append([lifetime])
        else:
            continue
        heappush(ends, (lifetime.last, run))
    return runs
