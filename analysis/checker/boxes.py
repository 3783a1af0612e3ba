"""Constant bounds on where values lie, which spare z3 the questions about slices that are plainly apart."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from inplace._analysis.checker.effects import Effects
from inplace._analysis.model.program import Access, Link, Operand, Value
from inplace._analysis.model.windows import Window

_Range = tuple[int, int]  # the first index and the last


class _Place(NamedTuple):
    """A value is a view of its root, or an update of one, whenever both are in scope."""

    root: Value
    ranges: tuple[_Range, ...] | None  # in each dimension of the root; None for all of it
    is_dense: bool = True  # its own indices are those of the ranges, less their starts


class Boxes:
    def __init__(self, effects: Effects) -> None:
        self._effects = effects
        self._places: dict[Value, _Place] = {}
        self._written: dict[Operand, _Place] = {}

    def is_harmless(self, write: Operand, value: Value, uses: Sequence[Operand]) -> bool:
        """Is the write sure to change nothing that these uses take of the value?"""
        if write not in self._written:
            self._written[write] = _within(self._place(write.value), write.window)
        written, place = self._written[write], self._place(value)
        if written.root is not place.root or written.ranges is None:
            return False
        if _are_apart(written, place):
            return True
        source = next((each for each in write.op.operands if each.index == self._effects.access[write].copies), None)
        if source and self._effects.in_place(source) and written.is_dense and self._place(source.value) == written:
            return True  # it copies each cell onto itself
        return all(self._is_spared(written, _within(place, use.window), self._effects.access[use]) for use in uses)

    @staticmethod
    def _is_spared(written: _Place, used: _Place, access: Access) -> bool:
        if access.overwrites and not access.reads and used.is_dense and used.ranges and written.ranges:
            pairs = zip(written.ranges, used.ranges, strict=False)
            return all(outer[0] <= inner[0] and inner[1] <= outer[1] for inner, outer in pairs)
        return (access.link is Link.WINDOW or not access.keeps) and _are_apart(written, used)

    def _place(self, value: Value) -> _Place:
        chain = []
        while value not in self._places:
            ties = self._effects.sources[value]
            is_derived = len(ties) == 1 and ties[0].operand.op is value.op and not self._effects.may_own(value)
            if is_derived and ties[0].link in (Link.SAME, Link.WINDOW) and not ties[0].operand.op.regions:
                chain.append(ties[0])
                value = ties[0].operand.value
            else:
                self._places[value] = _Place(value, None)
        place = self._places[value]
        for tie in reversed(chain):
            if tie.link is Link.WINDOW:
                place = _within(place, tie.operand.window)
            self._places[tie.target] = place
        return place


def _within(place: _Place, window: Window | None) -> _Place:
    if window is None or not place.is_dense:
        return place
    spans = [
        (offset, size, stride)
        for offset, size, stride in zip(window.offsets, window.sizes, window.strides, strict=True)
        if isinstance(offset, int) and isinstance(size, int) and isinstance(stride, int)
    ]
    starts = [0] * len(spans) if place.ranges is None else [first for first, _ in place.ranges]
    if not len(spans) == len(starts) == len(window.offsets):
        return place._replace(is_dense=False)
    ends = [
        (start + at, start + at + (size - 1) * stride) for start, (at, size, stride) in zip(starts, spans, strict=True)
    ]
    is_dense = window.in_bounds and not window.dropped and all(stride == 1 and size > 0 for _, size, stride in spans)
    return _Place(place.root, tuple((min(pair), max(pair)) for pair in ends), is_dense)


def _are_apart(a: _Place, b: _Place) -> bool:
    return any(
        one[1] < other[0] or other[1] < one[0] for one, other in zip(a.ranges or (), b.ranges or (), strict=False)
    )
