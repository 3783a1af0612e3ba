"""Where an allocation is best made: outside loops, and otherwise as late as possible."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable

from inplace._analysis.buffers.numbering import StepOrder
from inplace._analysis.buffers.program import BufferBlock, Step, StepKind, successors_in
from inplace._analysis.graph.graphs import components


class AllocationSites:
    """Each answer is the step before which to allocate."""

    def __init__(self, order: StepOrder) -> None:
        self._order = order
        self._first_named: dict[int, int] = {}
        self._before_cycle: dict[BufferBlock, Step] = {}
        self._scopes: dict[Step | None, Step | None] = {None: None}  # of what is in each step's regions
        self._find_cycles(order.function.body)
        for step in order.steps:
            for values in (step.uses, *(edge.values for edge in step.edges)):
                for value in values:
                    self._first_named.setdefault(value, step.position)
            for region in step.regions:
                self._find_cycles(region)
            if step.regions:
                self._scopes[step] = step if step.kind is StepKind.OPAQUE else self.scope(step)

    def scope(self, step: Step) -> Step | None:
        """The innermost step around it whose regions may be running more than once at a time."""
        return self._scopes[self._order.block_of[step].parent]

    def before_all(self, step: Step, first: int, last: int) -> Step | None:
        """The last place in a step's scope that dominates it and all positions from `first` to `last`."""
        while (block := self._order.block_of[step]).scope_end < last or step.position > first:
            outer = block.dominator.jump if block.dominator else block.parent
            if outer is None or outer.kind is StepKind.OPAQUE:
                return None
            step = outer
        return step

    def latest(self, allocation: Step) -> Step:
        """The first step of its block that names it, or else the allocation itself."""
        block = self._order.block_of[allocation]
        position = self._first_named.get(allocation.defines[0])
        if position is None or position > block.jump.end:
            return allocation
        return block.steps[bisect_right(block.steps, position, key=lambda step: step.position) - 1]

    def outside_loops(self, step: Step, may_leave: Callable[[Step], bool] = lambda outer: True) -> Step | None:
        """The outermost loop that a step can leave. `may_leave` is asked about each loop and branch on the way."""
        best = None
        while True:
            block = self._order.block_of[step]
            outer = self._before_cycle.get(block) or block.parent
            if outer is None or outer.kind is StepKind.OPAQUE or not may_leave(outer):
                return best
            if outer.kind is not StepKind.BRANCH:
                best = outer
            step = outer

    def dominating(self, step: Step, position: int, may_leave: Callable[[Step], bool]) -> Step:
        """The last place outside the loops that dominates both a step and a later position."""
        while (block := self._order.block_of[step]).scope_end < position:
            outer = block.dominator.jump if block.dominator else block.parent
            assert outer
            step = outer
        return self.outside_loops(step, may_leave) or step

    def _find_cycles(self, region: list[BufferBlock]) -> None:
        if len(region) == 1:
            return
        successors = dict(enumerate(successors_in(region)))
        for members in reversed(components(successors)):
            head = min(members)
            dominator = region[head].dominator
            if dominator and (len(members) > 1 or head in successors[head]):
                before = self._before_cycle.get(dominator, dominator.jump)
                self._before_cycle.update((region[member], before) for member in members)
