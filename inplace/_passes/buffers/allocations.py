"""The allocations of a function: when each is live, and where it could be made."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Collection

from inplace._analysis.buffers.calls import ModulePlan
from inplace._analysis.buffers.lifetimes import find_lifetimes
from inplace._analysis.buffers.program import Step, StepKind
from inplace._analysis.buffers.sites import AllocationSites
from inplace._passes.buffers.body import Body


class Allocations:
    def __init__(self, body: Body, plan: ModulePlan) -> None:
        self.body = body
        self.flow = plan.flows[body.function]
        self.lifetimes = find_lifetimes(self.flow)
        self.sites = AllocationSites(body.order)
        component = plan.component[body.function]
        self.recursive_calls = [
            step.position
            for step in body.order.steps
            if (step.callee or step.candidates)
            and any(callee and plan.component[callee] == component for callee in (step.callee, *step.candidates))
        ]

    def recurses(self, first: int, last: int) -> bool:
        """Is there a recursive call between these positions?"""
        return bisect_left(self.recursive_calls, first) < bisect_right(self.recursive_calls, last)

    def may_leave(self, outer: Step) -> bool:
        """What leaves a loop or branch that recurses is held by every level. A jump stands for a cycle of blocks."""
        return not (self.recursive_calls if outer.kind is StepKind.JUMP else self.recurses(outer.position, outer.end))

    def erase(self, steps: Collection[Step]) -> None:
        for step in steps:
            self.body.ops[step].erase()
            self.body.is_stale = True
        self.lifetimes = [lifetime for lifetime in self.lifetimes if lifetime.allocation not in steps]
