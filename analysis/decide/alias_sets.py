"""Alias sets that stay free of conflicts as they are united.

Invariant: two values that are in use at one time and share memory are in one set, and no write of a
set conflicts with a live interval of that set.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import combinations

from inplace._analysis.decide.conflicts import Conflicts
from inplace._analysis.graph.unionfind import UnionFind
from inplace._analysis.liveness.construction import LiveIntervals
from inplace._analysis.liveness.interval_index import IntervalIndex
from inplace._analysis.liveness.intervals import Write
from inplace._analysis.model.program import Operand, Value
from inplace._analysis.model.reasons import GAVE_UP, Conflict, Imposed, Proved

# Comparisons are paid for from a budget that each decision adds to, which keeps the total linear.
_START_BUDGET = 200_000
_BUDGET_PER_DECISION = 100


class AliasSets:
    def __init__(self, live: LiveIntervals, conflicts: Conflicts) -> None:
        self._live = live
        self._conflicts = conflicts
        self._sets: UnionFind[Value] = UnionFind()
        self._indexes: dict[Value, IntervalIndex] = {}
        self._failures: dict[tuple[IntervalIndex, IntervalIndex], Conflict | Imposed] = {}
        self._budget = _START_BUDGET
        self.proof: Proved | None = None  # what the last `admit` rested on
        for value, intervals in live.intervals.items():
            self._indexes[value] = IntervalIndex([], list(intervals), value.alias_class in live.partitioned)

    def unite(self, a: Value, b: Value) -> None:
        """Unite two sets that have no writes yet."""
        leaders = list(dict.fromkeys((self._sets.find(a), self._sets.find(b))))
        self._merge(leaders, [self._indexes[leader] for leader in leaders if leader in self._indexes])

    def admit(self, operand: Operand, targets: tuple[Value, ...], force: bool = False) -> Conflict | Imposed | None:
        """Put the operand's events and `targets` in the set of its value, or say what forbids it."""
        self.proof = None
        self._budget += _BUDGET_PER_DECISION
        find, events = self._sets.find, self._live.brings.get(operand)
        leaders: dict[Value, None] = {}
        indexes = []
        for value in (operand.value, *targets):
            if (leader := find(value)) not in leaders:
                leaders[leader] = None
                if index := self._indexes.get(leader):
                    indexes.append(index)
        if len(leaders) == 1 and not events:
            return None
        if len(indexes) > 1 and not force:
            for pair in combinations(indexes, 2):
                if reason := self._failures.get(pair) or self._search(*pair):
                    self._failures[pair] = self._failures[pair[::-1]] = reason
                    return reason
        if events:
            brought = IntervalIndex([], [], operand.value.alias_class in self._live.partitioned)
            brought.size = len(events)
            for event in events:
                if isinstance(event, Write):
                    brought.writes.append(event)
                else:
                    brought.intervals.append(event)
            # An operand can clash with itself: a jump cannot transfer what it must pass again on the next trip.
            for index in () if force else (*indexes, brought) if brought.intervals else indexes:
                if reason := self._search(index, brought):
                    return reason
            indexes.append(brought)
        self._merge(leaders, indexes)
        return None

    def _search(self, larger: IntervalIndex, smaller: IntervalIndex) -> Conflict | Imposed | None:
        if larger.size < smaller.size:
            larger, smaller = smaller, larger
        if not (smaller.writes or larger.writes) or not (smaller.intervals or larger.intervals):
            return None
        self._budget += smaller.size
        for pair in larger.pairs(smaller):
            self._budget -= 10
            if self._budget < 0:
                return GAVE_UP
            if outcome := self._conflicts.test(*pair):
                if not isinstance(outcome, Proved):
                    return outcome
                self.proof = outcome
        return None

    def _merge(self, leaders: Iterable[Value], indexes: list[IntervalIndex]) -> None:
        leader, *others = leaders
        for other in others:
            self._sets.attach(leader, other)
            self._indexes.pop(other, None)
        if indexes:
            kept = indexes.pop()
            for index in indexes:
                if index.size > kept.size:
                    kept, index = index, kept
                kept.absorb(index)
            self._indexes[leader] = kept
