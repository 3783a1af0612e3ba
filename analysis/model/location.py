"""Where a value would lie if every operand were in place.

Going out of place moves a value to a buffer of its own and keeps its elements apart from each
other. So values that overlap in memory have overlapping locations, and values with one location are
either the same elements or in different buffers.

Locations form a forest: above each stands the nearest other that holds it, whichever source each merge takes.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from inplace._analysis.model.windows import Shape, Window, compose, is_ascending

_serials = itertools.count()
_LONG_SUM = 16  # terms in an offset; adding to longer ones would take quadratic time in a deep nest


class Hull(NamedTuple):
    """What is known of a base without a walk through its sources. `aliasing/hulls.py` finds it."""

    canonical: Location
    roots: tuple[int, int]  # the least and the greatest number of a buffer that it may lie in
    members: int  # a bit for each of those numbers, from the least on; 0 if they lie too far apart
    anywhere: int  # the greatest serial of a base with `is_anywhere` that it may lie in, or -1
    is_precise: bool  # `canonical` says all that its sources would


@dataclass(slots=True, eq=False, repr=False)
class Location:
    """A base, or a window of another location. A base is a buffer of its own or lies in one of its sources."""

    sources: tuple[Location, ...] = ()
    is_exact: bool = False  # if it lies in a source, it is that source, index for index
    shuffles: bool = False  # it may show the elements of its source in another order
    is_anywhere: bool = False  # it may overlap any location at all
    is_fresh: bool = False  # a new buffer each time it is defined
    reshapes: Shape | None = None  # it is the whole of its one source, which has this shape
    parent: Location | None = None
    window: Window | None = None  # in the parent's coordinates
    box: Window | None = None  # in the origin's coordinates, if that is linear
    origin: Location | None = None  # of a window: its base, unless the offsets there would be long sums
    base: Location = field(init=False)
    outer: Location | None = None  # the next above it in the forest
    depth: int = 0
    serial: int = field(default_factory=_serials.__next__)  # greater than that of its sources
    hull: Hull | None = None  # for a window, that of its base when `canonical` was found
    canonical: Location | None = None  # for a root, the one that stands for all roots
    _far: Location | None = None  # further above, placed so that a climb takes logarithmic time
    _children: dict[Window, Location] | None = None

    def __post_init__(self) -> None:
        self.base = self.parent.base if self.parent else self
        self.outer = outer = self.parent or (enclosing(self.sources) if self.sources else None)
        if outer:
            far, self.depth = outer._far, outer.depth + 1
            is_even = far and far._far and outer.depth - far.depth == far.depth - far._far.depth
            self._far = far._far if far and is_even else outer

    def at(self, window: Window | None) -> Location:
        """The location of a window of this one. Equal windows give the same object."""
        if window is None:
            return self
        if self._children is None:
            self._children = {}
        child = self._children.get(window)
        if child is None:
            if self.parent is None or (self.box and _has_long_sum(self.box)):
                child = Location(parent=self, window=window, box=window, origin=self)
            else:
                box = self.box and compose(self.box, window)
                child = Location(parent=self, window=window, box=box, origin=self.origin)
            self._children[window] = child
        return child

    def moved_to(self, source: Location) -> Location:
        """The location that holds this one when its base lies in `source`."""
        windows, location = [], self
        while location.parent is not None and self.base.is_exact:
            windows.append(location.window)
            location = location.parent
        for window in reversed(windows):
            source = source.at(window)
        return source

    def climb(self, may_reach: Callable[[Location], bool]) -> Location:
        """The highest location above that `may_reach` accepts, or else this. It must accept all below that one."""
        location = self
        while location.outer and location._far and may_reach(location.outer):
            location = location._far if may_reach(location._far) else location.outer
        return location

    def above(self, depth: int) -> Location:
        """The location at that depth that holds this one; or this, if it is no deeper."""
        return self if self.depth <= depth else self.climb(lambda outer: outer.depth >= depth)


def enclosing(locations: Sequence[Location]) -> Location | None:
    """The nearest location that holds them all."""
    a = locations[0]
    for b in locations[1:]:
        a, b = a.above(b.depth), b.above(a.depth)
        while a is not b:
            if not (a.outer and b.outer and a._far and b._far):
                return None
            a, b = (a.outer, b.outer) if a._far is b._far else (a._far, b._far)
    return a


def _has_long_sum(box: Window) -> bool:
    return any(not isinstance(at, int) and len(at.terms) > _LONG_SUM for at in box.offsets) and is_ascending(box)
