"""What rewritten functions copy and how many bytes they hold, so that a new order can be held against the given one."""

from __future__ import annotations

from collections.abc import Callable

from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Function
from inplace._analysis.scheduling.tasks import Estimate
from inplace._passes.optimize.bill import Bill
from inplace._passes.optimize.schedule import STRETCHES


class Outcome:
    def __init__(
        self, functions: list[Function], decisions: Decisions, bill: Bill, is_visible: Callable[[Function], bool]
    ) -> None:
        self._bill, self._is_visible = bill, is_visible
        is_static = all(value.type.is_static for function in functions for value in function.values if value.size)
        stretches = STRETCHES[:1] if is_static else STRETCHES
        self._peaks = [Estimate(stretch, decisions.out_of_place).measure(functions) for stretch in stretches]

    def worse_functions(self, other: Outcome) -> set[int]:
        """By their positions."""
        pairs = zip(self._peaks, other._peaks, strict=False)
        worse = {position for mine, theirs in pairs for position, peak in enumerate(mine) if peak > theirs[position]}
        if self._bill.is_costlier(other._bill, self._is_visible):
            worse |= self._bill.costlier_functions(other._bill)
        return worse
