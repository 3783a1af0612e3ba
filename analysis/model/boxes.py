"""An index of boxes, which finds the few of many windows that may meet another."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice
from math import gcd
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from inplace._analysis.model.index import Index, Linear, Symbol, add, scale
from inplace._analysis.model.windows import Window, contains, period

T = TypeVar("T")
_LEAF = 4  # boxes
_MOST_CHUNKS = 1 << 14
_FAR = 1 << 62  # constants within this cannot differ by enough to wrap


class Axis(NamedTuple):
    """What is left of one coordinate once the terms are taken away, and modulo a number if that is not 0."""

    space: Hashable
    dim: int = 0
    terms: tuple[tuple[Symbol, int], ...] = ()
    modulus: int = 0


Ranges: TypeAlias = dict[Axis, tuple[int, int]]
"""The least and the greatest value on each axis. On an axis that it lacks, a box may have any."""

Residue: TypeAlias = Callable[[Index], tuple[int, int]]
"""Gives a modulus, and a number that an offset is proved always to equal modulo that."""

TIME = Axis("time")  # the tree is split along it only where no other axis serves


def ranges_of(
    window: Window, space: Hashable = None, moduli: Iterable[int] = (), residue: Residue | None = None
) -> Ranges:
    """`moduli` are strides of other windows, whose residues are worth knowing."""
    ranges: Ranges = {}
    for dim, (offset, size, stride) in enumerate(zip(*window.box, strict=True)):
        terms, first = ((), offset) if isinstance(offset, int) else offset
        step = 0 if size == 1 else stride
        if not isinstance(step, int) or (size != 1 and step <= 0) or abs(first) >= _FAR:
            continue
        last = first + (size - 1) * step if isinstance(size, int) else _FAR
        if first <= last <= _FAR:
            ranges[Axis(space, dim, terms)] = first, last
        for modulus in (step, *moduli) if step != 1 else ():
            if modulus > 1 and step % modulus == 0:
                ranges[Axis(space, dim, terms, modulus)] = (first % modulus,) * 2
        for modulus, rest in ((period(offset), first), *([residue(offset)] if residue else ())) if terms else ():
            if (modulus := gcd(step, modulus)) > 1:
                ranges[Axis(space, dim, (), modulus)] = (rest % modulus,) * 2
        if residue and step == 1 and window.in_bounds and isinstance(size, Linear):
            ranges |= _chunk(space, dim, offset, size)
    return ranges


def _chunk(space: Hashable, dim: int, offset: Index, size: Linear) -> Ranges:
    """The k of a window `[rest + k * size] [size]`. That cannot wrap, under the proofs' bound on dimensions."""
    symbol, unit = size.terms[0]
    count = 0 if isinstance(offset, int) else dict(offset.terms).get(symbol, 0) // unit
    rest = add(offset, scale(size, -count))
    terms = size.terms if isinstance(rest, int) else size.terms + rest.terms
    return {Axis((space, rest, size), dim, terms): (count, count)} if abs(count) < _MOST_CHUNKS else {}


def meet(a: Ranges, b: Ranges) -> bool:
    for axis, (low, high) in a.items():  # noqa: SIM110 (a generator takes twice as long)
        if (other := b.get(axis)) and (other[1] < low or high < other[0]):
            return False
    return True


class _Column(Generic[T]):
    """Boxes in order along one axis, which all but a few of them have."""

    def __init__(self, items: Sequence[tuple[Ranges, T]], axis: Axis, lacking: list[tuple[Ranges, T]]) -> None:
        spans = sorted([(span, k) for k, (box, _) in enumerate(items) if (span := box.get(axis))])
        self._items, self._lacking = [items[k] for _, k in spans], lacking
        self._lows = [low for (low, _), _ in spans]
        self._reaches = list(accumulate([high for (_, high), _ in spans], max))

    def few_near(self, low: int, high: int) -> list[tuple[Ranges, T]] | None:
        """Among them are all that meet this range. None if they would be many."""
        first, end = bisect_left(self._reaches, low), bisect_right(self._lows, high)
        return self._items[first:end] + self._lacking if end - first <= _LEAF else None


class BoxTree(Generic[T]):
    """A k-d tree, whose nodes are split when a search first enters them. Most searches need just one sorted axis."""

    def __init__(self, items: Sequence[tuple[Ranges, T]]) -> None:
        self._items = items
        self._columns: dict[Axis, _Column[T] | None] = {}
        self._children: dict[Axis | None, list[BoxTree[T]]] = {}

    def search(self, ranges: Ranges) -> Iterator[T]:
        """The items whose boxes meet this one."""
        for axis, span in ranges.items() if len(self._items) > _LEAF else ():
            column = self._columns[axis] if axis in self._columns else self._column(axis)
            if column and (few := column.few_near(*span)) is not None:
                return iter([item for box, item in few if meet(ranges, box)])
        return self._descend(ranges)

    def _column(self, axis: Axis) -> _Column[T] | None:
        lacking = list(islice((item for item in self._items if axis not in item[0]), _LEAF + 1))
        column = self._columns[axis] = _Column(self._items, axis, lacking) if len(lacking) <= _LEAF else None
        return column

    def _descend(self, ranges: Ranges) -> Iterator[T]:
        pending = [self]
        while pending:
            node = pending.pop()
            if len(node._items) <= _LEAF:
                yield from [item for box, item in node._items if meet(ranges, box)]
            elif meet(ranges, node._bounds):
                # A split along an axis that the search lacks would lead it into both halves.
                axis = next(filter(ranges.__contains__, node._axes), None)
                pending += node._children.get(axis) or node._children.setdefault(axis, node._split(axis))

    @cached_property
    def _bounds(self) -> Ranges:
        spans = {axis: [ranges[axis] for ranges, _ in self._items if axis in ranges] for axis in self._items[0][0]}
        common = ((axis, found) for axis, found in spans.items() if len(found) == len(self._items))
        return {axis: (min(found)[0], max([high for _, high in found])) for axis, found in common}

    @cached_property
    def _axes(self) -> list[Axis]:
        """Those worth a split, the one with the most values first."""
        items = self._items
        axes = [axis for axis in items[0][0] | items[len(items) // 2][0] | items[-1][0] if axis is not TIME]
        lows = {axis: [ranges[axis][0] for ranges, _ in items if axis in ranges] for axis in axes}
        counts = {axis: len(set(found)) for axis, found in lows.items() if 4 * len(found) >= len(items)}
        return sorted((axis for axis, count in counts.items() if count > 1), key=counts.__getitem__, reverse=True)

    def _split(self, axis: Axis | None) -> list[BoxTree[T]]:
        ordered, lacking = self._items, []
        if axis is not None:
            lacking = [item for item in ordered if axis not in item[0]]
            ordered = sorted((item for item in ordered if axis in item[0]), key=lambda item: item[0][axis])
        half = len(ordered) // 2
        return [BoxTree(part) for part in (ordered[:half], ordered[half:], lacking) if part]


class Windows:
    """Windows in one system of coordinates."""

    def __init__(self, windows: Iterable[Window]) -> None:
        self._by_box = {window.box: window for window in windows}

    def around(self, inner: Window) -> Iterator[Window]:
        """Those that contain a window. An equal one comes first."""
        if equal := self._by_box.get(inner.box):
            yield equal
        candidates = self._tree.search(ranges_of(inner)) if len(self._by_box) > _LEAF else self._by_box.values()
        yield from (window for window in candidates if window is not equal and contains(window, inner))

    @cached_property
    def _tree(self) -> BoxTree[Window]:
        return BoxTree([(ranges_of(window), window) for window in self._by_box.values()])
