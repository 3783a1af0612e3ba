"""The first write, in order of time, from which control can get to a block.

A live interval covers every block that is laid out between its definition and its use. With
thousands of cases or early exits most of those lead elsewhere, and this skips their writes at once.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict

from inplace._analysis.graph.flow import outermost_loop
from inplace._analysis.liveness.intervals import FOREVER, LiveInterval
from inplace._analysis.model.program import Block, Region

_VISITS_PER_BLOCK = 16  # in all, so that many long-lived values cannot make the work quadratic


class FirstWrites:
    def __init__(self) -> None:
        self._predecessors: dict[Block, list[Block]] = defaultdict(list)
        self._budgets: dict[Region, int] = {}
        self._found: dict[tuple[int, int], dict[Block, int]] = defaultdict(dict)

    def skip(self, interval: LiveInterval, times: list[int], now: int) -> int:
        """A time, `now` or later, before which none of the class's writes from `now` on leads to the live interval."""
        goal = interval.operand.op.block
        while goal.region.blocks[0].start > now and goal.region.op is not None:
            goal = goal.region.op.block
        if goal.start <= now or len(goal.region.blocks) == 1:
            return now
        found = self._found[interval.operand.value.alias_class, interval.start]
        first = self._before(goal, interval.start, times, found)
        return now if first is None else max(now, min(first, goal.start))

    def _before(self, goal: Block, start: int, times: list[int], found: dict[Block, int]) -> int | None:
        """`found` holds, for each block, the first write after `start` that leads to its beginning."""
        region, pending = goal.region, [goal]
        if region not in self._budgets:
            self._budgets[region] = _VISITS_PER_BLOCK * len(region.blocks)
            for block in region.blocks:
                for successor in block.successors:
                    if block.start < successor.start:
                        self._predecessors[successor].append(block)
        while pending and self._budgets[region] > 0:
            block = pending.pop()
            if block not in found:
                self._budgets[region] -= 1
                earlier = [p for p in self._predecessors[block] if p.end >= start] if block.start > start else []
                if unknown := [p for p in earlier if p not in found]:
                    pending += [block, *unknown]
                    continue
                loop = outermost_loop(block, start)
                firsts = (min(found[p], _first(times, max(p.start, start), p.end)) for p in earlier)
                found[block] = min((*firsts, _first(times, loop.start, loop.end) if loop else FOREVER))
        return found.get(goal)


def _first(times: list[int], start: int, end: int) -> int:
    position = bisect_left(times, start)
    return times[position] if position < len(times) and times[position] <= end else FOREVER
