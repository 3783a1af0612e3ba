"""Alias sets that stay free of conflicts as they are united.

Invariant: two values that are in use at one time and share memory are in one set, and no write of a
set conflicts with a need of that set.
"""

from __future__ import annotations

from itertools import combinations

from inplace._analysis.decide.conflicts import Conflicts, Outcome
from inplace._analysis.graph.unionfind import UnionFind
from inplace._analysis.liveness.construction import Schedule
from inplace._analysis.liveness.interval_index import Timeline
from inplace._analysis.liveness.intervals import Write
from inplace._analysis.model.program import Operand, Value
from inplace._analysis.model.reasons import GAVE_UP, Conflict, Imposed, Proved

# Comparisons are paid for from a purse that each decision adds to, which keeps the total linear.
_START_ALLOWANCE = 200_000
_ALLOWANCE = 100


class AliasSets:
    def __init__(self, schedule: Schedule, conflicts: Conflicts) -> None:
        self._schedule = schedule
        self._conflicts = conflicts
        self._sets: UnionFind[Value] = UnionFind()
        self._timelines: dict[Value, Timeline] = {}
        self._failures: dict[tuple[Timeline, Timeline], Conflict | Imposed] = {}
        self._allowance = _START_ALLOWANCE
        self.proof: Proved | None = None  # what the last `admit` rested on
        for value, needs in schedule.needs.items():
            self._timelines[value] = Timeline([], list(needs), value.family in schedule.laned)

    def unite(self, a: Value, b: Value) -> None:
        """Unite two sets that have no writes yet."""
        leaders = list(dict.fromkeys((self._sets.find(a), self._sets.find(b))))
        self._merge(leaders, [self._timelines[leader] for leader in leaders if leader in self._timelines])

    def admit(self, operand: Operand, targets: tuple[Value, ...], force: bool = False) -> Conflict | Imposed | None:
        """Put the operand's events and `targets` in the set of its value, or say what forbids it."""
        self.proof = None
        self._allowance += _ALLOWANCE
        find, get = self._sets.find, self._timelines.get
        leaders = [find(operand.value)]
        events = self._schedule.brings.get(operand)
        for target in targets:
            if (leader := find(target)) not in leaders:
                leaders.append(leader)
        if len(leaders) == 1 and not events:
            return None
        timelines = [timeline for leader in leaders if (timeline := get(leader))]
        if len(timelines) > 1 and not force:
            for pair in combinations(timelines, 2):
                if reason := self._failures.get(pair) or self._search(*pair):
                    self._failures[pair] = self._failures[pair[::-1]] = reason
                    return reason
        if events:
            brought = Timeline([], [], operand.value.family in self._schedule.laned)
            brought.size = len(events)
            for event in events:
                if isinstance(event, Write):
                    brought.writes.append(event)
                else:
                    brought.needs.append(event)
            # An operand can clash with itself: a jump cannot hand over what it must pass again on the next trip.
            for timeline in () if force else (*timelines, brought) if brought.needs else timelines:
                if reason := self._search(timeline, brought):
                    return reason
            timelines.append(brought)
        self._merge(leaders, timelines)
        return None

    def _search(self, larger: Timeline, smaller: Timeline) -> Conflict | Imposed | None:
        if larger.size < smaller.size:
            larger, smaller = smaller, larger
        if not (smaller.writes or larger.writes) or not (smaller.needs or larger.needs):
            return None
        self._allowance += smaller.size
        for pair in larger.pairs(smaller):
            self._allowance -= 10 if pair else 1
            if self._allowance < 0:
                return GAVE_UP
            if pair and (outcome := self._conflicts.test(*pair)) is not Outcome.APART:
                if outcome is Outcome.CONFLICT:
                    return Conflict(pair[0].operand, pair[1].operand)
                self.proof = Proved(pair[0].operand, pair[1].operand)
        return None

    def _merge(self, leaders: list[Value], timelines: list[Timeline]) -> None:
        leader = leaders[0]
        for other in leaders[1:]:
            self._sets.attach(leader, other)
            self._timelines.pop(other, None)
        if timelines:
            kept = timelines.pop()
            for timeline in timelines:
                if timeline.size > kept.size:
                    kept, timeline = timeline, kept
                kept.absorb(timeline)
            self._timelines[leader] = kept
