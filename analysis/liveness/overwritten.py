"""Find the destinations that partial writes replace altogether, in a chain or tile by tile.

    t1 = insert a into t0[0:4]              r = for i in 0..8 step 4 (t = t0)
    t2 = insert b into t1[4:8]                  yield insert a into t[i:i+4]

Nothing of t0 is left in t2 or r. Its contents still matter if another use of t1 or t needs them.
"""

from __future__ import annotations

from dataclasses import dataclass
from operator import attrgetter

from inplace._analysis.liveness.coverage import (
    Area,
    area_of,
    fill,
    holds,
    include,
    over_all_trips,
    reach_the_end,
    whole,
)
from inplace._analysis.model.program import Control, Function, Link, Op, Operand, Storage, Value
from inplace._analysis.model.windows import Window

_RECENT = 4  # overwritten areas in which a bystander's window is looked for
_LOOPS = (Control.LOOP, Control.PARALLEL)


@dataclass(slots=True)
class _Chain:
    """Writes that each take the result of the one before."""

    end: Value
    areas: list[Area]  # overwritten for certain
    bystanders: list[Operand]  # other uses, which may see the old contents

    def note_others(self, link: Operand) -> None:
        if len(self.end.uses) > 1:
            self.bystanders += [use for use in self.end.uses if use is not link and not self._hides(use)]

    def _hides(self, use: Operand) -> bool:
        is_confined = self.areas and (not use.targets or use.access.link is Link.WINDOW)
        area = area_of(use.window) if use.window and is_confined else None
        return area is not None and any(holds(done, area) for done in self.areas[-_RECENT:])


def replaced_destinations(function: Function) -> dict[Operand, list[Operand]]:
    """Each with its bystanders: the old contents are of no use unless one of them needs its value."""
    loops = [op for op in function.ops if op.inductions and op.control in _LOOPS and len(op.regions) == 1]
    if not loops and not [operand for operand in function.operands if operand.window]:
        return {}
    chains = _Chains()
    for loop in sorted(loops, key=attrgetter("end")):
        chains.add_loop(loop)
    return chains.replaced(function.operands)


