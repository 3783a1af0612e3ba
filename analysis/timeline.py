"""The writes and needs of one alias set, indexed by time and by lane."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator

from analysis.events import Need, Write

_SMALL = 12  # events; up to here a scan is quicker than an index
_CHUNK_BITS = 7


class _Index:
    """Writes lie in sorted chunks of time, needs in cells at least as long as themselves."""

    __slots__ = ("cells", "chunks", "keys")

    def __init__(self) -> None:
        self.chunks: dict[int, list[Write]] = {}
        self.keys: list[int] = []
        self.cells: dict[int, dict[int, list[Need]]] = {}

    def add_write(self, write: Write) -> None:
        key = write.time >> _CHUNK_BITS
        if key in self.chunks:
            self.chunks[key].append(write)
        else:
            self.chunks[key] = [write]
            insort(self.keys, key)

    def add_need(self, need: Need) -> None:
        level = max((need.end - need.start).bit_length(), 4)
        self.cells.setdefault(level, {}).setdefault(need.start >> level, []).append(need)

    def writes_in(self, need: Need) -> Iterator[Write]:
        start, end, keys = need.start, need.end, self.keys
        for position in range(bisect_left(keys, start >> _CHUNK_BITS), len(keys)):
            if keys[position] << _CHUNK_BITS > end:
                return
            for write in self.chunks[keys[position]]:
                if start <= write.time <= end:
                    yield write

    def needs_at(self, time: int) -> Iterator[Need | None]:
        """None stands for a need that was looked at in vain, so that the caller can count the work."""
        for level, cells in self.cells.items():
            cell = time >> level
            for key in (cell, cell - 1):
                for need in cells.get(key, ()):
                    if need.start <= time <= need.end:
                        yield need
                    elif level > _CHUNK_BITS:
                        yield None


class Timeline:
    __slots__ = ("_all", "_lanes", "needs", "writes")

    def __init__(self) -> None:
        self.writes: list[Write] = []
        self.needs: list[Need] = []
        self._all: _Index | None = None
        self._lanes: dict[int | None, _Index] | None = None  # None keys the events that are in no lane

    def size(self) -> int:
        return len(self.writes) + len(self.needs)

    def absorb(self, other: Timeline) -> None:
        self.writes += other.writes
        self.needs += other.needs
        if self._all is not None:
            for write in other.writes:
                self._all.add_write(write)
            for need in other.needs:
                self._all.add_need(need)
        if self._lanes is not None:
            other._sort_into(self._lanes)

    def pairs(self, smaller: Timeline) -> Iterator[tuple[Write, Need] | None]:
        """Each write of one with each need of the other that covers it, unless their lanes differ."""
        if self.size() <= _SMALL:
            for writes, needs in ((smaller.writes, self.needs), (self.writes, smaller.needs)):
                for write in writes:
                    for need in needs:
                        if need.start <= write.time <= need.end:
                            yield write, need
            return
        for write in smaller.writes:
            for index in self._indices(write.lane):
                for found in index.needs_at(write.time):
                    yield found and (write, found)
        for need in smaller.needs:
            for index in self._indices(need.lane):
                for write in index.writes_in(need):
                    yield write, need

    def _indices(self, lane: int | None) -> list[_Index]:
        if lane is not None:
            if self._lanes is None:
                self._lanes = {}
                self._sort_into(self._lanes)
            return [self._lanes[key] for key in (lane, None) if key in self._lanes]
        if self._all is None:
            self._all = _Index()
            for write in self.writes:
                self._all.add_write(write)
            for need in self.needs:
                self._all.add_need(need)
        return [self._all]

    def _sort_into(self, lanes: dict[int | None, _Index]) -> None:
        for write in self.writes:
            (lanes.get(write.lane) or lanes.setdefault(write.lane, _Index())).add_write(write)
        for need in self.needs:
            (lanes.get(need.lane) or lanes.setdefault(need.lane, _Index())).add_need(need)
