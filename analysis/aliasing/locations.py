"""Can two locations overlap, and does one lie within another?"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from inplace._analysis.model.location import Location
from inplace._analysis.model.windows import are_disjoint, is_ascending

MAX_DEPTH = 6  # windows of windows; a deeper one starts a new base
MAX_STEPS = 64  # of one walk through merges; a longer one answers "they overlap"


def meetings(a: Location, b: Location) -> Iterator[tuple[Location, Location, bool] | None]:
    """Each way in which the two can lie in one base: locations there that hold them, and whether both are exact.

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


def overlap(a: Location, b: Location, horizon: int | None = None, unless_identical: bool = False) -> bool:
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


def _are_apart(a: Location, b: Location, horizon: int | None) -> bool:
    """Windows are in bounds, so it is enough that some window around one misses some window around the other."""
    while a.parent is not None:
        other = b
        while other.parent is not None:
            if a.box and other.box and are_disjoint(a.box, other.box, horizon):
                return True
            other = other.parent
        a = a.parent
    return False


def may_share_buffer(a: Location, b: Location) -> bool:
    """Whatever their windows."""
    return any(True for _ in meetings(a, b))


def is_shuffled(location: Location) -> bool:
    """May it show the elements of its parent or source in another order?"""
    return location.shuffles or (location.window is not None and not is_ascending(location.window))


def is_confined(
    location: Location, whole: Location | None, is_allowed: Callable[[Location], bool], in_order: bool = False
) -> bool:
    """Does `location` lie in others that `is_allowed` accepts? With `whole`, only what it shares with that counts."""
    pending = [location]
    for _ in range(MAX_STEPS):
        location = pending.pop()
        if not is_allowed(location):
            if in_order and is_shuffled(location):
                if whole is None or overlap(location, whole):
                    return False
            elif location.parent is not None:
                pending.append(location.parent)
            elif location.is_anywhere or (whole and location is whole.base):
                return False
            elif location.sources:
                pending += location.sources
            elif whole is None or overlap(location, whole):
                return False
        if not pending:
            return True
    return False
