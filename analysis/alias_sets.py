"""Alias sets that stay free of conflicts as they are united.

Invariant: two values that are in use at one time and share memory are in one set, and no write of a
set conflicts with a need of that set.
"""

from __future__ import annotations

from itertools import combinations

from analysis.conflicts import Conflicts, Outcome
from analysis.events import Write
from analysis.program import Operand, Value
from analysis.reasons import GAVE_UP, Conflict, Imposed, Proved
from analysis.schedule import Schedule
from analysis.timeline import Timeline
from analysis.unionfind import UnionFind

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
            self._timelines[value] = timeline = Timeline()
            timeline.needs += needs

    def unite(self, a: Value, b: Value) -> None:
        """Unite two sets that have no writes yet."""
        self._merge(list(dict.fromkeys((self._sets.find(a), self._sets.find(b)))), None)

    def admit(self, operand: Operand, targets: tuple[Value, ...], force: bool = False) -> Conflict | Imposed | None:
        """Put the operand's events and `targets` in the set of its value, or say what forbids it."""
        self.proof = None
        self._allowance += _ALLOWANCE
        find = self._sets.find
        leaders = [find(operand.value)]
        for target in targets:
            if (leader := find(target)) not in leaders:
                leaders.append(leader)
        brought = None
        if events := self._schedule.brings.get(operand):
            brought = Timeline()
            for event in events:
                if isinstance(event, Write):
                    brought.writes.append(event)
                else:
                    brought.needs.append(event)
        if not force:
            timelines = [timeline for leader in leaders if (timeline := self._timelines.get(leader))]
            for timeline in timelines if brought else ():
                if brought and (reason := self._search(timeline, brought)):
                    return reason
            for pair in combinations(timelines, 2):
                if reason := self._failures.get(pair) or self._search(*pair):
                    self._failures[pair] = self._failures[pair[::-1]] = reason
                    return reason
        self._merge(leaders, brought)
        return None

    def _search(self, larger: Timeline, smaller: Timeline) -> Conflict | Imposed | None:
        if larger.size() < smaller.size():
            larger, smaller = smaller, larger
        self._allowance += smaller.size()
        for pair in larger.pairs(smaller):
            self._allowance -= 10 if pair else 1
            if self._allowance < 0:
                return GAVE_UP
            if pair and (outcome := self._conflicts.test(*pair)) is not Outcome.APART:
                if outcome is Outcome.CONFLICT:
                    return Conflict(pair[0].operand, pair[1].operand)
                self.proof = Proved(pair[0].operand, pair[1].operand)
        return None

    def _merge(self, leaders: list[Value], kept: Timeline | None) -> None:
        for leader in leaders:
            if timeline := self._timelines.pop(leader, None):
                if kept:
                    if kept.size() > timeline.size():
                        kept, timeline = timeline, kept
                    timeline.absorb(kept)
                kept = timeline
            self._sets.unite(leaders[0], leader)
        if kept:
            self._timelines[leaders[0]] = kept
