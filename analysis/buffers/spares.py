"""Put buffers into memory that is idle at first, as an out-parameter is until its result is begun."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import accumulate
from typing import NamedTuple

from inplace._analysis.buffers.packing import Buffer

_STEPS = 4_000_000  # each choice passes over all times and buffers, so huge functions get few


class Spare(NamedTuple):
    until: int  # it is idle before this time
    size: int
    kind: Hashable  # it takes only buffers of this kind, and one at a time


def fill_spares(buffers: Sequence[Buffer], kinds: Sequence[Hashable], spares: Sequence[Spare]) -> dict[int, int]:
    """The spare of each buffer that gets one. Each choice is the largest that fits, of those live at the peak."""
    live, chosen = _live_bytes(buffers), dict[int, int]()
    peaks, guests = [max(live)], [list[Buffer]() for _ in spares]
    largest_first = sorted(range(len(buffers)), key=lambda index: -buffers[index].size)
    smallest_first = sorted(range(len(spares)), key=lambda index: spares[index].size)
    for _ in range(_STEPS // (len(live) + len(buffers) * len(spares))):
        top = live.index(peaks[-1])
        at_top = (k for k in largest_first if k not in chosen and buffers[k].first <= top <= buffers[k].last)
        pairs = ((k, spare) for k in at_top for spare in smallest_first if spares[spare].kind == kinds[k])
        pair = next(((k, spare) for k, spare in pairs if _fits(buffers[k], spares[spare], guests[spare])), None)
        if pair is None:
            break
        first, last, size = buffer = buffers[pair[0]]
        chosen[pair[0]] = pair[1]
        guests[pair[1]].append(buffer)
        live[first : last + 1] = [held - size for held in live[first : last + 1]]
        peaks.append(max(live))
    return dict(list(chosen.items())[: peaks.index(peaks[-1])])


def _live_bytes(buffers: Sequence[Buffer]) -> list[int]:
    changes = [0] * (max((buffer.last for buffer in buffers), default=0) + 2)
    for first, last, size in buffers:
        changes[first] += size
        changes[last + 1] -= size
    return list(accumulate(changes))


def _fits(buffer: Buffer, spare: Spare, guests: list[Buffer]) -> bool:
    is_free = buffer.last < spare.until and all(g.last < buffer.first or buffer.last < g.first for g in guests)
    return 0 < buffer.size <= spare.size and is_free
