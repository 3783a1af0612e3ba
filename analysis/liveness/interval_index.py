"""The writes and live intervals of one alias set, indexed by time and by partition."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence

from inplace._analysis.liveness.intervals import LiveInterval, Write

_SMALL = 10  # events; up to here a scan is quicker than an index
_CHUNK_BITS = 5


class _Index:
    """Writes lie in sorted chunks of time, live intervals in cells at least as long as themselves."""

    __slots__ = ("cells", "chunks", "keys")

    def __init__(self) -> None:
        self.chunks: dict[int, list[Write]] = {}
        self.keys: list[int] = []  # negated, since sets mostly grow backward in time
        self.cells: dict[int, dict[int, list[LiveInterval]]] = {}

    def add(self, writes: Sequence[Write], intervals: Sequence[LiveInterval]) -> None:
        for write in writes:
            key = -(write.time >> _CHUNK_BITS)
            if key in self.chunks:
                self.chunks[key].append(write)
            else:
                self.chunks[key] = [write]
                insort(self.keys, key)
        for interval in intervals:
            level = (interval.until - interval.since | 15).bit_length()
            self.cells.setdefault(level, {}).setdefault(interval.since >> level, []).append(interval)

    def pairs(
        self, writes: Sequence[Write], intervals: Sequence[LiveInterval]
    ) -> Iterator[tuple[Write, LiveInterval] | None]:
        """None stands for a long interval that was looked at in vain, so that the caller can count the work."""
        for write in writes:
            time = write.time
            for level, cells in self.cells.items():
                for key in (time >> level, (time >> level) - 1):
                    for interval in cells.get(key, ()):
                        if interval.since <= time <= interval.until:
                            yield write, interval
                        elif level > _CHUNK_BITS + 2:
                            yield None
        keys = self.keys
        for interval in intervals:
            since, end = interval.since, interval.until
            position = bisect_left(keys, -(end >> _CHUNK_BITS))
            while position < len(keys) and -keys[position] >= since >> _CHUNK_BITS:
                for write in self.chunks[keys[position]]:
                    if since <= write.time <= end:
                        yield write, interval
                position += 1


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

    def pairs(self, smaller: IntervalIndex) -> Iterator[tuple[Write, LiveInterval] | None]:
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

    def _pairs_by_partition(self, smaller: IntervalIndex) -> Iterator[tuple[Write, LiveInterval] | None]:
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
