"""Give different base pointers to the buffers of an arena that one loop works on.

LLVM vectorizes a loop over distinct objects behind a check of their addresses. Within one object it wants a constant
distance instead, which a broadcast, a transpose or a contraction does not have, and so leaves the loop scalar.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from typing import Protocol

from inplace._analysis.buffers.flow import BufferFlow
from inplace._analysis.buffers.program import Step, StepKind
from inplace._analysis.graph.unionfind import UnionFind

MAX_BASES = 8


class Nests(Protocol):
    def is_nest(self, step: Step) -> bool:
        """Does it become loops of its own?"""

    def is_lockstep(self, step: Step) -> bool:
        """Is it a nest whose accesses keep their distances?"""


class Meetings:
    """The loops in which each allocation meets another, at a distance that changes."""

    def __init__(self, flow: BufferFlow, allocations: Collection[Step], nests: Nests) -> None:
        merged: UnionFind[int] = UnionFind()  # a value that may be either of two buffers has both their bases
        for value, sources in flow.sources.items():
            for source in filter(None, sources):
                merged.unite(value, source)
        self._roots = {step: merged.find(step.defines[0]) for step in allocations}
        self._loops: dict[int, list[Step]] = defaultdict(list)
        planned = set(self._roots.values())
        for loop, used in _uses_by_loop(flow, nests).items():
            buffers = planned.intersection(map(merged.find, used))
            if len(buffers) > 1 and not nests.is_lockstep(loop):
                for buffer in buffers:
                    self._loops[buffer].append(loop)

    def loops(self, allocation: Step) -> list[Step]:
        return self._loops[self._roots[allocation]]

    def bases(self, allocations: Collection[Step]) -> dict[Step, int]:
        """A greedy colouring."""
        bases: dict[int, int] = {}
        taken: dict[Step, set[int]] = defaultdict(set)
        for buffer in sorted({self._roots[step] for step in allocations}):
            free = set(range(MAX_BASES)).difference(*(taken[loop] for loop in self._loops[buffer]))
            bases[buffer] = min(free, default=0)
            for loop in self._loops[buffer]:
                taken[loop].add(bases[buffer])
        return {step: bases[self._roots[step]] for step in allocations}


def _uses_by_loop(flow: BufferFlow, nests: Nests) -> dict[Step, list[int]]:
    """What each innermost loop accesses. A callee may be inlined, and so counts as one."""
    uses: dict[Step, list[int]] = defaultdict(list)
    around: dict[Step | None, Step | None] = {None: None}  # of a step with regions, the loop that runs them
    for step in flow.order.steps:
        if step.regions:
            around[step] = around[flow.order.block_of[step].parent] if step.kind is StepKind.BRANCH else step
        if step.uses and (step.callee or step.kind in (StepKind.ACCESS, StepKind.OPAQUE)):
            is_own = step.callee or step.regions or nests.is_nest(step)
            if loop := step if is_own else around[flow.order.block_of[step].parent]:
                uses[loop] += step.uses
    return uses
