"""What dense windows cover together: side by side, or over all the trips of a loop."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import product
from math import prod
from typing import TypeAlias

from inplace._analysis.model.index import (
    Index,
    Linear,
    Symbol,
    add,
    changes_at,
    difference,
    scale,
    subtract,
    trip_count,
    variable,
)
from inplace._analysis.model.program import Induction, Op
from inplace._analysis.model.windows import Shape, Window

Span: TypeAlias = tuple[Index, Index]  # the start and the end; it is empty unless the start is less
Area: TypeAlias = tuple[Span, ...]  # one for each dimension
_CELLS_PER_WINDOW = 8  # a finer grid than this is not filled in
_NEIGHBOURS = 4  # earlier areas that a new one is tried beside


def area_of(window: Window) -> Area | None:
    spans = []
    for start, size, stride in zip(window.offsets, window.sizes, window.strides, strict=True):
        if stride != 1 and size != 1:
            return None
        spans.append((start, add(start, plain(size))))
    return tuple(spans)


def plain(index: Index) -> Index:
    """The size of an iter_arg may be known to be that of another tensor."""
    while (symbol := _only_symbol(index)) and symbol.is_extent and symbol.operator == "resize":
        index = symbol.arguments[0]
    return index


def include(areas: list[Area], area: Area) -> None:
    """Add the area, joined to the latest ones that it adjoins."""
    for position in range(len(areas) - 1, max(len(areas) - _NEIGHBOURS, 0) - 1, -1):
        if (joined := _join(areas[position], area)) is not None:
            del areas[position]
            return include(areas, joined)
    areas.append(area)


def _join(a: Area, b: Area) -> Area | None:
    """[0, n) and [n, m) cover [0, m), even if one of them is empty."""
    joined = a
    for dim, one in enumerate(a):
        if one != (other := b[dim]):
            if joined is not a or (one[1] != other[0] and other[1] != one[0]):
                return None
            joined = (*a[:dim], (one[0], other[1]) if one[1] == other[0] else (other[0], one[1]), *a[dim + 1 :])
    return joined


def holds(outer: Area, inner: Area) -> bool:
    for a, b in zip(outer, inner, strict=True):  # noqa: SIM110 (a generator takes twice as long)
        if not (_is_at_most(b[1], a[1]) and _is_at_most(a[0], b[0])):
            return False
    return True


def reach_the_end(areas: Collection[Area], goal: Area) -> bool:
    """In each dimension, does one of them go as far as the goal? If not, they cannot cover it in any order."""
    return all(any(_is_at_most(end, area[dim][1]) for area in areas) for dim, (_, end) in enumerate(goal))


def _is_at_most(a: Index, b: Index) -> bool:
    return a == b or (isinstance(a, int) and isinstance(b, int) and a <= b)


def whole(shape: Shape) -> Area:
    return tuple([(0, plain(extent)) for extent in shape])


def fill(areas: Sequence[Area], goal: Area) -> bool:
    """Cut the goal along every constant edge, and see whether each cell lies in some area."""
    extents = [end for _, end in goal if isinstance(end, int)]
    if len(extents) < len(goal):
        return False
    boxes = [box for area in set(areas) if len(box := list(_clipped(area, extents))) == len(goal)]
    cuts = [sorted({0, extent, *(edge for box in boxes for edge in box[dim])}) for dim, extent in enumerate(extents)]
    ranks = [{edge: rank for rank, edge in enumerate(edges)} for edges in cuts]
    cells = [[range(rank[low], rank[high]) for rank, (low, high) in zip(ranks, box, strict=True)] for box in boxes]
    total = prod(len(edges) - 1 for edges in cuts)
    if not total <= sum(prod(map(len, box)) for box in cells) <= _CELLS_PER_WINDOW * len(boxes):
        return False
    return len({cell for box in cells for cell in product(*box)}) == total


def _clipped(area: Area, extents: list[int]) -> Iterator[tuple[int, int]]:
    for (start, end), extent in zip(area, extents, strict=True):
        if isinstance(start, int) and isinstance(end, int) and 0 <= start <= min(end, extent):
            yield start, min(end, extent)


def over_all_trips(area: Area, loop: Op) -> Area | None:
    """Each induction variable must step through a dimension of its own, tile by tile."""
    spans = list(area)
    for induction in loop.inductions:
        moving = [dim for dim, (start, _) in enumerate(spans) if _factor(start, induction.symbol)]
        if not moving and _trips(induction):
            continue
        if len(moving) != 1 or (swept := _sweep(spans[moving[0]], induction)) is None:
            return None
        spans[moving[0]] = swept
    latest = max([changes_at(edge) for span in spans for edge in span], default=0)
    return tuple(spans) if latest < loop.regions[0].blocks[0].start else None


def _sweep(span: Span, induction: Induction) -> Span | None:
    """The tiles `[base + factor * i, ... + size)`, where the size is a constant or `min(constant, limit - start)`."""
    (start, end), (symbol, lower, upper, step) = span, induction
    factor, size = _factor(start, symbol), subtract(end, start)
    base, upper = subtract(start, Linear(((symbol, factor),), 0)), plain(upper)
    bounds = minima(size)
    limits = [add(start, bound) for bound in bounds if not isinstance(bound, int)]
    if not (isinstance(step, int) and step > 0 < factor and isinstance(lower, int)) or len(limits) > 1:
        return None
    if [bound for bound in bounds if isinstance(bound, int) and bound < factor * step]:
        return None
    first, reach = add(base, factor * lower), _reach(lower, upper, step, factor)
    if reach is None:
        return None
    last = add(base, reach)
    if not limits:
        return first, last
    spare = difference(last, limit := _resolved(limits[0]))
    is_exact = spare == 0 or (spare is not None and isinstance(reach, int))
    return (first, limit if spare and spare > 0 else last) if is_exact else None


def _reach(lower: int, upper: Index, step: int, factor: int) -> Index | None:
    """At most `factor` times the value that the induction variable would take after its last trip."""
    if (trips := trip_count(lower, upper, step)) is not None:
        return scale(lower + step * trips, factor)
    if factor == 1:
        return upper
    tiles = _only_symbol(upper)
    return plain(tiles.arguments[0]) if tiles and tiles.operator == "ceildiv" and tiles.arguments[1] == factor else None


def _trips(induction: Induction) -> int | None:
    return trip_count(induction.lower, induction.upper, induction.step)


def minima(index: Index) -> list[Index]:
    """The numbers of which this is the least."""
    symbol = _only_symbol(index)
    if symbol and symbol.operator == "mins" and symbol.width == 64:
        return list(symbol.arguments)
    return [index]


def _resolved(index: Index) -> Index:
    if isinstance(index, int):
        return index
    total: Index = index.constant
    for symbol, factor in index.terms:
        total = add(total, scale(plain(variable(symbol)), factor))
    return total


def _only_symbol(index: Index) -> Symbol | None:
    if isinstance(index, int) or index.constant or len(index.terms) > 1:
        return None
    symbol, factor = index.terms[0]
    return symbol if factor == 1 else None


def _factor(index: Index, symbol: Symbol) -> int:
    return 0 if isinstance(index, int) else dict(index.terms).get(symbol, 0)
