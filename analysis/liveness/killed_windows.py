"""The windows of a destination that are overwritten before anything reads them.

    t1 = insert a into t0[w1]
    t2 = insert b into t1[w2]      // the only use that needs t1

Here t0 is needed except for w1 and w2. One table serves a whole chain.
"""

from __future__ import annotations

from itertools import islice

from inplace._analysis.aliasing.locations import is_confined
from inplace._analysis.model.location import Location
from inplace._analysis.model.program import Operand
from inplace._analysis.model.windows import Box, Window, contains, is_stable

_MAX_SCAN = 8  # killed windows that a write is compared with; the others must equal its window


class KilledWindows:
    def __init__(self) -> None:
        # A position counts from the end of the chain; a table holds the least position of each window.
        self._chains: dict[Operand, tuple[dict[Box, int], list[Window], int]] = {}

    def nearest(self, operand: Operand, count: int) -> list[Window]:
        """The first few windows that `operand` does not need."""
        if not _overwrites(operand):
            return []
        _, windows, position = self._chain(operand)
        return list(islice((windows[k] for k in range(position, -1, -1)), count))

    def is_own(self, written: Location, operand: Operand, horizon: int | None) -> bool:
        """The commonest case of `hide`, which needs no table: the write is to the operand's own window."""
        window = written.window
        if window is None or written.parent is not operand.value.location or operand.access.reads:
            return False
        return window == operand.window and (horizon is None or is_stable(window, horizon))

    def hide(self, written: Location, operand: Operand, horizon: int | None) -> bool:
        """Is the part of the operand's value that is written within a killed window?"""
        if not _overwrites(operand):
            return False
        table, _, position = self._chain(operand)
        whole = operand.value.location

        def is_killed(location: Location) -> bool:
            window = location.window
            if window is None or location.base is not whole.base:
                return False
            if location.parent is whole and table.get(window.box, position + 1) <= position:
                return horizon is None or is_stable(window, horizon)
            all_killed = (
                whole.at(killed).box
                for killed in self.nearest(operand, _MAX_SCAN)
                if horizon is None or is_stable(killed, horizon)
            )
            return location.box is not None and any(killed and contains(killed, location.box) for killed in all_killed)

        return is_confined(written, whole, is_killed)

    def _chain(self, first: Operand) -> tuple[dict[Box, int], list[Window], int]:
        links = []
        link: Operand | None = first
        while link is not None and link not in self._chains:
            links.append(link)
            link = _next(link)
        table, windows, _ = self._chains[link] if link else ({}, [], 0)
        for link in reversed(links):
            assert link.window is not None
            table.setdefault(link.window.box, len(windows))
            self._chains[link] = (table, windows, len(windows))
            windows.append(link.window)
        return self._chains[first]


def _overwrites(operand: Operand) -> bool:
    return operand.access.overwrites and not operand.access.reads and operand.window is not None


def _next(operand: Operand) -> Operand | None:
    if len(operand.targets) != 1:
        return None
    needing = list(islice((use for use in operand.targets[0].uses if use.needs), 2))
    # In another block the next window could take several values before the chain goes on.
    if len(needing) == 1 and _overwrites(needing[0]) and needing[0].op.block is operand.op.block:
        return needing[0]
    return None
