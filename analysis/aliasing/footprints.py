"""A box around each location, such that locations whose boxes miss each other are apart."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

from inplace._analysis.aliasing.hulls import canonical, hull_of
from inplace._analysis.aliasing.locations import overlap
from inplace._analysis.model.boxes import Axis, BoxTree, Ranges, Residue, ranges_of
from inplace._analysis.model.location import Location
from inplace._analysis.model.program import Operand

_ROOTS = Axis("roots")
_MOST_AXES = 16  # the windows of a deep nest add no more; a larger box costs time, and never a copy
_MODULI = 2
_FEW = 8


class Footprints:
    def __init__(self, operands: Sequence[Operand], residue: Residue | None = None) -> None:
        self._operands, self.residue = operands, residue
        self._known: dict[Location | None, Ranges] = {None: {}}

    def of(self, location: Location, horizon: int | None = None) -> Ranges:
        """Symbols that change from `horizon` on are not relied on."""
        ranges = self._within(canonical(location))
        box = self.of_buffer(location) | ranges
        for axis in ranges:
            for symbol, _ in axis.terms:
                if horizon is not None and symbol.changes_at() >= horizon:
                    box.pop(axis, None)
        return box

    def of_buffer(self, location: Location) -> Ranges:
        """Around the whole buffer that the location lies in."""
        hull = hull_of(location)
        return {_ROOTS: hull.roots} if hull.anywhere < 0 else {}

    def links(self, locations: Sequence[Location]) -> Iterator[tuple[int, int]]:
        """Pairs of positions whose locations may overlap, the earlier first. Of many, just enough to connect them."""
        if len(locations) <= _FEW:
            pairs = combinations(range(len(locations)), 2)
            yield from ((a, b) for a, b in pairs if overlap(locations[a], locations[b]) is not False)
            return
        tree = BoxTree([(self.of(location), position) for position, location in enumerate(locations)])
        unlinked, searched = dict.fromkeys(reversed(range(len(locations)))), set()
        pending: list[int] = []
        while unlinked:
            one = pending.pop() if pending else unlinked.popitem()[0]
            for other in () if locations[one] in searched else tree.search(self.of(locations[one])):
                if other in unlinked and overlap(locations[one], locations[other]) is not False:
                    del unlinked[other]
                    pending.append(other)
                    yield min(one, other), max(one, other)
            searched.add(locations[one])

    def _within(self, location: Location | None) -> Ranges:
        steps = []
        while location is not None and location not in self._known:
            steps.append(location)
            location = location.outer
        ranges = self._known[location]
        for step in reversed(steps):
            if step.box:
                own = ranges_of(step.box, step.origin, self._moduli, self.residue)
                ranges = ranges | (own if len(ranges) < _MOST_AXES else {a: own[a] for a in own if a in ranges})
            self._known[step] = ranges
        return ranges

    @cached_property
    def _moduli(self) -> list[int]:
        """The commonest strides, by which a single element can be told from a strided window."""
        strides = (stride for operand in self._operands if operand.window for stride in operand.window.strides)
        counts = Counter(stride for stride in strides if isinstance(stride, int) and stride > 1)
        return [stride for stride, _ in counts.most_common(_MODULI)]
