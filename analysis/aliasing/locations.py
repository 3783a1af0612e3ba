"""Can two locations overlap, and does one lie within another?"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from inplace._analysis.aliasing.hulls import canonical, hull_of, lies_within, share_root
from inplace._analysis.model.location import Location, enclosing
from inplace._analysis.model.windows import are_disjoint, is_ascending

MAX_STEPS = 256  # of one walk through merges, whose ways can double at each

_Pair = tuple[Location, Location, bool]  # two locations, and whether both are exactly those first asked about


def meetings(a: Location, b: Location) -> Iterator[_Pair | None]:
    """Each way in which the two can lie in one base: locations there that hold them, and whether both are exact.

    None stands for ways that are not known.
    """
    pending = [(a, b, True)]
    for _ in range(MAX_STEPS):
        pair = a, b, _ = pending.pop()
        if a.base is b.base:
            yield pair
        elif share_root(hull_of(a), hull_of(b)) is not False:
            steps = _step(*pair)
            if steps is None:
                yield None
            pending += steps or ()
        if not pending:
            return
    yield None


def _step(a: Location, b: Location, exact: bool) -> list[_Pair] | None:
    """Put the one with the later base in each of that base's sources. None if they may overlap in any way."""
    later = a.base if a.base.serial > b.base.serial else b.base
    if later.is_anywhere or (not later.sources and max(hull_of(a).anywhere, hull_of(b).anywhere) >= 0):
        return None
    exact &= later.is_exact
    if later is a.base:
        return [(a.moved_to(source), b, exact) for source in later.sources]
    return [(a, b.moved_to(source), exact) for source in later.sources]


def overlap(a: Location, b: Location, horizon: int | None = None, unless_identical: bool = False) -> bool | None:
    """Can they share an element? None if there are too many ways to look at. See `are_disjoint` for `horizon`."""
    if a.base is b.base:
        return not (unless_identical and a is b) and not _are_apart(a, b, horizon)
    pending, seen = [(a, b, unless_identical)], set()
    while pending:
        pair = pending.pop()
        if pair not in seen:
            seen.add(pair)
            if len(seen) > MAX_STEPS:
                return None
            answer = _overlap_at_once(*pair, horizon)
            steps = _step(*pair) if answer is None else []
            if answer or steps is None:
                return True
            pending += steps
    return False


def _overlap_at_once(a: Location, b: Location, unless_identical: bool, horizon: int | None) -> bool | None:
    """None if it takes a look at their sources."""
    if a.base is b.base:
        return overlap(a, b, horizon, unless_identical)
    first, second = hull_of(a), hull_of(b)
    if (is_shared := share_root(first, second)) is False:
        return False
    a, b = canonical(a), canonical(b)
    if (unless_identical and a is b) or _are_apart(a, b, horizon):
        return False
    if not is_shared:
        return None
    if first.is_precise and second.is_precise and (a.box or not a.parent) and (b.box or not b.parent):
        return True
    return True if not unless_identical and enclosing((a, b)) in (a, b) else None


def _are_apart(a: Location, b: Location, horizon: int | None) -> bool:
    """Windows are in bounds, so it is enough that some window around one misses some window around the other."""
    if _miss(a, b, horizon):
        return True
    if a.outer is b.outer or (common := enclosing((a, b))) in (None, a, b):
        return False
    assert common is not None
    if _miss(a.above(common.depth + 1), b.above(common.depth + 1), horizon):
        return True
    others = _windows_below(common, b)
    return any(_miss(window, other, horizon) for window in _windows_below(common, a) for other in others)


def _miss(a: Location, b: Location, horizon: int | None) -> bool:
    return a.box is not None and b.box is not None and a.origin is b.origin and are_disjoint(a.box, b.box, horizon)


def _windows_below(common: Location, location: Location) -> list[Location]:
    """The windows of the base of `common` that lie between it and the location."""
    found = []
    if location.base is not common.base:
        location = _last_after(common.base, location).outer or common
    while location is not common and location.parent is not None and location.base is common.base:
        found.append(location)
        location = location.parent
    return found


def _last_after(base: Location, location: Location) -> Location:
    """Climb as far as the bases are later than `base`."""
    return location.climb(lambda outer: outer.base.serial > base.serial)


def may_share_buffer(a: Location, b: Location) -> bool | None:
    """Whatever their windows. None if there are too many ways to look at."""
    pending = [(a.base, b.base)]
    seen: set[tuple[Location, Location]] = set()
    while pending and len(seen) <= MAX_STEPS:
        pair = a, b = pending.pop()
        if pair not in seen and (is_shared := share_root(hull_of(a), hull_of(b))) is not False:
            seen.add(pair)
            if is_shared:
                return True
            pending += [(one.base, other.base) for one, other, _ in _step(a, b, False) or ()]
    return None if pending else False


def is_shuffled(location: Location) -> bool:
    """May it show the elements of its parent or source in another order?"""
    return location.shuffles or (location.window is not None and not is_ascending(location.window))


def is_confined(
    location: Location, whole: Location, is_allowed: Callable[[Location], bool], in_order: bool = False
) -> bool:
    """Does what `location` shares with `whole` lie in locations that `is_allowed` accepts, which have its base?"""
    if not in_order and is_allowed(outer := location.above(whole.depth + 1)) and lies_within(location, outer):
        return True
    base, pending, seen = whole.base, [location], set()
    while pending:
        location = pending.pop()
        if location in seen or is_allowed(location):
            continue
        seen.add(location)
        is_end = location.base.serial < base.serial or not (location.parent or location.sources)
        if location is base or (location.is_anywhere and not is_end):
            return False
        if is_end or (in_order and is_shuffled(location)):
            if overlap(location, whole) is not False:
                return False
        elif location.parent is not None:
            pending.append(location.parent)
        elif not in_order and (outer := _last_after(base, location)) is not location and lies_within(location, outer):
            pending.append(outer)
        elif share_root(hull_of(location), hull_of(base)) is not False:
            pending += location.sources
    return True
