"""Where an allocation is best made: outside loops, and otherwise as late as possible."""

from __future__ import annotations

from bisect import bisect_right

from inplace._analysis.buffers.graphs import components
from inplace._analysis.buffers.numbering import Layout
from inplace._analysis.buffers.program import Block, Kind, Step, successors_in


class Placement:
    """Each answer is the step before which to allocate."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._first_named: dict[int, int] = {}
        self._before_cycle: dict[Block, Step] = {}
        self._concurrent: set[Step] = set()  # steps whose regions may be running more than once at a time
        self._find_cycles(layout.function.body)
        for step in layout.steps:
            for values in (step.uses, *(edge.values for edge in step.edges)):
                for value in values:
                    self._first_named.setdefault(value, step.position)
            for region in step.regions:
                self._find_cycles(region)
            if step.regions and (step.kind is Kind.OPAQUE or self.is_concurrent(step)):
                self._concurrent.add(step)

    def is_concurrent(self, step: Step) -> bool:
        return self._layout.block_of[step].parent in self._concurrent

    def latest(self, allocation: Step) -> Step:
        """The first step of its block that names it, or else the allocation itself."""
        block = self._layout.block_of[allocation]
        position = self._first_named.get(allocation.defines[0])
        if position is None or position > block.jump.end:
            return allocation
        return block.steps[bisect_right(block.steps, position, key=lambda step: step.position) - 1]

    def outside_loops(self, allocation: Step, sizes_known: int | None) -> Step | None:
        """The outermost loop it can leave, given the position from which its dynamic sizes are known.

        Dynamic sizes stay under their conditions, without which they may be nonsense.
        """
        best = None
        step = allocation
        while True:
            block = self._layout.block_of[step]
            outer = self._before_cycle.get(block) or block.parent
            if outer is None or outer.kind is Kind.OPAQUE:
                return best
            if sizes_known is not None and (outer.position < sizes_known or outer.kind is Kind.BRANCH):
                return best
            if outer.kind is not Kind.BRANCH:
                best = outer
            step = outer

    def dominating(self, step: Step, position: int) -> Step:
        """The last place outside all loops that dominates both a step and a later position."""
        while (block := self._layout.block_of[step]).scope_end < position:
            outer = block.dominator.jump if block.dominator else block.parent
            assert outer
            step = outer
        return self.outside_loops(step, None) or step

    def _find_cycles(self, region: list[Block]) -> None:
        if len(region) == 1:
            return
        successors = dict(enumerate(successors_in(region)))
        for members in reversed(list(components(successors))):
            head = min(members)
            dominator = region[head].dominator
            if dominator and (len(members) > 1 or head in successors[head]):
                before = self._before_cycle.get(dominator, dominator.jump)
                self._before_cycle.update((region[member], before) for member in members)
