"""Pack buffers whose sizes are formulas.

They are packed with guessed sizes, and only the order is kept: each buffer starts where the highest of those below it
ends. That is right for all sizes, and tight near the guess.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple, TypeAlias

from inplace._analysis.buffers.formulas import Formula, evaluate, least, most, padded
from inplace._analysis.buffers.packing import Buffer, most_alive, pack

GUESSES = (64, 16, 256, 1024)  # for every dynamic size
MAX_GUESSED = 4000  # more buffers get only the first guess
PRICE = 0.03  # a second order must save this share of the lower bound, summed over the guesses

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
    first, *others = (_offsets(stacking, items) for stacking in _choose(trials, alignment))
    if not others:
        return first
    (second,) = others
    is_second = least(most(first.size - second.size, 0), 1)
    offsets = [a + is_second * (b - a) for a, b in zip(first.offsets, second.offsets, strict=True)]
    return Arrangement(offsets, least(first.size, second.size), None)


def _choose(trials: Sequence[Sequence[Buffer]], alignment: int) -> list[Stacking]:
    """The order that does best over all guesses, or the best two if it pays to choose between them at run time."""
    packed = (pack([buffer._replace(size=max(buffer.size, 1)) for buffer in trial], alignment) for trial in trials)
    stackings = [stack(trial, packing.offsets) for trial, packing in zip(trials, packed, strict=True)]
    bounds = [max(most_alive(trial), 1) for trial in trials]
    ratios = [[_height(each, trial) / bound for trial, bound in zip(trials, bounds, strict=True)] for each in stackings]

    def cost(chosen: tuple[int, ...]) -> float:
        return sum(min(ratios[k][guess] for k in chosen) for guess in range(len(trials))) + PRICE * len(chosen)

    choices = (chosen for count in (1, 2) for chosen in combinations(range(len(trials)), count))
    return [stackings[k] for k in min(choices, key=cost)]


def _offsets(stacking: Stacking, items: Sequence[Item]) -> Arrangement:
    offsets: list[Formula] = [0] * len(items)
    ends = list(offsets)
    for index, below in stacking.items():
        offsets[index] = most(0, *map(ends.__getitem__, below))
        ends[index] = offsets[index] + items[index].size
    covered = {index for below in stacking.values() for index in below}
    return Arrangement(offsets, most(*(end for index, end in enumerate(ends) if index not in covered)), None)


def stack(buffers: Sequence[Buffer], offsets: Sequence[int]) -> Stacking:
    """Drop the buffers, lowest first, onto a skyline: the topmost buffer from each of some times on."""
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
