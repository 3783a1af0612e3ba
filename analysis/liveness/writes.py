"""The writes of one may-alias class, indexed so that a live interval can pass over most that do it no harm."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from inplace._analysis.aliasing.footprints import Footprints
from inplace._analysis.aliasing.hulls import canonical, hull_of, lies_within
from inplace._analysis.graph.flow import outermost_loop
from inplace._analysis.liveness import intervals
from inplace._analysis.liveness.intervals import FOREVER, LiveInterval, Write
from inplace._analysis.model.boxes import TIME, BoxTree
from inplace._analysis.model.location import Location
from inplace._analysis.model.program import Control, Loop, Operand, Region

# A live interval is cut into few pieces, and so the number of events stays linear.
_PIECES = 8
_PIECES_PER_WRITE = 4


class _Gap(NamedTuple):
    """The positions of writes that stand in earlier arms of the branches around a region."""

    first: int
    end: int
    before: _Gap | None


class Partition(NamedTuple):
    """The writes to one canonical location."""

    number: int
    times: list[int]
    positions: list[int]


class Writes:
    """In order of time. Only a write that is asked about gets an event."""

    def __init__(self, footprints: Footprints) -> None:
        self.times: list[int] = []
        self.operands: list[Operand] = []
        self._footprints = footprints
        self._events: dict[int, Write] = {}
        self._gaps: dict[Region, _Gap | None] = {}
        self._runs: dict[int, tuple[int, Location]] = {}  # from the one position up to the other, all lie there
        self._pieces = 0

    def event(self, position: int) -> Write:
        write = self._events.get(position)
        if write is None:
            operand = self.operands[position]
            write = intervals.write_of(operand) if operand.access.writes else intervals.transfer_of(operand)
            self._events[position] = write
        return write

    def first_outside(self, location: Location, first: int, end: int) -> int:
        """The position of the first of these writes that may not lie within the location, or one past them all."""
        position = first
        while position < end:
            run = self._runs.get(position)
            if run and lies_within(run[1], location):
                position = run[0]
            elif _is_plain(write := self.event(position)) and lies_within(write.location, location):
                position += 1
            else:
                break
        if position > first:
            self._runs[first] = position, location
        return position

    def leading_to(self, interval: LiveInterval, first: int, end: int) -> Iterator[tuple[int, int]]:
        """These positions as ranges, without most writes that stand in other arms than the use does."""
        block = interval.operand.op.block
        loop = outermost_loop(block, interval.start)
        limit = min(end, bisect_left(self.times, loop.start)) if loop else end  # a loop leads from arm to arm
        gap, pieces = self._gap(block.region), 0
        while gap and gap.end > first and pieces < _PIECES:
            if gap.first < limit:
                yield min(gap.end, limit), end
                end, pieces = gap.first, pieces + 1
            gap = gap.before
        yield first, end

    def _gap(self, region: Region) -> _Gap | None:
        steps = []
        while region not in self._gaps and region.op is not None:
            steps.append((region, region.op))
            region = region.op.block.region
        gap = self._gaps.get(region)
        for region, op in reversed(steps):
            if op.control is Control.BRANCH:
                first, end = bisect_right(self.times, op.time + 1), bisect_left(self.times, region.blocks[0].start)
                if first < end:
                    gap = gap._replace(end=end) if gap and gap.end == first else _Gap(first, end, gap)
            self._gaps[region] = gap
        return gap

    def partitions_met(self, interval: LiveInterval) -> list[Partition] | None:
        """Those in which a write may touch the piece. None if they are many."""
        if len(self._partitions) == 1:
            return None
        ranges = self._footprints.of(interval.location, self.horizon(interval.start))
        ranges[TIME] = interval.since, interval.until
        most = _PIECES + max(0, min(_PIECES_PER_WRITE * len(self.times) - self._pieces, len(self._partitions) // 4))
        found = list(islice(self._tree.search(ranges), most + 1))
        self._pieces += len(found)
        return found if len(found) <= most else None

    def horizon(self, start: int) -> int:
        """Symbols that do not change from this time on are the same at any write after `start` and at its read."""
        position = bisect_right(self._loop_starts, start)
        return self._loop_starts[position] if position < len(self._loop_starts) else FOREVER

    @cached_property
    def _loop_starts(self) -> list[int]:
        loops: set[Loop] = set()
        for operand in self.operands:
            for loop in reversed(operand.op.block.loops):
                if loop in loops:
                    break
                loops.add(loop)
        return sorted(loop.start for loop in loops)

    @cached_property
    def _partitions(self) -> list[Partition]:
        found: dict[object, Partition] = {}
        for position, time in enumerate(self.times):
            write = self.event(position)
            hull = hull_of(write.location)
            key = hull.roots, hull.anywhere, _is_plain(write) and canonical(write.location)
            partition = found.get(key) or found.setdefault(key, Partition(len(found), [], []))
            partition.times.append(time)
            partition.positions.append(position)
            write.partition = partition.number
        return list(found.values())

    @cached_property
    def _tree(self) -> BoxTree[Partition]:
        boxes = []
        for partition in self._partitions:
            write = self.event(partition.positions[0])
            ranges = (self._footprints.of if _is_plain(write) else self._footprints.of_buffer)(write.location)
            boxes.append((ranges | {TIME: (partition.times[0], partition.times[-1])}, partition))
        return BoxTree(boxes)


def _is_plain(write: Write) -> bool:
    """A free or a transfer concerns more than the elements of its location."""
    return not write.is_transfer and not write.operand.access.frees
