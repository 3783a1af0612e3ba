"""What a module costs under its decisions, so that rewrites which guessed wrong can be taken back."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from inplace._analysis.decide.destinations import Destinations
from inplace._analysis.graph.graphs import components
from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Block, Function, Op, Program
from inplace._passes import costs

_LONG_ODDS = 100  # bytes that must be saved by estimate, for each more that is sure to be copied


class Total(NamedTuple):
    """Of one call of a function."""

    refusals: int = 0  # materializations that cannot reach their destinations
    copied: int = 0
    allocated: int = 0
    surely_copied: int = 0  # whatever the dynamic sizes, trip counts and conditions are

    def plus(self, other: Total, call: Op) -> Total:
        times = call.block.weight
        factors = (times, times, times, times * _is_sure(call.block))
        return Total(*(mine + theirs * factor for mine, theirs, factor in zip(self, other, factors, strict=True)))

    def exceeds(self, other: Total) -> bool:
        """The first field that differs decides. But an estimate may be too high, as for a loop that does not run."""
        risked = self.surely_copied - other.surely_copied
        is_bad_bet = self.refusals == other.refusals and risked * _LONG_ODDS > other.copied - self.copied >= 0
        return self[:3] > other[:3] or is_bad_bet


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
                        totals[function] = totals[function].plus(cost, call)
        self.with_callees = [totals[function] for function in functions]

    @property
    def is_free(self) -> bool:
        return not any(map(any, self.own))

    def is_costlier(self, other: Bill, is_visible: Callable[[Function], bool]) -> bool:
        """Would a call from outside cost more, whichever function it is of?"""
        calls = Counter(call.callee for function in self._functions for call in function.calls)
        rows = zip(self._functions, self.with_callees, other.with_callees, strict=True)
        return any(
            mine.exceeds(theirs) and (not calls[function] or is_visible(function)) for function, mine, theirs in rows
        )

    def costlier_functions(self, other: Bill) -> set[int]:
        return {k for k, (mine, theirs) in enumerate(zip(self.own, other.own, strict=True)) if mine.exceeds(theirs)}


def _cost(function: Function, decisions: Decisions, counts_allocations: bool) -> Total:
    if not function.body.blocks:
        return Total()
    refusals = sum(1 for _ in Destinations(function).unreached(decisions.out_of_place))
    charges = costs.charges(Program([function]), decisions.out_of_place)
    copied = sum(max(charge.bytes, 1) for charge in charges if charge.copies)
    sure = (charge for charge in charges if charge.copies and not charge.is_estimate and _is_sure(charge.op.block))
    return Total(refusals, copied, costs.total(charges)[1] * counts_allocations, sum(charge.bytes for charge in sure))


def _is_sure(block: Block) -> bool:
    """Does it run as often as its weight says, in every call?"""
    while block is block.region.blocks[0] and (op := block.region.op) is not None and op.trips:
        block = op.block
    return block is block.region.blocks[0] and block.region.op is None
