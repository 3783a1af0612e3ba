"""The writes and live intervals of one alias set, indexed by time and by partition."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence
from operator import attrgetter

from inplace._analysis.liveness.intervals import LiveInterval, Write

_SMALL = 10  # events; up to here a scan is quicker than an index
_CHUNK_BITS = 5
_since = attrgetter("since")


class _Index:
    """Writes lie in sorted chunks of time, and so do short live intervals. Long ones form a centred interval tree."""

    __slots__ = ("chunks", "keys", "long", "short")

    def __init__(self) -> None:
        self.chunks: dict[int, list[Write]] = {}
        self.keys: list[int] = []  # negated, since sets mostly grow backward in time
        self.short: dict[int, list[LiveInterval]] = {}
        # By level and cell, those that cross the cell's middle: the earliest start first, and the latest end first.
        self.long: dict[int, dict[int, tuple[list[LiveInterval], list[LiveInterval]]]] = {}

    def add(self, writes: Sequence[Write], intervals: Sequence[LiveInterval]) -> None:
        for write in writes:
            key = -(write.time >> _CHUNK_BITS)
            if key in self.chunks:
                self.chunks[key].append(write)
            else:
                self.chunks[key] = [write]
                insort(self.keys, key)
        for interval in intervals:
            if (interval.until - interval.since) >> _CHUNK_BITS == 0:
                self.short.setdefault(interval.since >> _CHUNK_BITS, []).append(interval)
            else:
                level = (interval.since ^ interval.until).bit_length()
                by_start, by_end = self.long.setdefault(level, {}).setdefault(interval.since >> level, ([], []))
                insort(by_start, interval, key=_since)
                insort(by_end, interval, key=_latest_first)

    def pairs(self, writes: Sequence[Write], intervals: Sequence[LiveInterval]) -> Iterator[tuple[Write, LiveInterval]]:
        for write in writes:
            time = write.time
            for key in (time >> _CHUNK_BITS, (time >> _CHUNK_BITS) - 1):
                for interval in self.short.get(key, ()):
                    if interval.since <= time <= interval.until:
                        yield write, interval
            for level, cells in self.long.items():
                if cell := cells.get(time >> level):
                    for interval in cell[time >> level - 1 & 1]:
                        if not interval.since <= time <= interval.until:
                            break
                        yield write, interval
        keys = self.keys
        for interval in intervals:
            since, end = interval.since, interval.until
            position = bisect_left(keys, -(end >> _CHUNK_BITS))
            while position < len(keys) and -keys[position] >= since >> _CHUNK_BITS:
                for write in self.chunks[keys[position]]:
                    if since <= write.time <= end:
                        yield write, interval
                position += 1


def _latest_first(interval: LiveInterval) -> int:
    return -interval.until


class IntervalIndex:
    __slots__ = ("_all", "_partitions", "has_partitions", "intervals", "size", "writes")

    def __init__(self, writes: list[Write], intervals: list[LiveInterval], has_partitions: bool) -> None:
        self.writes, self.intervals, self.has_partitions = writes, intervals, has_partitions
        self.size = len(writes) + len(intervals)
        self._all: _Index | None = None
        self._partitions: dict[int | None, _Index] | None = None  # None keys the events that are in no partition

    def absorb(self, other: IntervalIndex) -> None:
        self.writes += other.writes
        self.intervals += other.intervals
        self.size += other.size
        if self._all is not None:
            self._all.add(other.writes, other.intervals)
        if self._partitions is not None:
            other._sort_into(self._partitions)

    def pairs(self, smaller: IntervalIndex) -> Iterator[tuple[Write, LiveInterval]]:
        """Each write of one with each live interval of the other that covers it, unless their partitions differ."""
        if self.size <= _SMALL:
            found = [(w, n) for w in smaller.writes for n in self.intervals if n.since <= w.time <= n.until]
            if self.writes:
                found += [(w, n) for w in self.writes for n in smaller.intervals if n.since <= w.time <= n.until]
            return iter([(w, n) for w, n in found if n.partition in (None, w.partition)] if found else found)
        return (
            self._pairs_by_partition(smaller)
            if self.has_partitions
            else self._whole().pairs(smaller.writes, smaller.intervals)
        )

    def _pairs_by_partition(self, smaller: IntervalIndex) -> Iterator[tuple[Write, LiveInterval]]:
        for write in smaller.writes:
            for index in self._indices(write.partition):
                yield from index.pairs((write,), ())
        for interval in smaller.intervals:
            for index in self._indices(interval.partition):
                yield from index.pairs((), (interval,))

    def _whole(self) -> _Index:
        if self._all is None:
            self._all = _Index()
            self._all.add(self.writes, self.intervals)
        return self._all

    def _indices(self, partition: int | None) -> list[_Index]:
        if partition is None:
            return [self._whole()]
        if self._partitions is None:
            self._partitions = {}
            self._sort_into(self._partitions)
        return [self._partitions[key] for key in (partition, None) if key in self._partitions]

    def _sort_into(self, partitions: dict[int | None, _Index]) -> None:
        for write in self.writes:
            (partitions.get(write.partition) or partitions.setdefault(write.partition, _Index())).add((write,), ())
        for interval in self.intervals:
            (partitions.get(interval.partition) or partitions.setdefault(interval.partition, _Index())).add(
                (), (interval,)
            )
