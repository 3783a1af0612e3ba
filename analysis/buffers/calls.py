"""Plan callees before their callers, with a fixed point for recursion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from inplace._analysis.buffers.flow import BufferFlow
from inplace._analysis.buffers.numbering import StepOrder
from inplace._analysis.buffers.ownership import FreePlan, plan_frees
from inplace._analysis.buffers.program import BufferFunction, CallSummary, ResultSummary
from inplace._analysis.graph.graphs import components, fixed_point
from inplace._analysis.graph.unionfind import UnionFind


class ModulePlan:
    """The flow in each function. Its frees are planned too if `plan_all` is set, or if its callers need that."""

    def __init__(self, orders: Sequence[StepOrder], *, plan_all: bool, earlier: ModulePlan | None = None) -> None:
        """What an `earlier` plan found is kept for the functions that, like their callees' summaries, are unchanged."""
        self._orders = {order.function: order for order in orders}
        self._plan_all = plan_all
        self.called = {step.callee for order in orders for step in order.steps if step.callee}
        self.summaries = {f: CallSummary((ResultSummary(),) * len(f.exit.defines)) for f in self._orders}
        self.flows: dict[BufferFunction, BufferFlow] = {}
        self.plans: dict[BufferFunction, FreePlan] = {}
        self._premises: dict[BufferFunction, object] = {}  # from which each flow was found
        self.component: dict[BufferFunction, int] = {}  # the same for functions that call each other
        self._callees = callees = {
            function: list(dict.fromkeys(f for step in order.steps for f in (step.callee, *step.candidates) if f))
            for function, order in self._orders.items()
        }
        self.components = components(callees)  # callees first
        for number, component in enumerate(self.components):
            self.component.update(dict.fromkeys(component, number))
            if not (earlier and self._adopt(component, earlier)):
                fixed_point(component, callees, self._update)
            self._premises.update((function, self._premises_of(function)) for function in component)

    def _premises_of(self, function: BufferFunction) -> object:
        callees = (callee for callee in self._callees[function] if self.component[callee] != self.component[function])
        return self._orders[function], self._callees[function], [self.summaries[callee] for callee in callees]

    def _adopt(self, component: Sequence[BufferFunction], earlier: ModulePlan) -> bool:
        for function in component:
            lacks_plan = self._needs_plan(function) and function not in earlier.plans
            if lacks_plan or earlier._premises.get(function) != self._premises_of(function):
                return False
        for function in component:
            self.summaries[function], self.flows[function] = earlier.summaries[function], earlier.flows[function]
            if function in earlier.plans:
                self.plans[function] = earlier.plans[function]
        return True

    def _needs_plan(self, function: BufferFunction) -> bool:
        return self._plan_all or (function in self.called and any(function.exit.defines))

    def is_recursive(self, function: BufferFunction) -> bool:
        return any(self.component[callee] == self.component[function] for callee in self._callees[function])

    def renew(self, order: StepOrder) -> None:
        """Follow a function that was rewritten. Its callers are not followed again."""
        function = order.function
        self._orders[function] = order
        if not self.is_recursive(function):
            self.summaries[function] = CallSummary((ResultSummary(),) * len(function.exit.defines))
        self._update(function)
        self._premises[function] = None if self.is_recursive(function) else self._premises_of(function)

    def _update(self, function: BufferFunction) -> bool:
        """Widen a function's summary to cover its plan, and the plan to match. Returns whether the summary grew."""
        before = self.summaries[function]
        flow = self.flows[function] = BufferFlow(self._orders[function], self.summaries)
        plan = plan_frees(flow) if self._needs_plan(function) else None
        found = replace(flow.summarize_arguments(), results=plan.results if plan else before.results)
        after = self.summaries[function] = _join(before, found)
        if plan:
            self.plans[function] = plan
            for slot, result in zip(function.exit.defines, after.results, strict=True):
                plan.ownership[slot] = result.ownership
        return after != before


def _join(old: CallSummary, new: CallSummary) -> CallSummary:
    groups: UnionFind[int] = UnionFind()
    for summary in (old, new):
        for position, result in enumerate(summary.results):
            if result.shares is not None:
                groups.unite(position, result.shares)
    leaders: dict[int, int] = {}
    results = []
    for position, (a, b) in enumerate(zip(old.results, new.results, strict=True)):
        leader = leaders.setdefault(groups.find(position), position)
        shares = leader if leader != position else None
        ownership, arguments = a.ownership | b.ownership, a.arguments | b.arguments if a.arguments else b.arguments
        results.append(ResultSummary(ownership, arguments, a.foreign or b.foreign, shares, a.carved | b.carved))
    return CallSummary(tuple(results), old.escaping | new.escaping, old.freed | new.freed)
