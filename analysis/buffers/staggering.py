"""Move packed buffers up by a cache line where their columns would have the same low address bits.

A processor matches a load with earlier stores by those bits alone. A matmul stores to a column of its result while it
loads that column of an operand, so with long rows that start in step, many of those loads wait for nothing.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence

from inplace._analysis.buffers.packing import Buffer, Packing
from inplace._analysis.buffers.stacking import stack

PERIOD = 256  # bytes; rows that are no multiple of this seldom collide
_LINE = 64
_MOST_GROWTH = 128  # the arena may grow by this part


def stagger(
    buffers: Sequence[Buffer], packing: Packing, keys: Sequence[Collection[Hashable]], alignment: int
) -> Packing:
    """Buffers that have a key in common are to start at different places in the period."""
    offsets, ends = list(packing.offsets), [0] * len(buffers)
    taken: dict[Hashable, set[int]] = defaultdict(set)
    for index, below in stack(buffers, packing.offsets).items():
        lowest = max([offsets[index], *(-(-ends[other] // alignment) * alignment for other in below)])
        avoided = set[int]().union(*(taken[key] for key in keys[index]))
        places = range(lowest, lowest + PERIOD, max(alignment, _LINE))
        offsets[index] = next((place for place in places if place % PERIOD not in avoided), lowest)
        ends[index] = offsets[index] + buffers[index].size
        for key in keys[index]:
            taken[key].add(offsets[index] % PERIOD)
    is_cheap = max(ends) <= packing.size + packing.size // _MOST_GROWTH
    return Packing(offsets, max(ends), packing.lower_bound) if is_cheap else packing
