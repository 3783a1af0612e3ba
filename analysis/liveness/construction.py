"""Collect a function's events, leaving out those that can meet no other.

Whether a write and a live interval conflict does not depend on the decisions; only whether they are in one
set does. So a live interval is first held against the next few writes of its may-alias class, and most end there.
One that covers many writes is cut into the pieces that can meet any: by the arms of branches, and by location.
In a may-alias class with no live interval left, no operand has to be searched for.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial
from itertools import pairwise

from inplace._analysis.aliasing.footprints import Footprints
from inplace._analysis.aliasing.placement import Placement
from inplace._analysis.graph.flow import start_of_other_arm
from inplace._analysis.liveness import intervals
from inplace._analysis.liveness.first_writes import FirstWrites
from inplace._analysis.liveness.intervals import Kind, LiveInterval, Write
from inplace._analysis.liveness.writes import Writes
from inplace._analysis.model.boxes import Residue
from inplace._analysis.model.program import Control, Function, Op, Operand, Value, first_of_relay
from inplace._analysis.model.windows import is_stable

_MAX_SCREENED = 4  # writes that a live interval is held against in advance
_MANY = 16  # writes; a live interval that covers fewer is not cut


class LiveIntervals:
    def __init__(
        self,
        function: Function,
        placement: Placement,
        settled: Container[Operand],
        is_suspect: Callable[[Write, LiveInterval], bool],
        residue: Residue | None = None,
    ) -> None:
        """`settled` holds the operands that are already out of place. `is_suspect` is the cheap test for a conflict."""
        self.intervals: dict[Value, list[LiveInterval]] = {}  # in a value's set from the start
        self.brings: dict[Operand, list[Write | LiveInterval]] = {}  # in the set once the operand is in place
        self.contested: dict[int, list[LiveInterval]] = {}  # the may-alias classes in which a conflict is possible
        self.partitioned: set[int] = set()  # the may-alias classes whose events have partitions
        self._is_suspect, self._first_writes = is_suspect, FirstWrites()
        self._writes: dict[int, Writes] = defaultdict(partial(Writes, Footprints(function.operands, residue)))
        self._has_proofs = residue is not None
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
        if len(writers) > 1:
            self._add_shared_ops(writers)
        if transfers:
            self._add_holds(function, transfers)
        for alias_class, live_intervals in self.contested.items():
            self._add_writes(alias_class, live_intervals)

    def _add_intervals(self, function: Function) -> None:
        alias_classes, end_of_interval, made_by_all = self._writes, intervals.end_of_interval, _MadeByAll()
        inits: list[Operand] = []  # of parallel loops
        parallel, return_ = Control.PARALLEL, Control.RETURN  # an enum's members are slow to look up
        for operand in function.operands:
            value = operand.value
            if value.alias_class not in alias_classes:
                continue
            if operand.op.control is parallel:
                inits.append(operand)
            if operand.access.escapes:
                self._bring(intervals.live_after(operand))
            if operand.op.control is return_ and operand.index >= 0 and operand.op.operands[-1].index < 0:
                self._bring(intervals.live_during(operand, operand.op.time + 1))  # memory changes after the return
            if (operand.needs or (operand.access.reads and value.alias_class in self._freed)) and not value.is_memory:
                start, writes = value.time, alias_classes[value.alias_class]
                if value.op is not None and len(value.op.results) == 1 == len(value.sources):
                    start += value.op.callee is None or len(value.op.operands) == 1  # the write then is its own
                elif value.op is not None and value.op.callee:
                    start += first_of_relay(value) in made_by_all[value.op]
                position = bisect_left(writes.times, start)
                if position < len(writes.times) and writes.times[position] <= end_of_interval(operand):
                    self._add(intervals.interval_of(operand), writes, position)
            elif operand.op.callee and operand.access.reads and not operand.access.writes:
                # The callee does not know that it is undefined, and may copy from it to another argument.
                interval, writes = intervals.live_during(operand, operand.op.time + 1), alias_classes[value.alias_class]
                self._add(interval, writes, bisect_left(writes.times, interval.start))
        for operand in reversed(inits):  # an outer loop then passes over the writes of an inner one at once
            self._add_shared(intervals.live_shared(operand))

    def _add(self, interval: LiveInterval, writes: Writes, first: int) -> None:
        """Keep what may conflict of a live interval, which covers the writes from the position `first` on."""
        times, operand = writes.times, interval.operand
        end = bisect_right(times, interval.end, first)
        if end - first <= _MANY:
            pieces = self._screen(interval, writes, times, range(len(times)), first, end)
        else:
            pieces = list(self._cut(interval, writes, _past_own_window(interval, writes, first, end), end))
        if pieces:
            self.intervals.setdefault(operand.value, []).extend(pieces)
            self.contested.setdefault(operand.value.alias_class, []).extend(pieces)

    def _cut(self, interval: LiveInterval, writes: Writes, first: int, end: int) -> Iterator[LiveInterval]:
        for low, high in writes.leading_to(interval, first, end):
            low = max(low, first)
            for piece in self._screen(interval, writes, writes.times, range(len(writes.times)), low, high):
                partitions = writes.partitions_met(piece) if high - low > _MANY else None
                if partitions is None:
                    yield piece
                elif self._has_proofs:  # the index may rest on a proof, which one comparison puts in the reason
                    yield interval.piece(
                        piece.since, piece.since, writes.event(bisect_left(writes.times, piece.since)).partition
                    )
                for number, times, positions in partitions or ():
                    span = bisect_left(times, piece.since), bisect_right(times, piece.until)
                    yield from self._screen(interval, writes, times, positions, *span, number)

    def _screen(
        self,
        interval: LiveInterval,
        writes: Writes,
        times: list[int],
        positions: Sequence[int],
        at: int,
        end: int,
        partition: int | None = None,
    ) -> list[LiveInterval]:
        """The piece from the first of these writes that the live interval may conflict with, if there is one."""
        tests = 0
        while at < end:
            if resume := start_of_other_arm(interval.operand.op, times[at], interval.start):
                at = bisect_left(times, resume, at)
            elif tests < _MAX_SCREENED and self._is_harmless(writes.event(positions[at]), interval):
                at, tests = at + 1, tests + 1
            elif (resume := self._first_writes.skip(interval, writes.times, times[at])) > times[at]:
                at, tests = bisect_left(times, resume, at), 0
            else:
                return [interval.piece(times[at], times[end - 1], partition)]
        return []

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

    def _add_shared(self, interval: LiveInterval) -> None:
        """Writes through the shared tensor itself are what the loop is for."""
        writes = self._writes[interval.operand.value.alias_class]
        first, end = bisect_left(writes.times, interval.start), bisect_right(writes.times, interval.end)
        if writes.first_outside(interval.location, first, end) < end:
            self._bring(interval)

    def _bring(self, interval: LiveInterval) -> None:
        alias_class = interval.operand.value.alias_class
        interval.since, interval.until = interval.start, interval.end
        pieces, writes = [interval], self._writes[alias_class]
        covered = bisect_right(writes.times, interval.end) - bisect_left(writes.times, interval.start)
        if covered > _MANY and (partitions := writes.partitions_met(interval)) is not None:
            pieces = [interval.piece(interval.start, interval.end, partition.number) for partition in partitions]
        self.brings.setdefault(interval.operand, []).extend(pieces)
        self.contested.setdefault(alias_class, []).extend(pieces)

    def _add_writes(self, alias_class: int, live_intervals: list[LiveInterval]) -> None:
        writes = self._writes[alias_class]
        position, times = 0, writes.times
        for since, until in sorted((interval.since, interval.until) for interval in live_intervals):
            position = bisect_left(times, since, position)
            while position < len(times) and times[position] <= until:
                self.brings.setdefault(writes.operands[position], []).append(writes.event(position))
                position += 1
        if any(interval.partition is not None for interval in live_intervals):
            self.partitioned.add(alias_class)


def _past_own_window(interval: LiveInterval, writes: Writes, first: int, end: int) -> int:
    """An insert needs nothing of the window that it overwrites, where all the loops of a tiled nest write."""
    operand = interval.operand
    window, access = operand.window, operand.access
    if window is None or access.reads or not access.overwrites or not is_stable(window, writes.horizon(interval.start)):
        return first
    return writes.first_outside(operand.value.location.at(window), first, end)


class _MadeByAll(dict[Op, set[Value]]):
    """For a call, the results that each of its writes is a part of making, so that none of those harms them."""

    def __missing__(self, call: Op) -> set[Value]:
        made = [set(o.targets) for o in call.operands if o.access.writes and not o.value.is_memory]
        return self.setdefault(call, set.intersection(*made) if made else set())


def _takes_buffer(operand: Operand) -> bool:
    return bool(operand.targets) or operand.access.writes or operand.access.escapes
