"""Where a value would lie if every operand were in place.

Going out of place moves a value to a buffer of its own and keeps its elements apart from each
other. So values that overlap in memory have overlapping locations, and values with one location are
either the same elements or in different buffers.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field

from inplace._analysis.model.windows import Shape, Window, compose

_serials = itertools.count()


@dataclass(slots=True, eq=False, repr=False)
class Location:
    """A base, or a window of another location. A base is a buffer of its own or lies in one of its sources."""

    sources: tuple[Location, ...] = ()
    is_exact: bool = False  # if it lies in a source, it is that source, index for index
    shuffles: bool = False  # it may show the elements of its source in another order
    is_anywhere: bool = False  # it may overlap any location at all
    is_below_anywhere: bool = False  # it is such a base, or may lie in one
    is_fresh: bool = False  # a new buffer each time it is defined
    reshapes: Shape | None = None  # it is the whole of its one source, which has this shape
    parent: Location | None = None
    window: Window | None = None  # in the parent's coordinates
    box: Window | None = None  # in the base's coordinates, if that is linear
    depth: int = 0
    base: Location = field(init=False)
    serial: int = field(default_factory=_serials.__next__)  # greater than that of its sources
    _children: dict[Window, Location] | None = None

    def __post_init__(self) -> None:
        self.base = self.parent.base if self.parent else self

    def at(self, window: Window | None) -> Location:
        """The location of a window of this one. Equal windows give the same object."""
        if window is None:
            return self
        if self._children is None:
            self._children = {}
        child = self._children.get(window)
        if child is None:
            box = window if self.parent is None else self.box and compose(self.box, window)
            child = self._children[window] = Location(parent=self, window=window, box=box, depth=self.depth + 1)
        return child

    def moved_to(self, source: Location) -> Location:
        """The location that holds this one when its base lies in `source`."""
        if not self.base.is_exact or self.parent is None:
            return source
        return self.parent.moved_to(source).at(self.window)
