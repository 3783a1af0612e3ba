"""What an arena is divided among: buffers, and parallel loops with a share for each iteration."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import prod

from inplace._analysis.buffers.formulas import Formula, padded
from inplace._analysis.buffers.lifetimes import Lifetime
from inplace._analysis.buffers.program import Step
from inplace._analysis.buffers.stacking import Item, arrange
from inplace._passes.arena.candidates import MAX_BOUND, Candidates
from inplace._passes.arena.emitting import alignment_of
from inplace._passes.buffers.sizes import Known
from inplace._registry import Role, traits_of

MAX_SHARES = 64 << 20  # bytes; beyond that, a malloc in each running iteration takes far less memory


@dataclass(slots=True, eq=False)
class Part:
    step: Step  # an allocation, or a parallel loop
    item: Item
    alignment: int
    youngest: int  # where the last value that may lie in it is defined
    inner: Sequence[tuple[Part, Formula]] = ()  # of one iteration, with their offsets
    counts: Sequence[Formula] = field(default_factory=tuple)  # bounds on the iterations, along each variable
    stride: Formula = 0

    def allocations(self) -> Iterator[Step]:
        if not self.inner:
            yield self.step
        for part, _ in self.inner:
            yield from part.allocations()


def buffer_part(candidates: Candidates, lifetime: Lifetime, known: Known, alignment: int) -> Part | None:
    op = candidates.op(lifetime)
    each, count = candidates.element_bytes(op.result.type), None
    if each is None or (count := candidates.elements(lifetime.allocation, known)) is None:
        return None
    item = Item(lifetime.first, lifetime.last, count * each)
    return Part(lifetime.allocation, item, max(alignment, alignment_of(op), each & -each), lifetime.youngest)


def outside_parallel_loops(candidates: Candidates, parts: Iterable[Part], known: Known) -> list[Part]:
    """Gather the parts in each parallel loop into one. Those in any other concurrent region are left out."""
    sites = candidates.allocations.sites
    scopes: dict[Step | None, list[Part]] = {None: []}
    for part in parts:
        scope = sites.scope(part.step)
        scopes.setdefault(scope, []).append(part)
        while scope and (scope := sites.scope(scope)) not in scopes:
            scopes[scope] = []
    for loop in sorted(filter(None, scopes), key=lambda step: step.end):
        if scopes[loop] and (whole := _loop_part(candidates, loop, scopes[loop], known)):
            scopes[sites.scope(loop)].append(whole)
    return scopes[None]


def _loop_part(candidates: Candidates, loop: Step, parts: list[Part], known: Known) -> Part | None:
    op = candidates.body.ops[loop]
    trips = candidates.sizes(known).trips(op) if traits_of(op.name).role is Role.PARALLEL else None
    counts = [each.high for each in trips or () if each.high is not None]
    if trips is None or len(counts) < len(trips):
        return None
    alignment = max(part.alignment for part in parts)
    share = arrange([part.item for part in parts], alignment)
    stride = padded(share.size, alignment)
    size = candidates.on_any_path(stride * prod(counts), loop, known)
    if size is None or (isinstance(size, int) and size > (MAX_BOUND if candidates.is_bold else MAX_SHARES)):
        return None
    inner = list(zip(parts, share.offsets, strict=True))
    return Part(loop, Item(loop.position, loop.end, size), alignment, loop.end, inner, counts, stride)
