"""Split an arena in time, so that most of it is freed before a large buffer outside it is allocated.

A function's result is such a buffer. With one arena it adds to the peak, though it may be made long after.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from inplace._analysis.buffers.packing import Buffer, most_alive

LEAST_GAIN = 512  # bytes, for each further allocation
LEAST_SHARE = 64  # or this fraction of the peak, if that is more


def split(buffers: Sequence[Buffer], outside: Sequence[Buffer]) -> list[list[int]]:
    """The buffers of each arena, by index. There are at most three."""
    whole = [list(range(len(buffers)))]
    largest = max(outside, key=lambda buffer: buffer.size, default=None)
    if largest is None or largest.size < LEAST_GAIN:
        return whole
    single = _peak(whole, buffers, outside)
    price = max(LEAST_GAIN, single // LEAST_SHARE)
    if single - most_alive([*buffers, *outside]) < price:
        return whole
    choices = [whole, *(groups for time in _cuts(buffers, largest.first) for groups in _groupings(buffers, time))]
    return min(choices, key=lambda groups: _peak(groups, buffers, outside) + price * len(groups))


def _peak(groups: list[list[int]], buffers: Sequence[Buffer], outside: Sequence[Buffer]) -> int:
    arenas = []
    for group in groups:
        members = [buffers[index] for index in group]
        arenas.append(Buffer(min(b.first for b in members), max(b.last for b in members), most_alive(members)))
    return most_alive([*arenas, *outside])


def _cuts(buffers: Sequence[Buffer], limit: int) -> list[int]:
    """`limit`, and the time between the peak and it that the fewest bytes live across."""
    changes: dict[int, int] = {}
    for first, last, size in buffers:
        changes[first] = changes.get(first, 0) + size
        changes[last + 1] = changes.get(last + 1, 0) - size
    starting = dict.fromkeys(changes, 0)
    for first, _, size in buffers:
        starting[first] += size
    alive = peak = 0
    quietest = None
    for time in sorted(time for time in changes if time <= limit):
        alive += changes[time]
        quietest = min(quietest or (alive - starting[time], -time), (alive - starting[time], -time))
        if alive >= peak:
            peak, quietest = alive, None
    return [limit, -quietest[1]] if quietest else [limit]


def _groupings(buffers: Sequence[Buffer], time: int) -> Iterator[list[list[int]]]:
    """Those that live across the time go with the earlier ones, with the later ones, or alone."""
    early = [index for index, buffer in enumerate(buffers) if buffer.last < time]
    across = [index for index, buffer in enumerate(buffers) if buffer.first < time <= buffer.last]
    late = [index for index, buffer in enumerate(buffers) if buffer.first >= time]
    for groups in ([early + across, late], [early, across + late], [early, across, late]):
        yield [sorted(group) for group in groups if group]
