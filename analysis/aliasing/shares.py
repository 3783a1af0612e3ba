"""Does a location lie in a window that the running iteration of a parallel loop owns?"""

from __future__ import annotations

from collections.abc import Sequence

from inplace._analysis.aliasing.hulls import lies_within
from inplace._analysis.aliasing.locations import is_confined
from inplace._analysis.model.boxes import Windows
from inplace._analysis.model.location import Location
from inplace._analysis.model.program import Op


class Shares:
    def __init__(self) -> None:
        # For each loop, by their depth: its shared tensors, with the windows owned. None is all of the tensor.
        self._owned: dict[Op, dict[int, dict[Location, Windows | None]]] = {}
        self._unowned: dict[Location, int] = {}  # of shared tensors, among the loops around theirs

    def innermost_unowned(self, location: Location, loops: Sequence[Op]) -> int:
        """The number of loops up to the innermost whose iterations do not own the location, or 0."""
        passed, count = [], len(loops)
        while count and (shared := self._owner(location, loops[count - 1])):
            if shared in self._unowned:
                count = self._unowned[shared]
                break
            passed.append(shared)
            location, count = shared, count - 1
        self._unowned.update(dict.fromkeys(passed, count))
        return count

    def _owner(self, location: Location, loop: Op) -> Location | None:
        if loop not in self._owned:
            self._owned[loop] = {}
            for shared, windows in (share for region in loop.regions for share in region.shares.items()):
                owned = None if None in windows else Windows(filter(None, windows))
                self._owned[loop].setdefault(shared.location.depth, {})[shared.location] = owned
        for depth, shares in self._owned[loop].items():
            outer = location.above(depth)
            if outer in shares and lies_within(location, outer) and _is_inside(location, outer, shares[outer]):
                return outer
        return None


def _is_inside(location: Location, shared: Location, owned: Windows | None) -> bool:
    def is_owned(location: Location) -> bool:
        return bool(owned and location.box and location.origin is shared and any(owned.around(location.box)))

    return owned is None or is_confined(location, shared, is_owned)
