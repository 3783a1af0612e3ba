"""Give buffers offsets in one arena, so that those alive together do not overlap.

The problem is NP-hard. We try several orders, keep the best, and stop at one that meets the lower bound.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence
from typing import NamedTuple

PAIRS_PER_BUFFER = 64
PAIRS_AT_LEAST = 100_000
"""Greedy placement looks at each pair of buffers that are alive together, so it is skipped where those abound."""
RETRIES = 16
RETRIED_PLACEMENTS = 200_000
"""Retries gain a few per cent at most, so huge functions get fewer."""


class Buffer(NamedTuple):
    first: int
    last: int  # inclusive
    size: int


class Packing(NamedTuple):
    offsets: list[int]
    size: int
    lower_bound: int  # the most bytes alive at once


def pack(buffers: Sequence[Buffer], alignment: int) -> Packing:
    padded = [Buffer(first, last, -(-size // alignment) * alignment) for first, last, size in buffers]
    goal = most_alive(padded)
    best: list[int] = []
    best_size = None
    for offsets in _attempts(padded):
        size = _extent(buffers, offsets)
        if best_size is None or size < best_size:
            best, best_size = offsets, size
        if size <= goal:
            break
    return Packing(best, best_size or 0, most_alive(buffers))


def most_alive(buffers: Sequence[Buffer]) -> int:
    alive = most = 0
    for _, ends, index in _events(buffers):
        alive += -buffers[index].size if ends else buffers[index].size
        most = max(most, alive)
    return most


def _events(buffers: Sequence[Buffer]) -> list[tuple[int, bool, int]]:
    events = [(buffer.first, False, index) for index, buffer in enumerate(buffers)]
    events += ((buffer.last, True, index) for index, buffer in enumerate(buffers))
    return sorted(events)


def _extent(buffers: Sequence[Buffer], offsets: list[int]) -> int:
    return max((offset + buffer.size for offset, buffer in zip(offsets, buffers, strict=True)), default=0)


def _attempts(buffers: list[Buffer]) -> Iterator[list[int]]:
    yield _simulate_heap(buffers)
    yield _simulate_heap([Buffer(-last, -first, size) for first, last, size in buffers])
    rivals = _find_rivals(buffers)
    if rivals is None:
        return
    crowd = [buffer.size + sum(buffers[first].size for first in rivals[index]) for index, buffer in enumerate(buffers)]
    rankings: list[list[tuple[int, int]]] = [
        [(-size, first - last) for first, last, size in buffers],
        [(-size, first) for first, _, size in buffers],
        [(first - last, -size) for first, last, size in buffers],
        [((first - last - 1) * size, first) for first, last, size in buffers],
        [(-bytes_around, -buffer.size) for bytes_around, buffer in zip(crowd, buffers, strict=True)],
    ]
    tried = []
    for ranking in rankings:
        order = sorted(range(len(buffers)), key=ranking.__getitem__)
        offsets = _place_in_order(buffers, rivals, order)
        tried.append((_extent(buffers, offsets), order, offsets))
        yield offsets

    # Buffers that stick out were placed too late: let them go first.
    goal = most_alive(buffers)
    retries = min(RETRIES, RETRIED_PLACEMENTS // (len(tried) * len(buffers)))
    for _, order, offsets in sorted(tried, key=lambda attempt: attempt[0]):
        for _ in range(retries):
            fits = [offset + buffer.size <= goal for offset, buffer in zip(offsets, buffers, strict=True)]
            order.sort(key=fits.__getitem__)
            offsets = _place_in_order(buffers, rivals, order)
            yield offsets


def _find_rivals(buffers: list[Buffer]) -> list[list[int]] | None:
    """For each buffer, those alive with it. None if there are too many."""
    budget = PAIRS_AT_LEAST + PAIRS_PER_BUFFER * len(buffers)
    rivals: list[list[int]] = [[] for _ in buffers]
    alive: dict[int, None] = {}
    for _, ends, index in _events(buffers):
        if ends:
            del alive[index]
            continue
        budget -= len(alive)
        if budget < 0:
            return None
        rivals[index] += alive
        for first in alive:
            rivals[first].append(index)
        alive[index] = None
    return rivals


def _place_in_order(buffers: list[Buffer], rivals: list[list[int]], order: list[int]) -> list[int]:
    """Put each buffer into the lowest gap that its rivals leave."""
    spans = [(0, 0)] * len(buffers)
    for index in order:
        size, offset = buffers[index].size, 0
        for start, end in sorted([spans[first] for first in rivals[index]]):
            if start - offset >= size:
                break
            if end > offset:
                offset = end
        spans[index] = offset, offset + size
    return [start for start, _ in spans]


def _simulate_heap(buffers: list[Buffer]) -> list[int]:
    """Allocate and free in order of time."""
    heap = _Heap()
    offsets = [0] * len(buffers)
    for _, ends, index in _events(buffers):
        if size := buffers[index].size:
            if ends:
                heap.free(offsets[index], offsets[index] + size)
            else:
                offsets[index] = heap.allocate(size)
    return offsets


class _Heap:
    """Best fit, with neighbouring gaps joined."""

    def __init__(self) -> None:
        self._top = 0
        self._gaps: list[tuple[int, int]] = []  # size and start, sorted
        self._end_of: dict[int, int] = {}
        self._start_of: dict[int, int] = {}

    def allocate(self, size: int) -> int:
        best = bisect_left(self._gaps, (size, 0))
        if best == len(self._gaps):
            self._top += size
            return self._top - size
        room, start = self._gaps[best]
        self._close(start, start + room)
        if room > size:
            self.free(start + size, start + room)
        return start

    def free(self, start: int, end: int) -> None:
        if (below := self._start_of.get(start)) is not None:
            self._close(below, start)
            start = below
        if (above := self._end_of.get(end)) is not None:
            self._close(end, above)
            end = above
        if end == self._top:
            self._top = start
        else:
            insort(self._gaps, (end - start, start))
            self._end_of[start], self._start_of[end] = end, start

    def _close(self, start: int, end: int) -> None:
        del self._gaps[bisect_left(self._gaps, (end - start, start))], self._end_of[start], self._start_of[end]
