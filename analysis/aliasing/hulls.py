"""Facts about a base that spare a walk through all the merges behind it.

    a = select(t, u)
    a[3]                    // canonical: ANY_BUFFER[3], with the roots of t and u

A *root* is a buffer of its own. Different roots never overlap, so canonical locations treat them all as one, and
leave out the merges that change no index. Locations whose canonical ones are apart are apart; with equal ones, they
are the same elements or in different buffers.
"""

from __future__ import annotations

import itertools
from functools import reduce
from operator import or_

from inplace._analysis.model.location import Hull, Location

# Roots are numbered as a walk from a merge finds them, so that those of one merge have numbers close together.
_numbers = itertools.count()
_MOST_BITS = 1 << 13


def hull_of(location: Location) -> Hull:
    return location.base.hull or _find_hull(location.base)


def canonical(location: Location) -> Location:
    hull, steps = hull_of(location), []
    while location.parent is not None and location.hull is not hull:
        steps.append(location)
        location = location.parent
    found = location.canonical if location.parent and location.canonical else hull.canonical
    for step in reversed(steps):
        found = step.canonical = found.at(step.window)
        step.hull = hull
    return found


def share_root(a: Hull, b: Hull) -> bool | None:
    """Is there a choice of sources that puts them in one buffer? None if it takes a look at the sources."""
    if a.anywhere >= 0 or b.anywhere >= 0 or a.roots[0] in b.roots or a.roots[1] in b.roots:
        return True
    if a.roots > b.roots:
        a, b = b, a
    if a.roots[1] < b.roots[0]:
        return False
    return bool(a.members >> b.roots[0] - a.roots[0] & b.members) if a.members and b.members else None


def lies_within(location: Location, outer: Location) -> bool:
    """Is it sure to be `outer` or a part of it, by way of `outer` itself?"""
    return location.above(outer.depth) is outer and hull_of(location).anywhere <= outer.base.serial


def _find_hull(first: Location) -> Hull:
    pending = [first]
    while first.hull is None:
        base = pending[-1]
        if unknown := [source.base for source in reversed(base.sources) if source.base.hull is None]:
            pending += unknown
        elif pending.pop().hull is None:
            base.hull = _combine(base)
    return first.hull


def _combine(base: Location) -> Hull:
    if not base.sources:
        number = next(_numbers)
        if base.is_anywhere or base.canonical is None:
            return Hull(Location(), (number, number), 1, base.serial, True)
        return Hull(base.canonical, (number, number), 1, -1, True)
    if len(base.sources) == 1 and not base.is_anywhere:
        hull, source = hull_of(base.sources[0]), canonical(base.sources[0])
        return Hull(source if base.is_exact else Location((source,)), *hull[1:])
    hulls = list(map(hull_of, base.sources))
    roots = least, greatest = min(hull.roots[0] for hull in hulls), max(hull.roots[1] for hull in hulls)
    is_known = greatest - least < _MOST_BITS and all(hull.members for hull in hulls)
    members = reduce(or_, (hull.members << hull.roots[0] - least for hull in hulls)) if is_known else 0
    if base.is_anywhere:
        return Hull(Location(), roots, members, base.serial, True)
    sources = tuple(dict.fromkeys(map(canonical, base.sources)))
    place = sources[0] if len(sources) == 1 and base.is_exact else Location(sources)
    is_precise = len(sources) == 1 and all(hull.is_precise for hull in hulls)
    return Hull(place, roots, members, max(hull.anywhere for hull in hulls), is_precise)
