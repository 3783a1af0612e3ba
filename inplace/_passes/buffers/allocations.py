"""The allocations of a function: when each is live, and where it could be made."""

from __future__ import annotations

from collections.abc import Collection

from inplace._analysis.buffers.calls import ModulePlan
from inplace._analysis.buffers.lifetimes import find_lifetimes
from inplace._analysis.buffers.program import Step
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
            s.position for s in body.order.steps if s.callee and plan.component[s.callee] == component
        ]

    def erase(self, steps: Collection[Step]) -> None:
        for step in steps:
            self.body.ops[step].erase()
            self.body.is_stale = True
        self.lifetimes = [lifetime for lifetime in self.lifetimes if lifetime.allocation not in steps]
