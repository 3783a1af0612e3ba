"""Find writes by their time and their place, without looking at the others."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from inplace._analysis.checker.places import Hull, Place
from inplace._analysis.model.program import Operand

_FEW = 8  # that are looked at one by one
_position = attrgetter("position")


class Write(NamedTuple):
    position: int
    operand: Operand
    place: Place


class Writes:
    """A range tree: it is halved by place, and each part keeps its writes in the order of time."""

    def __init__(self, writes: list[Write]) -> None:
        self._writes = sorted(writes, key=_position)
        self._positions = list(map(_position, self._writes))

    def between(self, first: int, last: int, is_harmless: Callable[[Hull], bool]) -> Iterator[Write]:
        """What is harmless for a hull must be so for each place in it."""
        start, end = bisect_left(self._positions, first), bisect_right(self._positions, last)
        if end - start > _FEW and is_harmless(self._hull):
            return
        if end - start > _FEW and self._halves:
            for half in self._halves:
                yield from half.between(first, last, is_harmless)
        else:
            yield from (write for write in self._writes[start:end] if not is_harmless(write.place.hull))

    @cached_property
    def _halves(self) -> list[Writes]:
        places = sorted(dict.fromkeys(write.place for write in self._writes), key=_neighbourhood)
        lower = set(places[: len(places) // 2])
        sides = (True, False) if lower else ()
        return [Writes([write for write in self._writes if (write.place in lower) == side]) for side in sides]

    @cached_property
    def _hull(self) -> Hull:
        parts = self._halves if len(self._writes) > _FEW else []
        hull, *others = [part._hull for part in parts] or [p.hull for p in {write.place for write in self._writes}]
        for other in others:
            hull = hull.join(other)
        return hull


def _neighbourhood(place: Place) -> tuple[int, list[tuple[float, int]], int]:
    spans = [(span.low, span.sample % (span.step or 1)) for span in place.spans.values()]
    return place.root.first, spans, place.first
