"""The windows of a destination that are overwritten before anything reads them.

    t1 = insert a into t0[w1]
    t2 = insert b into t1[w2]      // the only use that needs t1

Here t0 is needed except for w1 and w2. One table serves a whole chain.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from inplace._analysis.aliasing.locations import is_confined
from inplace._analysis.model.boxes import Windows
from inplace._analysis.model.location import Location
from inplace._analysis.model.program import Operand
from inplace._analysis.model.windows import Box, Window, is_stable


class _Inserts:
    def __init__(self, windows: list[Window]) -> None:
        self._windows = windows
        self.last = {window.box: position for position, window in enumerate(windows)}
        self._indexes: dict[Location, tuple[Windows, dict[Box, Window]]] = {}

    def around(self, location: Location, whole: Location) -> Iterator[Window]:
        """The windows that contain the location, when they are taken of `whole`."""
        if whole not in self._indexes:
            boxes = [(box, window) for window in self._windows if (box := whole.at(window).box)]
            self._indexes[whole] = Windows(box for box, _ in boxes), {box.box: window for box, window in boxes}
        index, windows = self._indexes[whole]
        if location.box and location.origin is whole.at(self._windows[0]).origin:
            yield from (windows[box.box] for box in index.around(location.box))


class KilledWindows:
    def __init__(self) -> None:
        self._chains: dict[Operand, tuple[_Inserts, int]] = {}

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
        (chain, position), whole = self._chain(operand), operand.value.location

        def is_ahead(killed: Window) -> bool:
            return chain.last.get(killed.box, -1) >= position and (horizon is None or is_stable(killed, horizon))

        def is_killed(location: Location) -> bool:
            if location.window is None or location.base is not whole.base:
                return False
            if location.parent is whole and is_ahead(location.window):
                return True
            return any(map(is_ahead, chain.around(location, whole)))

        return is_confined(written, whole, is_killed)

    def _chain(self, link: Operand) -> tuple[_Inserts, int]:
        if link not in self._chains:
            links = [link]
            while before := _previous(links[-1]):
                links.append(before)
            links.reverse()
            while following := _next(links[-1]):
                links.append(following)
            chain = _Inserts([link.window for link in links if link.window])
            self._chains.update((link, (chain, position)) for position, link in enumerate(links))
        return self._chains[link]


def _overwrites(operand: Operand) -> bool:
    return operand.access.overwrites and not operand.access.reads and operand.window is not None


def _previous(operand: Operand) -> Operand | None:
    sources = operand.value.sources
    return sources[0] if len(sources) == 1 and _overwrites(sources[0]) and _next(sources[0]) is operand else None


def _next(operand: Operand) -> Operand | None:
    if len(operand.targets) != 1:
        return None
    needing = list(islice((use for use in operand.targets[0].uses if use.needs), 2))
    # In another block the next window could take several values before the chain goes on.
    if len(needing) == 1 and _overwrites(needing[0]) and needing[0].op.block is operand.op.block:
        return needing[0]
    return None
