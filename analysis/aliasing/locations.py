"""Where a value would lie if every operand were in place, and whether two such places can overlap.

Going out of place moves a value to a buffer of its own and keeps its elements apart from each
other. So values that overlap in memory have overlapping places, and values with one place are
either the same elements or in different buffers.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from inplace._analysis.model.windows import Shape, Window, are_disjoint, compose, is_ascending

MAX_DEPTH = 6  # windows of windows; a deeper one starts a new base
MAX_STEPS = 64  # of one walk through merges; a longer one answers "they overlap"
_serials = itertools.count()


@dataclass(slots=True, eq=False, repr=False)
class Place:
    """A base, or a window of another place. A base is a buffer of its own or lies in one of its sources."""

    sources: tuple[Place, ...] = ()
    is_exact: bool = False  # if it lies in a source, it is that source, index for index
    shuffles: bool = False  # it may show the elements of its source in another order
    is_anywhere: bool = False  # it may overlap any place at all
    is_below_anywhere: bool = False  # it is such a base, or may lie in one
    is_fresh: bool = False  # a new buffer each time it is defined
    reshapes: Shape | None = None  # it is the whole of its one source, which has this shape
    parent: Place | None = None
    window: Window | None = None  # in the parent's coordinates
    box: Window | None = None  # in the base's coordinates, if that is linear
    depth: int = 0
    base: Place = field(init=False)
    serial: int = field(default_factory=_serials.__next__)  # greater than that of its sources
    _children: dict[Window, Place] | None = None

    def __post_init__(self) -> None:
        self.base = self.parent.base if self.parent else self

    def at(self, window: Window | None) -> Place:
        """The place of a window of this one. Equal windows give the same object."""
        if window is None:
            return self
        if self._children is None:
            self._children = {}
        child = self._children.get(window)
        if child is None:
            box = window if self.parent is None else self.box and compose(self.box, window)
            child = self._children[window] = Place(parent=self, window=window, box=box, depth=self.depth + 1)
        return child

    def moved_to(self, source: Place) -> Place:
        """The place that holds this one when its base lies in `source`."""
        if not self.base.is_exact or self.parent is None:
            return source
        return self.parent.moved_to(source).at(self.window)


def meetings(a: Place, b: Place) -> Iterator[tuple[Place, Place, bool] | None]:
    """Each way in which the two can lie in one base: places there that hold them, and whether both are exact.

    None stands for ways that are not known.
    """
    pending = [(a, b, True)]
    for _ in range(MAX_STEPS):
        a, b, exact = pending.pop()
        first, second = a.base, b.base
        if first is second:
            yield a, b, exact
        elif (later := first if first.serial > second.serial else second).is_anywhere:
            yield None
        elif not later.sources:
            if first.is_below_anywhere or second.is_below_anywhere:
                yield None
        elif later is first:
            pending += [(a.moved_to(source), b, exact and later.is_exact) for source in later.sources]
        else:
            pending += [(a, b.moved_to(source), exact and later.is_exact) for source in later.sources]
        if not pending:
            return
    yield None


def overlap(a: Place, b: Place, horizon: int | None = None, unless_identical: bool = False) -> bool:
    """Can they share an element? See `are_disjoint` for `horizon`."""
    if a is b:
        return not unless_identical and (a.parent is None or not _are_apart(a, b, horizon))
    if a.base is b.base:
        return not _are_apart(a, b, horizon)
    for meeting in meetings(a, b):
        if meeting is None:
            return True
        a, b, exact = meeting
        if not (unless_identical and exact and a is b) and not _are_apart(a, b, horizon):
            return True
    return False


def _are_apart(a: Place, b: Place, horizon: int | None) -> bool:
    """Windows are in bounds, so it is enough that some window around one misses some window around the other."""
    while a.parent is not None:
        other = b
        while other.parent is not None:
            if a.box and other.box and are_disjoint(a.box, other.box, horizon):
                return True
            other = other.parent
        a = a.parent
    return False


def may_share_buffer(a: Place, b: Place) -> bool:
    """Whatever their windows."""
    return any(True for _ in meetings(a, b))


def is_shuffled(place: Place) -> bool:
    """May it show the elements of its parent or source in another order?"""
    return place.shuffles or (place.window is not None and not is_ascending(place.window))


def is_confined(place: Place, whole: Place | None, is_allowed: Callable[[Place], bool], in_order: bool = False) -> bool:
    """Does `place` lie in places that `is_allowed` accepts? With `whole`, only what it shares with that counts."""
    pending = [place]
    for _ in range(MAX_STEPS):
        place = pending.pop()
        if not is_allowed(place):
            if in_order and is_shuffled(place):
                if whole is None or overlap(place, whole):
                    return False
            elif place.parent is not None:
                pending.append(place.parent)
            elif place.is_anywhere or (whole and place is whole.base):
                return False
            elif place.sources:
                pending += place.sources
            elif whole is None or overlap(place, whole):
                return False
        if not pending:
            return True
    return False
