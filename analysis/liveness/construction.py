"""Collect a function's events, leaving out those that can meet no other.

Whether a write and a need conflict does not depend on the decisions; only whether they are in one
set does. So a need is first held against the next few writes of its family, and most end there.
In a family with no need left, no operand has to be searched for.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container
from itertools import pairwise

from inplace._analysis.aliasing.placement import Placement
from inplace._analysis.decide.conflicts import Conflicts
from inplace._analysis.graph.flow import outermost_loop, start_of_other_arm
from inplace._analysis.liveness import intervals
from inplace._analysis.liveness.first_writes import FirstWrites
from inplace._analysis.liveness.intervals import Kind, Need, Write
from inplace._analysis.liveness.partitions import assign_lanes
from inplace._analysis.model.program import Control, Function, Operand, Value

_MAX_SCREENED = 4  # writes that a need is held against in advance


class _Writes:
    """Those of one family, in order of time. An event is made only for a write that some need covers."""

    __slots__ = ("made", "operands", "times")

    def __init__(self) -> None:
        self.times: list[int] = []
        self.operands: list[Operand] = []
        self.made: dict[int, Write] = {}

    def event(self, position: int) -> Write:
        write = self.made.get(position)
        if write is None:
            operand = self.operands[position]
            write = intervals.write_of(operand) if operand.access.writes else intervals.hand_over_of(operand)
            self.made[position] = write
        return write


class Schedule:
    def __init__(
        self, function: Function, placement: Placement, settled: Container[Operand], conflicts: Conflicts
    ) -> None:
        """`settled` holds the operands that are already out of place."""
        self.needs: dict[Value, list[Need]] = {}  # in a value's set from the start
        self.brings: dict[Operand, list[Write | Need]] = {}  # in the set once the operand is in place
        self.contested: dict[int, list[Need]] = {}  # the families in which a conflict is possible
        self.laned: set[int] = set()  # the families whose events have lanes
        self._conflicts, self._first_writes = conflicts, FirstWrites()
        self._writes: dict[int, _Writes] = defaultdict(_Writes)
        hand_overs = placement.hand_overs
        writers = [o for o in function.operands if (o.access.writes or o in hand_overs) and o not in settled]
        for operand in writers:
            writes = self._writes[operand.value.family]
            writes.times.append(operand.op.time + 1 if operand.access.writes else intervals.edge_time(operand))
            writes.operands.append(operand)
        frees = [operand for operand in writers if operand.access.frees]
        self._freed = {operand.value.family for operand in frees}
        if frees:
            self._add_uses_after_free(function, frees)
        if writers:
            self._add_needs(function)
            self._add_shared_ops(writers)
        if hand_overs:
            self._add_holds(function, hand_overs)
        for family, needs in self.contested.items():
            self._add_writes(family, needs)

    def _add_needs(self, function: Function) -> None:
        families, end_of_need = self._writes, intervals.end_of_need
        for operand in function.operands:
            value = operand.value
            if value.family not in families:
                continue
            if operand.op.control is Control.PARALLEL:
                self._bring(intervals.need_shared(operand))
            if operand.access.escapes:
                self._bring(intervals.need_after(operand))
            if operand.op.control is Control.RETURN and operand.index >= 0 and operand.op.operands[-1].index < 0:
                self._bring(intervals.need_during(operand, operand.op.time + 1))  # memory changes after the return
            if (operand.needs or (operand.access.reads and value.family in self._freed)) and not value.is_memory:
                start, writes = value.time, families[value.family]
                if value.op is not None and len(value.op.results) == 1 == len(value.sources):
                    start += value.op.callee is None or len(value.op.operands) == 1  # the write then is its own
                position = bisect_left(writes.times, start)
                if position < len(writes.times) and writes.times[position] <= end_of_need(operand):
                    self._screen(intervals.need_of(operand), writes, position)
            elif operand.op.callee and operand.access.reads and not operand.access.writes:
                # The callee does not know that it is undefined, and may copy from it to another argument.
                need, writes = intervals.need_during(operand, operand.op.time + 1), families[value.family]
                self._screen(need, writes, bisect_left(writes.times, need.start))

    def _screen(self, need: Need, writes: _Writes, position: int) -> None:
        """Keep the need from the first write on that it may conflict with, if there is one."""
        times, tests = writes.times, 0
        while position < len(times) and times[position] <= need.end:
            if resume := start_of_other_arm(need.operand.op, times[position], need.start):
                position = bisect_left(times, resume, position)
            elif tests < _MAX_SCREENED and self._is_harmless(writes.event(position), need):
                position, tests = position + 1, tests + 1
            elif (resume := self._first_writes.skip(need, times, times[position])) > times[position]:
                position, tests = bisect_left(times, resume, position), 0
            else:
                need.since = times[position]
                self.needs.setdefault(need.operand.value, []).append(need)
                self.contested.setdefault(need.operand.value.family, []).append(need)
                return

    def _is_harmless(self, write: Write, need: Need) -> bool:
        """A walk through merges is left until the two meet in one set, which most never do."""
        a, b = write.place.base, need.place.base
        return (a is b or not (a.sources and b.sources)) and not self._conflicts.is_suspect(write, need)

    def _add_uses_after_free(self, function: Function, frees: list[Operand]) -> None:
        """A buffer cannot be freed while a value will still use it in place, even if it needs none of the contents."""
        times: dict[int, list[int]] = defaultdict(list)
        for free in frees:
            times[free.value.family].append(free.op.time + 1)
        for operand in function.operands:
            if operand.value.family in times and _takes_buffer(operand) and not operand.value.is_memory:
                self._hold(operand, times[operand.value.family])

    def _hold(self, operand: Operand, times: list[int]) -> None:
        """The operand needs its value's buffer, if one of the times comes between the definition and the use."""
        position = bisect_left(times, operand.value.time)
        if position < len(times) and times[position] <= intervals.end_of_need(operand):
            self._bring(intervals.need_of(operand, Kind.BUFFER))

    def _add_holds(self, function: Function, hand_overs: set[Operand]) -> None:
        """A buffer cannot be handed over while an older value will still use it in place, nor twice at once."""
        times: dict[int, list[int]] = defaultdict(list)
        edges: dict[tuple[int, int], list[Operand]] = {}
        for operand in function.operands:
            if operand in hand_overs:
                times[operand.value.family].append(intervals.edge_time(operand))
                edges[intervals.edge_time(operand), operand.value.family] = []
        for operand in function.operands:
            value = operand.value
            if value.family not in times or not _takes_buffer(operand):
                continue
            if operand.op.control is Control.JUMP and (key := (intervals.edge_time(operand), value.family)) in edges:
                edges[key].append(operand)
            if value.is_memory:
                self._bring(Need(operand, Kind.LENT, 0, intervals.FOREVER, value.place))
            else:
                self._hold(operand, times[value.family])
        for (time, _), operands in edges.items():
            for operand in operands if len(operands) > 1 else ():
                self._bring(intervals.need_during(operand, time))

    def _add_shared_ops(self, writers: list[Operand]) -> None:
        """Two operands of one op may not both be written through one buffer."""
        for op in dict.fromkeys(a.op for a, b in pairwise(writers) if a.op is b.op):
            for operand in op.operands:
                if operand.access.writes:
                    self._bring(intervals.need_during(operand, op.time + 1))

    def _bring(self, need: Need) -> None:
        need.since = need.start
        self.brings.setdefault(need.operand, []).append(need)
        self.contested.setdefault(need.operand.value.family, []).append(need)

    def _add_writes(self, family: int, needs: list[Need]) -> None:
        writes = self._writes[family]
        covered: list[Write | Need] = []
        position, times = 0, writes.times
        for since, end in sorted((need.since, need.end) for need in needs):
            position = bisect_left(times, since, position)
            while position < len(times) and times[position] <= end:
                covered.append(writes.event(position))
                self.brings.setdefault(writes.operands[position], []).append(covered[-1])
                position += 1
        if assign_lanes([*covered, *needs], lambda: _first_repeat(covered, needs)):
            self.laned.add(family)


def _takes_buffer(operand: Operand) -> bool:
    return bool(operand.targets) or operand.access.writes or operand.access.escapes


def _first_repeat(writes: list[Write | Need], needs: list[Need]) -> int:
    """The start of the first loop whose trips may give an event's symbols different values."""
    defined = min(need.start for need in needs)
    loops = (outermost_loop(event.operand.op.block, defined) for event in (*writes, *needs))
    return min((loop.start for loop in loops if loop), default=intervals.FOREVER)
