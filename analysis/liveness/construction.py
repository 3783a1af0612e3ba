"""Collect a function's events, leaving out those that can meet no other.

Whether a write and a live interval conflict does not depend on the decisions; only whether they are in one
set does. So a live interval is first held against the next few writes of its may-alias class, and most end there.
In a may-alias class with no live interval left, no operand has to be searched for.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Container
from itertools import pairwise

from inplace._analysis.aliasing.placement import Placement
from inplace._analysis.graph.flow import outermost_loop, start_of_other_arm
from inplace._analysis.liveness import intervals
from inplace._analysis.liveness.first_writes import FirstWrites
from inplace._analysis.liveness.intervals import Kind, LiveInterval, Write
from inplace._analysis.liveness.partitions import assign_partitions
from inplace._analysis.model.program import Control, Function, Operand, Value

_MAX_SCREENED = 4  # writes that a live interval is held against in advance


class _Writes:
    """Those of one may-alias class, in order of time. Only a write that some live interval covers gets an event."""

    __slots__ = ("made", "operands", "times")

    def __init__(self) -> None:
        self.times: list[int] = []
        self.operands: list[Operand] = []
        self.made: dict[int, Write] = {}

    def event(self, position: int) -> Write:
        write = self.made.get(position)
        if write is None:
            operand = self.operands[position]
            write = intervals.write_of(operand) if operand.access.writes else intervals.transfer_of(operand)
            self.made[position] = write
        return write


class LiveIntervals:
    def __init__(
        self,
        function: Function,
        placement: Placement,
        settled: Container[Operand],
        is_suspect: Callable[[Write, LiveInterval], bool],
    ) -> None:
        """`settled` holds the operands that are already out of place. `is_suspect` is the cheap test for a conflict."""
        self.intervals: dict[Value, list[LiveInterval]] = {}  # in a value's set from the start
        self.brings: dict[Operand, list[Write | LiveInterval]] = {}  # in the set once the operand is in place
        self.contested: dict[int, list[LiveInterval]] = {}  # the may-alias classes in which a conflict is possible
        self.partitioned: set[int] = set()  # the may-alias classes whose events have partitions
        self._is_suspect, self._first_writes = is_suspect, FirstWrites()
        self._writes: dict[int, _Writes] = defaultdict(_Writes)
        transfers = placement.transfers
        writers = [o for o in function.operands if (o.access.writes or o in transfers) and o not in settled]
        for operand in writers:
            writes = self._writes[operand.value.alias_class]
            writes.times.append(operand.op.time + 1 if operand.access.writes else intervals.edge_time(operand))
            writes.operands.append(operand)
        frees = [operand for operand in writers if operand.access.frees]
        self._freed = {operand.value.alias_class for operand in frees}
        if frees:
            self._add_uses_after_free(function, frees)
        if writers:
            self._add_intervals(function)
            self._add_shared_ops(writers)
        if transfers:
            self._add_holds(function, transfers)
        for alias_class, live_intervals in self.contested.items():
            self._add_writes(alias_class, live_intervals)

    def _add_intervals(self, function: Function) -> None:
        alias_classes, end_of_interval = self._writes, intervals.end_of_interval
        for operand in function.operands:
            value = operand.value
            if value.alias_class not in alias_classes:
                continue
            if operand.op.control is Control.PARALLEL:
                self._bring(intervals.live_shared(operand))
            if operand.access.escapes:
                self._bring(intervals.live_after(operand))
            if operand.op.control is Control.RETURN and operand.index >= 0 and operand.op.operands[-1].index < 0:
                self._bring(intervals.live_during(operand, operand.op.time + 1))  # memory changes after the return
            if (operand.needs or (operand.access.reads and value.alias_class in self._freed)) and not value.is_memory:
                start, writes = value.time, alias_classes[value.alias_class]
                if value.op is not None and len(value.op.results) == 1 == len(value.sources):
                    start += value.op.callee is None or len(value.op.operands) == 1  # the write then is its own
                position = bisect_left(writes.times, start)
                if position < len(writes.times) and writes.times[position] <= end_of_interval(operand):
                    self._screen(intervals.interval_of(operand), writes, position)
            elif operand.op.callee and operand.access.reads and not operand.access.writes:
                # The callee does not know that it is undefined, and may copy from it to another argument.
                interval, writes = intervals.live_during(operand, operand.op.time + 1), alias_classes[value.alias_class]
                self._screen(interval, writes, bisect_left(writes.times, interval.start))

    def _screen(self, interval: LiveInterval, writes: _Writes, position: int) -> None:
        """Keep the live interval from the first write on that it may conflict with, if there is one."""
        times, tests = writes.times, 0
        while position < len(times) and times[position] <= interval.end:
            if resume := start_of_other_arm(interval.operand.op, times[position], interval.start):
                position = bisect_left(times, resume, position)
            elif tests < _MAX_SCREENED and self._is_harmless(writes.event(position), interval):
                position, tests = position + 1, tests + 1
            elif (resume := self._first_writes.skip(interval, times, times[position])) > times[position]:
                position, tests = bisect_left(times, resume, position), 0
            else:
                interval.since = times[position]
                self.intervals.setdefault(interval.operand.value, []).append(interval)
                self.contested.setdefault(interval.operand.value.alias_class, []).append(interval)
                return

    def _is_harmless(self, write: Write, interval: LiveInterval) -> bool:
        """A walk through merges is left until the two meet in one set, which most never do."""
        a, b = write.location.base, interval.location.base
        return (a is b or not (a.sources and b.sources)) and not self._is_suspect(write, interval)

    def _add_uses_after_free(self, function: Function, frees: list[Operand]) -> None:
        """A buffer cannot be freed while a value will still use it in place, even if it needs none of the contents."""
        times: dict[int, list[int]] = defaultdict(list)
        for free in frees:
            times[free.value.alias_class].append(free.op.time + 1)
        for operand in function.operands:
            if operand.value.alias_class in times and _takes_buffer(operand) and not operand.value.is_memory:
                self._hold(operand, times[operand.value.alias_class])

    def _hold(self, operand: Operand, times: list[int]) -> None:
        """The operand needs its value's buffer, if one of the times comes between the definition and the use."""
        position = bisect_left(times, operand.value.time)
        if position < len(times) and times[position] <= intervals.end_of_interval(operand):
            self._bring(intervals.interval_of(operand, Kind.BUFFER))

    def _add_holds(self, function: Function, transfers: set[Operand]) -> None:
        """A buffer cannot be transferred while an older value will still use it in place, nor twice at once."""
        times: dict[int, list[int]] = defaultdict(list)
        edges: dict[tuple[int, int], list[Operand]] = {}
        for operand in function.operands:
            if operand in transfers:
                times[operand.value.alias_class].append(intervals.edge_time(operand))
                edges[intervals.edge_time(operand), operand.value.alias_class] = []
        for operand in function.operands:
            value = operand.value
            if value.alias_class not in times or not _takes_buffer(operand):
                continue
            if (
                operand.op.control is Control.JUMP
                and (key := (intervals.edge_time(operand), value.alias_class)) in edges
            ):
                edges[key].append(operand)
            if value.is_memory:
                self._bring(LiveInterval(operand, Kind.BORROWED, 0, intervals.FOREVER, value.location))
            else:
                self._hold(operand, times[value.alias_class])
        for (time, _), operands in edges.items():
            for operand in operands if len(operands) > 1 else ():
                self._bring(intervals.live_during(operand, time))

    def _add_shared_ops(self, writers: list[Operand]) -> None:
        """Two operands of one op may not both be written through one buffer."""
        for op in dict.fromkeys(a.op for a, b in pairwise(writers) if a.op is b.op):
            for operand in op.operands:
                if operand.access.writes:
                    self._bring(intervals.live_during(operand, op.time + 1))

    def _bring(self, interval: LiveInterval) -> None:
        interval.since = interval.start
        self.brings.setdefault(interval.operand, []).append(interval)
        self.contested.setdefault(interval.operand.value.alias_class, []).append(interval)

    def _add_writes(self, alias_class: int, live_intervals: list[LiveInterval]) -> None:
        writes = self._writes[alias_class]
        covered: list[Write | LiveInterval] = []
        position, times = 0, writes.times
        for since, end in sorted((interval.since, interval.end) for interval in live_intervals):
            position = bisect_left(times, since, position)
            while position < len(times) and times[position] <= end:
                covered.append(writes.event(position))
                self.brings.setdefault(writes.operands[position], []).append(covered[-1])
                position += 1
        if assign_partitions([*covered, *live_intervals], lambda: _first_repeat(covered, live_intervals)):
            self.partitioned.add(alias_class)


def _takes_buffer(operand: Operand) -> bool:
    return bool(operand.targets) or operand.access.writes or operand.access.escapes


def _first_repeat(writes: list[Write | LiveInterval], live_intervals: list[LiveInterval]) -> int:
    """The start of the first loop whose trips may give an event's symbols different values."""
    defined = min(interval.start for interval in live_intervals)
    loops = (outermost_loop(event.operand.op.block, defined) for event in (*writes, *live_intervals))
    return min((loop.start for loop in loops if loop), default=intervals.FOREVER)
