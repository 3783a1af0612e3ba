"""When to allocate a buffer that is put together from pieces.

From then on its pieces can be computed in it, with no copy. But from then on all of it takes up memory.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeAlias

from inplace._analysis.buffers.packing import Buffer

Extra: TypeAlias = tuple[int, int, int]  # a range of time that excludes its end, and further bytes live in it

TOLERANCE = 1.1  # how far the peak may rise to save a copy
MAX_CHOICES = 24
MAX_PIECES = 16  # a buffer with more is allocated for the first


class Piece(NamedTuple):
    size: int
    starts: Sequence[int]  # the times from which it can be computed in the buffer, ascending
    copied_at: int  # if it is not
    needed_until: int


class Pressure:
    """The bytes live at each time, were a buffer no more than its pieces until it is complete."""

    def __init__(self, spans: Iterable[Buffer], end: int) -> None:
        self._end = end
        changes = [0] * (end + 2)
        for first, last, size in spans:
            if first <= min(last, end):
                changes[first] += size
                changes[min(last, end) + 1] -= size
        self._live = _Maxima(list(accumulate(changes)))
        self._least = self._live.maximum(0, end + 1)
        self._allowed = self._least * TOLERANCE

    def choose_point(self, whole: Buffer, pieces: Sequence[Piece]) -> int:
        """The time that copies least without raising the peak much; of those, the one that raises it least.

        `whole` is the buffer from when it is complete.
        """
        latest = min(piece.copied_at for piece in pieces)
        times = sorted({latest, *(time for piece in pieces for time in piece.starts if time < latest)})
        if len(pieces) > MAX_PIECES:
            return times[0]
        best = None
        for point in [times[0], *times[1:][-MAX_CHOICES:]]:
            placed = [piece for piece in pieces if piece.starts and piece.starts[-1] >= point]
            extras = [*_unfilled(whole, pieces, point), *self._held(whole, placed)]
            heights = [self._live.maximum(first, end) + extra for first, end, extra in extras]
            excess = sum(max(0, height - self._least) for height in heights)
            choice = max(self._allowed, *heights), -sum(piece.size for piece in placed), excess, point, extras
            best = min(best or choice, choice)
            if not excess:
                break
        assert best is not None
        self._allowed, _, _, point, extras = best
        for first, end, extra in extras:
            self._live.add(first, end, extra)
        return point

    def _held(self, whole: Buffer, placed: Sequence[Piece]) -> Iterator[Extra]:
        """A piece that lives in the buffer takes no room of its own. If it outlives the buffer, it keeps all of it."""
        if piece := max(placed, key=lambda piece: piece.needed_until, default=None):
            end = min(piece.needed_until, self._end) + 1
            middle = min(whole.last + 1, end)
            ranges = (whole.first + 2, middle, -piece.size), (middle, end, whole.size - piece.size)
            yield from (extra for extra in ranges if extra[0] < extra[1])


def _unfilled(whole: Buffer, pieces: Sequence[Piece], point: int) -> Iterator[Extra]:
    """The part of the buffer that stands in for no piece yet."""
    size, complete_at, moves = whole.size, whole.first, []
    for piece in pieces:
        first = bisect_left(piece.starts, point)
        # A piece that starts late has a buffer of its own up to and including that op.
        time = piece.starts[first] + bool(first) if first < len(piece.starts) else piece.copied_at + 1
        moves.append((min(time, complete_at + 1), piece.size))
    for time, moved in [*sorted(moves), (complete_at + 1, 0)]:
        if time > point:
            yield point, time, size
        point, size = time, size - moved


class _Maxima:
    """A segment tree of maxima. Ranges exclude their end."""

    def __init__(self, numbers: list[int]) -> None:
        self._width = 1 << len(numbers).bit_length()
        level = numbers + [0] * (self._width - len(numbers))
        self._most = level  # of each node's range, counting what was added at the node and below
        while len(level) > 1:
            level = list(map(max, level[::2], level[1::2]))
            self._most = level + self._most
        self._most.insert(0, 0)
        self._added = [0] * len(self._most)

    def maximum(self, first: int, end: int) -> int:
        return max(
            self._most[node] + sum(self._added[above] for above in _above(node)) for node in self._cover(first, end)
        )

    def add(self, first: int, end: int, amount: int) -> None:
        for node in self._cover(first, end):
            self._most[node] += amount
            self._added[node] += amount
        for node in (*_above(first + self._width), *_above(end - 1 + self._width)):
            self._most[node] = max(self._most[2 * node], self._most[2 * node + 1]) + self._added[node]

    def _cover(self, first: int, end: int) -> Iterator[int]:
        first, end = first + self._width, end + self._width
        while first < end:
            if first & 1:
                yield first
            if end & 1:
                yield end - 1
            first, end = (first + 1) >> 1, end >> 1


def _above(node: int) -> Iterator[int]:
    return (node >> shift for shift in range(1, node.bit_length()))
