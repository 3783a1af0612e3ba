"""Pack buffers whose sizes are formulas.

They are packed with guessed sizes, and only the order is kept: each buffer starts where the highest of those below it
ends. That is right for all sizes, and tight near the guess.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from inplace._analysis.buffers.formulas import Formula, evaluate, most, padded
from inplace._analysis.buffers.packing import Buffer, most_alive, pack

GUESSES = (64, 16, 256, 1024)  # for every dynamic size
MAX_GUESSED = 4000  # more buffers get only the first guess

Stacking: TypeAlias = dict[int, list[int]]  # the buffers from the bottom up, each with those right below it


class Item(NamedTuple):
    first: int
    last: int  # inclusive
    size: Formula


class Arrangement(NamedTuple):
    offsets: Sequence[Formula]
    size: Formula
    lower_bound: int | None  # None if it is dynamic


def guessed(items: Sequence[Item], guess: int = GUESSES[0]) -> list[Buffer]:
    sizes = list(dict.fromkeys(item.size for item in items))
    numbers = dict(zip(sizes, evaluate(sizes, guess), strict=True))
    return [Buffer(first, last, numbers[size]) for first, last, size in items]


def arrange(items: Sequence[Item], alignment: int) -> Arrangement:
    if all(isinstance(item.size, int) for item in items):
        return Arrangement(*pack(guessed(items), alignment))
    sizes = {size: padded(size, alignment) for size in dict.fromkeys(item.size for item in items)}
    items = [Item(first, last, sizes[size]) for first, last, size in items]
    trials = [guessed(items, guess) for guess in GUESSES[: 1 if len(items) > MAX_GUESSED else None]]
    bounds = [max(most_alive(trial), 1) for trial in trials]
    stackings = [_stack(trial, alignment) for trial in trials]
    best = min(stackings, key=lambda each: sum(_height(each, t) / b for t, b in zip(trials, bounds, strict=True)))
    offsets: list[Formula] = [0] * len(items)
    ends = list(offsets)
    for index, below in best.items():
        offsets[index] = most(0, *map(ends.__getitem__, below))
        ends[index] = offsets[index] + items[index].size
    covered = {index for below in best.values() for index in below}
    return Arrangement(offsets, most(*(end for index, end in enumerate(ends) if index not in covered)), None)


def _stack(buffers: Sequence[Buffer], alignment: int) -> Stacking:
    """Drop the buffers, lowest first, onto a skyline: the topmost buffer from each of some times on."""
    offsets = pack([buffer._replace(size=max(buffer.size, 1)) for buffer in buffers], alignment).offsets
    times, tops = [min(buffer.first for buffer in buffers)], [-1]
    stacking = {}
    for index in sorted(range(len(buffers)), key=lambda index: (offsets[index], buffers[index].first)):
        first, last, _ = buffers[index]
        start, end = bisect_right(times, first) - 1, bisect_left(times, last + 1)
        stacking[index] = [top for top in dict.fromkeys(tops[start:end]) if top >= 0]
        after = tops[end - 1]
        if times[end : end + 1] != [last + 1]:
            times.insert(end, last + 1)
            tops.insert(end, after)
        start += times[start] < first
        times[start:end], tops[start:end] = [first], [index]
    return stacking


def _height(stacking: Stacking, buffers: Sequence[Buffer]) -> int:
    ends = [0] * len(buffers)
    for index, below in stacking.items():
        ends[index] = max(map(ends.__getitem__, below), default=0) + buffers[index].size
    return max(ends)
