"""The writes and needs of one alias set, indexed by time and by lane."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence

from inplace._analysis.liveness.intervals import Need, Write

_SMALL = 10  # events; up to here a scan is quicker than an index
_CHUNK_BITS = 5


class _Index:
    """Writes lie in sorted chunks of time, needs in cells at least as long as themselves."""

    __slots__ = ("cells", "chunks", "keys")

    def __init__(self) -> None:
        self.chunks: dict[int, list[Write]] = {}
        self.keys: list[int] = []  # negated, since sets mostly grow backward in time
        self.cells: dict[int, dict[int, list[Need]]] = {}

    def add(self, writes: Sequence[Write], needs: Sequence[Need]) -> None:
        for write in writes:
            key = -(write.time >> _CHUNK_BITS)
            if key in self.chunks:
                self.chunks[key].append(write)
            else:
                self.chunks[key] = [write]
                insort(self.keys, key)
        for need in needs:
            level = (need.end - need.since | 15).bit_length()
            self.cells.setdefault(level, {}).setdefault(need.since >> level, []).append(need)

    def pairs(self, writes: Sequence[Write], needs: Sequence[Need]) -> Iterator[tuple[Write, Need] | None]:
        """None stands for a long need that was looked at in vain, so that the caller can count the work."""
        for write in writes:
            time = write.time
            for level, cells in self.cells.items():
                for key in (time >> level, (time >> level) - 1):
                    for need in cells.get(key, ()):
                        if need.since <= time <= need.end:
                            yield write, need
                        elif level > _CHUNK_BITS + 2:
                            yield None
        keys = self.keys
        for need in needs:
            since, end = need.since, need.end
            position = bisect_left(keys, -(end >> _CHUNK_BITS))
            while position < len(keys) and -keys[position] >= since >> _CHUNK_BITS:
                for write in self.chunks[keys[position]]:
                    if since <= write.time <= end:
                        yield write, need
                position += 1


class Timeline:
    __slots__ = ("_all", "_lanes", "has_lanes", "needs", "size", "writes")

    def __init__(self, writes: list[Write], needs: list[Need], has_lanes: bool) -> None:
        self.writes, self.needs, self.has_lanes = writes, needs, has_lanes
        self.size = len(writes) + len(needs)
        self._all: _Index | None = None
        self._lanes: dict[int | None, _Index] | None = None  # None keys the events that are in no lane

    def absorb(self, other: Timeline) -> None:
        self.writes += other.writes
        self.needs += other.needs
        self.size += other.size
        if self._all is not None:
            self._all.add(other.writes, other.needs)
        if self._lanes is not None:
            other._sort_into(self._lanes)

    def pairs(self, smaller: Timeline) -> Iterator[tuple[Write, Need] | None]:
        """Each write of one with each need of the other that covers it, unless their lanes differ."""
        if self.size <= _SMALL:
            found = [(w, n) for w in smaller.writes for n in self.needs if n.since <= w.time <= n.end]
            if self.writes:
                found += [(w, n) for w in self.writes for n in smaller.needs if n.since <= w.time <= n.end]
            return iter(found)
        return self._pairs_by_lane(smaller) if self.has_lanes else self._whole().pairs(smaller.writes, smaller.needs)

    def _pairs_by_lane(self, smaller: Timeline) -> Iterator[tuple[Write, Need] | None]:
        for write in smaller.writes:
            for index in self._indices(write.lane):
                yield from index.pairs((write,), ())
        for need in smaller.needs:
            for index in self._indices(need.lane):
                yield from index.pairs((), (need,))

    def _whole(self) -> _Index:
        if self._all is None:
            self._all = _Index()
            self._all.add(self.writes, self.needs)
        return self._all

    def _indices(self, lane: int | None) -> list[_Index]:
        if lane is None:
            return [self._whole()]
        if self._lanes is None:
            self._lanes = {}
            self._sort_into(self._lanes)
        return [self._lanes[key] for key in (lane, None) if key in self._lanes]

    def _sort_into(self, lanes: dict[int | None, _Index]) -> None:
        for write in self.writes:
            (lanes.get(write.lane) or lanes.setdefault(write.lane, _Index())).add((write,), ())
        for need in self.needs:
            (lanes.get(need.lane) or lanes.setdefault(need.lane, _Index())).add((), (need,))
