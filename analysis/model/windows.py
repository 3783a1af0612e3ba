"""Strided boxes of elements, and the cheap tests that compare two of them. "Unknown" means overlap."""

from __future__ import annotations

from functools import cache
from math import gcd
from typing import NamedTuple, TypeAlias

from inplace._analysis.model.index import Index, add, changes_at, difference, multiply, scale

Shape: TypeAlias = tuple[Index, ...]
Box: TypeAlias = tuple[tuple[Index, ...], tuple[Index, ...], tuple[Index, ...]]


class Window(NamedTuple):
    """In each dimension, the elements `offset + k * stride` for `0 <= k < size`."""

    offsets: tuple[Index, ...]
    sizes: tuple[Index, ...]
    strides: tuple[Index, ...]
    dropped: tuple[int, ...] = ()  # unit dimensions that a view through the window leaves out
    in_bounds: bool = True  # otherwise only the elements inside the tensor are meant

    @property
    def box(self) -> Box:
        """What two windows over the same elements have in common."""
        return self[:3]


def element(indices: tuple[Index, ...]) -> Window:
    ones = _ones(len(indices))
    return Window(indices, ones, ones)


@cache
def _ones(rank: int) -> tuple[int, ...]:
    return (1,) * rank


def covers(window: Window, shape: Shape | None) -> bool:
    if shape is None or any(window.offsets):
        return False
    for size, stride, extent in zip(window.sizes, window.strides, shape, strict=True):
        spare = difference(size, extent)
        if spare is None or spare < 0 or (stride != 1 and size != 1):
            return False
    return True


def is_ascending(window: Window) -> bool:
    """Is it sure to show different elements, in the order in which they lie?"""
    if window.strides == _ones(len(window.strides)):
        return True
    spans = zip(window.sizes, window.strides, strict=True)
    return all(size in (0, 1) or (isinstance(stride, int) and stride > 0) for size, stride in spans)


def may_repeat(window: Window) -> bool:
    """With a stride of 0 it shows one element many times."""
    spans = () if is_ascending(window) else zip(window.sizes, window.strides, strict=True)
    return any(size not in (0, 1) and not (isinstance(stride, int) and stride) for size, stride in spans)


def compose(outer: Window, inner: Window) -> Window | None:
    """`inner`, a window of the view through `outer`, in the coordinates of `outer`; None if not linear."""
    offsets, sizes, strides = map(list, outer.box)
    kept = [dim for dim in range(len(offsets)) if dim not in outer.dropped]
    if len(kept) != len(inner.offsets):
        return None
    for dim, offset, size, stride in zip(kept, *inner.box, strict=True):
        shift, step = multiply(offset, strides[dim]), multiply(stride, strides[dim])
        if shift is None or step is None:
            return None
        offsets[dim], sizes[dim], strides[dim] = add(offsets[dim], shift), size, step
    dropped = tuple(sorted((*outer.dropped, *(kept[dim] for dim in inner.dropped))))
    return Window(tuple(offsets), tuple(sizes), tuple(strides), dropped, inner.in_bounds)


def is_stable(window: Window, horizon: int) -> bool:
    """Does it keep its value in all code from time `horizon` on?"""
    return not [n for indices in window.box for n in indices if (0 if isinstance(n, int) else changes_at(n)) >= horizon]


def are_disjoint(a: Window, b: Window, horizon: int | None = None) -> bool:
    """Symbols that change from `horizon` on may have one value in `a` and another in `b`."""
    for offset, size, stride, other_offset, other_size, other_stride in zip(*a[:3], *b[:3], strict=False):
        one, other = (offset, size, stride), (other_offset, other_size, other_stride)
        if one == other and size != 0:
            continue
        if _ranges_are_disjoint(one, other) and (
            horizon is None or any(max(map(changes_at, side)) < horizon for side in (one, other))
        ):
            return True
        if _residues_differ(one, other):
            return True
    return False


def period(offset: Index) -> int:
    """A number that divides the distance between any two values of the offset. It wraps, so that is a power of two."""
    return 0 if isinstance(offset, int) else gcd(1 << 64, *(factor for _, factor in offset.terms))


def contains(outer: Window, inner: Window) -> bool:
    ranges = zip(zip(*outer.box, strict=True), zip(*inner.box, strict=True), strict=False)
    return all(around == within or _range_contains(around, within) for around, within in ranges)


def _last(span: tuple[Index, ...]) -> Index | None:
    offset, size, stride = span
    if size == 1:
        return offset
    if isinstance(offset, int) and isinstance(size, int) and isinstance(stride, int):
        return offset + (size - 1) * stride if stride > 0 else None
    return add(offset, scale(add(size, -1), stride)) if isinstance(stride, int) and stride > 0 else None


def _is_at_least(a: Index | None, b: Index | None, margin: int) -> bool:
    gap = None if a is None or b is None else difference(a, b)
    return gap is not None and gap >= margin


def _step(span: tuple[Index, ...]) -> int:
    """A number that divides the distance between any two elements."""
    _, size, stride = span
    return 0 if size == 1 else stride if isinstance(stride, int) else 1


def _ranges_are_disjoint(a: tuple[Index, ...], b: tuple[Index, ...]) -> bool:
    if a[1] == 0 or b[1] == 0:
        return True
    last_a, last_b = _last(a), _last(b)
    if last_a is None or last_b is None:
        return False
    if _is_at_least(b[0], last_a, 1) or _is_at_least(a[0], last_b, 1):
        return True
    gap, step = difference(a[0], b[0]), gcd(_step(a), _step(b))
    return gap is not None and step > 1 and gap % step != 0


def _residues_differ(a: tuple[Index, ...], b: tuple[Index, ...]) -> bool:
    """The GCD test, which holds whatever values the symbols have: `2 * i` is never `4 * j + 1`."""
    if isinstance(a[0], int) and isinstance(b[0], int):
        return False
    step = gcd(period(a[0]), period(b[0]), _step(a), _step(b))
    first, second = (offset if isinstance(offset, int) else offset.constant for offset in (a[0], b[0]))
    return (first - second) % step != 0


def _range_contains(outer: tuple[Index, ...], inner: tuple[Index, ...]) -> bool:
    gap, stride = difference(inner[0], outer[0]), outer[2]
    if gap is None or gap < 0 or not isinstance(stride, int) or stride <= 0:
        return False
    return gap % stride == 0 and _step(inner) % stride == 0 and _is_at_least(_last(outer), _last(inner), 0)
