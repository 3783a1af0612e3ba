"""Plan callees before their callers, with a fixed point for recursion."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence

from inplace._analysis.buffers.borrows import Loans
from inplace._analysis.buffers.flow import Flow, Policy
from inplace._analysis.buffers.graphs import components, reverse
from inplace._analysis.buffers.numbering import Layout
from inplace._analysis.buffers.ownership import Plan, plan_frees
from inplace._analysis.buffers.program import Result, Summary


class CallGraph:
    def __init__(self, layouts: Sequence[Layout]) -> None:
        self._layouts = layouts
        index = {layout.function: number for number, layout in enumerate(layouts)}
        self._callees = {
            number: list(dict.fromkeys(index[step.callee] for step in layout.steps if step.callee))
            for number, layout in enumerate(layouts)
        }
        self._callers = reverse(self._callees)
        self.called = {layouts[number].function for number in self._callers}
        self.summaries = {function: Summary((Result(),) * len(function.exit.defines)) for function in index}

    def flows(self, policy: Policy) -> list[Flow]:
        """The flow in each function."""
        found = {number: flow for number, flow, _ in self._solve(policy, plan_all=False)}
        return [found[number] for number in self._callees]

    def plans(self) -> list[Plan]:
        """The frees of each function. Those that it has already stay."""
        found = {number: plan for number, _, plan in self._solve(Policy.KEEP_FREES, plan_all=True) if plan}
        return [found[number] for number in self._callees]

    def _solve(self, policy: Policy, *, plan_all: bool) -> Iterator[tuple[int, Flow, Plan | None]]:
        """A function comes up again whenever a callee's summary grows. Its last turn holds."""
        for component in components(self._callees):
            members = set(component)
            queue, queued = deque(reversed(component)), set(component)
            while queue:
                number = queue.popleft()
                queued.remove(number)
                layout = self._layouts[number]
                flow = Flow(layout, self.summaries, policy)
                returns_to_us = number in self._callers and any(layout.function.exit.defines)
                plan = plan_frees(flow) if plan_all or returns_to_us else None
                if self._learn(flow, plan):
                    callers = [c for c in self._callers.get(number, ()) if c in members and c not in queued]
                    queue += callers
                    queued.update(callers)
                yield number, flow, plan

    def _learn(self, flow: Flow, plan: Plan | None) -> bool:
        """Widen a summary to cover a plan, and the plan to match it. Returns whether the summary grew."""
        function = flow.layout.function
        before = self.summaries[function]
        after = _join(before, Summary(plan.results if plan else before.results, flow.escaping_arguments()))
        self.summaries[function] = after
        if plan:
            for slot, result in zip(function.exit.defines, after.results, strict=True):
                plan.ownership[slot] = result.ownership
        return after != before


def _join(old: Summary, new: Summary) -> Summary:
    groups = Loans(len(old.results))
    for summary in (old, new):
        for position, result in enumerate(summary.results):
            if result.shares is not None:
                groups.unite(position, result.shares)
    leaders: dict[int, int] = {}
    results = []
    for position, (a, b) in enumerate(zip(old.results, new.results, strict=True)):
        leader = leaders.setdefault(groups.group[position], position)
        shares = leader if leader != position else None
        results.append(Result(a.ownership | b.ownership, a.arguments | b.arguments, a.foreign or b.foreign, shares))
    return Summary(tuple(results), old.escaping | new.escaping)
