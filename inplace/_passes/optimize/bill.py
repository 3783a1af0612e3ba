"""What a module costs under its decisions, so that rewrites which guessed wrong can be taken back."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from inplace._analysis.decide.destinations import Destinations
from inplace._analysis.graph.graphs import components
from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Function, Program
from inplace._passes import costs


class Total(NamedTuple):
    """Of one call of a function. The first field that differs decides."""

    refusals: int = 0  # materializations that cannot reach their destinations
    copied: int = 0
    allocated: int = 0

    def plus(self, other: Total, times: int) -> Total:
        return Total(*(mine + theirs * times for mine, theirs in zip(self, other, strict=True)))


class Bill:
    """Functions go by their positions in the module, which no rewrite changes."""

    def __init__(self, program: Program, decisions: Decisions, counts_allocations: bool) -> None:
        self._functions = functions = program.functions
        self.own = [_cost(function, decisions, counts_allocations) for function in functions]
        totals = defaultdict(Total, zip(functions, self.own, strict=True))  # an indirect call's callee is none of them
        for group in components({f: [call.callee for call in f.calls if call.callee] for f in functions}):
            known = {function: totals[function] for function in group}  # a recursive call is counted once
            for function in group:
                for call in function.calls:
                    if call.callee:
                        cost = known.get(call.callee) or totals[call.callee]
                        totals[function] = totals[function].plus(cost, call.block.weight)
        self.with_callees = [totals[function] for function in functions]

    @property
    def is_free(self) -> bool:
        return not any(map(any, self.own))

    def is_costlier(self, other: Bill, is_visible: Callable[[Function], bool]) -> bool:
        """Would a call from outside cost more, whichever function it is of?"""
        calls = Counter(call.callee for function in self._functions for call in function.calls)
        rows = zip(self._functions, self.with_callees, other.with_callees, strict=True)
        return any(mine > theirs and (not calls[function] or is_visible(function)) for function, mine, theirs in rows)

    def costlier_functions(self, other: Bill) -> set[int]:
        return {k for k, (mine, theirs) in enumerate(zip(self.own, other.own, strict=True)) if mine > theirs}


def _cost(function: Function, decisions: Decisions, counts_allocations: bool) -> Total:
    if not function.body.blocks:
        return Total()
    refusals = sum(1 for _ in Destinations(function).unreached(decisions.out_of_place))
    charges = costs.charges(Program([function]), decisions.out_of_place)
    copied = sum(max(charge.bytes, 1) for charge in charges if charge.copies)
    return Total(refusals, copied, costs.total(charges)[1] * counts_allocations)
