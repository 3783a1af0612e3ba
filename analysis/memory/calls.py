"""Plan callees before their callers, with a fixed point for recursion."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence

from analysis.memory.flow import Flow
from analysis.memory.graphs import components, reverse
from analysis.memory.layout import Layout
from analysis.memory.loans import Loans
from analysis.memory.ownership import Plan, plan_frees
from analysis.memory.program import Function, Result, Summary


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

    def flows(self, *, replace_frees: bool) -> list[Flow]:
        """The flow in each function."""
        found = {number: flow for number, flow, _ in self._solve(replace_frees, plan_all=False)}
        return [found[number] for number in self._callees]

    def plans(self) -> list[Plan]:
        """The frees of each function. Those that it has already stay."""
        found = {number: plan for number, _, plan in self._solve(False, plan_all=True) if plan}
        return [found[number] for number in self._callees]

    def _solve(self, replace_frees: bool, *, plan_all: bool) -> Iterator[tuple[int, Flow, Plan | None]]:
        """A function comes up again whenever a callee's summary grows. Its last turn holds."""
        for component in components(self._callees):
            members = set(component)
            queue, queued = deque(reversed(component)), set(component)
            while queue:
                number = queue.popleft()
                queued.remove(number)
                layout = self._layouts[number]
                flow = Flow(layout, self.summaries, replace_frees=replace_frees)
                plan = plan_frees(flow) if plan_all or number in self._callers else None
                if plan and self._learn(layout.function, plan):
                    callers = [c for c in self._callers.get(number, ()) if c in members and c not in queued]
                    queue += callers
                    queued.update(callers)
                yield number, flow, plan

    def _learn(self, function: Function, plan: Plan) -> bool:
        """Widen a summary to cover a plan, and the plan to match it. Returns whether the summary grew."""
        before = self.summaries[function]
        self.summaries[function] = plan.summary = _join(before, plan.summary)
        for slot, result in zip(function.exit.defines, plan.summary.results, strict=True):
            plan.ownership[slot] = result.ownership
        return plan.summary != before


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