class _Chains:
    def __init__(self) -> None:
        self._steps: dict[Operand, _Chain] = {}  # what each loop does to an init
        self._inits: dict[Value, Operand] = {}  # by the result of each of those loops
        self._areas: dict[Window | None, Area | None] = {None: None}

    def add_loop(self, loop: Op) -> None:
        """What it does to the tensors that it carries, if each trip updates them. Inner loops must be added first."""
        swept: dict[Area, Area | None] = {}
        for init in loop.operands:
            if not init.targets or _is_read_as_it_comes(init.targets[0]):
                continue
            trip = self._parallel_trip(init) if loop.control is Control.PARALLEL else self._trip(init.targets[0])
            if trip is not None:
                tiles, trip.areas = trip.areas, []
                for tile in tiles:
                    area = swept[tile] if tile in swept else swept.setdefault(tile, over_all_trips(tile, loop))
                    if area is not None:
                        include(trip.areas, area)
                self._steps[init], self._inits[trip.end] = trip, init

    def replaced(self, operands: list[Operand]) -> dict[Operand, list[Operand]]:
        steps = self._steps
        found = {init: step.bystanders for init, step in steps.items() if self._is_replaced(init, step)}
        followed: set[Operand] = set()
        for operand in operands:
            if (operand.window or operand in steps) and operand not in followed and self._is_link(operand):
                followed.update(members := self._members(operand))
                if len(members) > 1 and operand not in found and (chain := self._replacing(members)):
                    found[operand] = chain.bystanders
        return found

    def _is_link(self, operand: Operand) -> bool:
        access = operand.access
        is_insert = access.overwrites and access.keeps and not access.reads and len(operand.targets) == 1
        return is_insert or operand in self._steps

    def _area(self, window: Window | None) -> Area | None:
        if (area := self._areas.get(window)) is None and window:
            area = self._areas[window] = area_of(window)
        return area

    def _extend(self, chain: _Chain, link: Operand) -> None:
        if step := self._steps.get(link):
            chain.end = step.end
            chain.bystanders += step.bystanders
            for swept in step.areas:
                include(chain.areas, swept)
        else:
            chain.end = link.targets[0]
            if (area := self._area(link.window)) is not None:
                include(chain.areas, area)

    def _members(self, link: Operand) -> list[Operand]:
        """The links from this one on, up to a value that is read."""
        members, steps = [], self._steps
        while True:
            members.append(link)
            uses = (steps[link].end if link in steps else link.targets[0]).uses
            if len(uses) > 1 and any(use.access.reads for use in uses):
                return members
            for link in uses[-_RECENT:]:
                if self._is_link(link):
                    break
            else:
                return members

    def _replacing(self, members: list[Operand]) -> _Chain | None:
        """As much of the chain as it takes to replace its first destination, if it does."""
        first, steps = members[0], self._steps
        goal = self._whole(first.value)
        if goal is None or first.value.storage is Storage.EMPTY:
            return None
        areas = [area for area in map(self._area, {link.window for link in members}) if area is not None]
        areas += [area for link in members if link in steps for area in steps[link].areas] if steps else ()
        if not reach_the_end(areas, goal):
            return None
        chain = _Chain(first.value, [], [])
        for link in members:
            if link is not first:
                chain.note_others(link)
            self._extend(chain, link)
            if chain.areas and holds(chain.areas[-1], goal):
                return chain
        return chain if len(chain.areas) > 1 and fill(chain.areas, goal) else None

    def _is_replaced(self, init: Operand, step: _Chain) -> bool:
        goal = self._whole(init.value) if step.areas else None
        return goal is not None and any(holds(area, goal) for area in step.areas)

    def _whole(self, value: Value) -> Area | None:
        """A loop that only updates a tensor keeps its size, though the result's goes by another name."""
        for _ in range(_RECENT):
            if value not in self._inits or not [n for n in value.shape or () if not isinstance(n, int)]:
                break
            value = self._inits[value].value
        return None if value.shape is None else whole(value.shape)

    def _parallel_trip(self, init: Operand) -> _Chain:
        shared, result = init.targets
        inserts = [use for use in shared.uses if use.targets == (result,) and use.access.overwrites]
        trip = _Chain(result, [], [use for use in shared.uses if use.targets != (result,)])
        for insert in inserts:
            area = area_of(insert.window) if insert.window else None if shared.shape is None else whole(shared.shape)
            if area is not None:
                include(trip.areas, area)
        return trip

    def _trip(self, argument: Value) -> _Chain | None:
        """The chain from the loop's argument to its back edge, which ends in the loop's result."""
        block = argument.block
        jumps = [source for source in argument.sources if source.op.block is block]
        if not jumps or len(jumps[0].targets) != 2:
            return None
        members, value = [], jumps[0].value
        while value is not argument:
            link = self._inits.get(value) or (value.sources[0] if len(value.sources) == 1 else None)
            if link is None or link.op.block is not block or not self._is_link(link):
                return None
            members.append(link)
            value = link.value
        trip = _Chain(argument, [], [])
        for link in reversed(members):
            trip.note_others(link)
            self._extend(trip, link)
        trip.note_others(jumps[0])
        trip.end = jumps[0].targets[1]
        return trip


def _is_read_as_it_comes(argument: Value) -> bool:
    """Then no tile spares the old contents. A loop on a dynamic tensor is still followed, to learn its size."""
    for use in argument.uses:
        is_view = use.access.keeps and use.access.link is Link.WINDOW
        if use.access.reads or (is_view and [other for other in use.targets[0].uses if other.access.reads]):
            return all(isinstance(extent, int) for extent in argument.shape or ())
    return False
