"""Find the destinations that partial writes replace altogether, in a chain or tile by tile.

    t1 = insert a into t0[0:4]              r = for i in 0..8 step 4 (t = t0)
    t2 = insert b into t1[4:8]                  yield insert a into t[i:i+4]

Nothing of t0 is left in t2 or r. Its contents still matter if another use of t1 or t needs them.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from inplace._analysis.liveness.coverage import Area, area_of, fill, holds, include, over_all_trips, whole
from inplace._analysis.model.program import Control, Function, Link, Operand, Storage, Value

_RECENT = 4  # overwritten areas in which a bystander's window is looked for
_LOOPS = (Control.LOOP, Control.PARALLEL)


@dataclass(slots=True)
class _Chain:
    """Writes that each take the result of the one before."""

    end: Value
    areas: list[Area] = field(default_factory=list)  # overwritten for certain
    bystanders: list[Operand] = field(default_factory=list)  # other uses, which may see the old contents

    def others(self, *links: Operand) -> list[Operand]:
        return [use for use in self.end.uses if use not in links and not self._hides(use)]

    def _hides(self, use: Operand) -> bool:
        is_confined = use.access.link is Link.WINDOW or not use.targets
        area = area_of(use.window) if use.window and is_confined and self.areas else None
        return area is not None and any(holds(done, area) for done in self.areas[-_RECENT:])

    def extend(self, step: _Chain) -> None:
        self.end = step.end
        self.bystanders += step.bystanders
        for area in step.areas:
            include(self.areas, area)


def replaced_destinations(function: Function) -> dict[Operand, list[Operand]]:
    """Each with its bystanders: the old contents are of no use unless one of them needs its value."""
    steps: dict[Operand, _Chain] = {}
    links: dict[Value, Operand] = {}  # by the value that each gives
    for op in sorted((op for op in function.ops if op.control in _LOOPS and op.operands), key=lambda op: op.end):
        for init in op.operands if op.inductions and len(op.regions) == 1 else ():
            if init.targets and (step := _over_loop(init, steps, links)):
                steps[init], links[step.end] = step, init
    found = {init: step.bystanders for init, step in steps.items() if _is_replaced(init, step, links)}
    followed: set[Operand] = set()
    for operand in function.operands:
        if (operand.window or operand in steps) and operand not in followed and _is_link(operand, steps):
            followed.update(members := _members(operand, steps))
            if len(members) > 1 and operand not in found and (chain := _replacing(members, steps, links)):
                found[operand] = chain.bystanders
    return found


def _is_link(operand: Operand, steps: dict[Operand, _Chain]) -> bool:
    access = operand.access
    return operand in steps or (access.overwrites and access.keeps and not access.reads and len(operand.targets) == 1)


def _step(link: Operand, steps: dict[Operand, _Chain]) -> _Chain:
    area = area_of(link.window) if link.window else None
    return steps.get(link) or _Chain(link.targets[0], [] if area is None else [area])


def _members(first: Operand, steps: dict[Operand, _Chain]) -> list[Operand]:
    """The links from `first` on, up to a value that is read."""
    members = [first]
    while True:
        last = members[-1]
        uses = (steps[last].end if last in steps else last.targets[0]).uses
        link = next((use for use in uses[-_RECENT:] if _is_link(use, steps)), None)
        if link is None or (len(uses) > 1 and any(use.access.reads for use in uses)):
            return members
        members.append(link)


def _replacing(members: list[Operand], steps: dict[Operand, _Chain], links: dict[Value, Operand]) -> _Chain | None:
    """As much of the chain as it takes to replace its first destination, if it does."""
    first = members[0]
    goal = _whole(first.value, links)
    if goal is None or first.value.storage is Storage.EMPTY:
        return None
    chain = _Chain(first.value)
    for position, link in enumerate(members):
        chain.bystanders += chain.others(link) if position else ()
        chain.extend(_step(link, steps))
        if chain.areas and holds(chain.areas[-1], goal):
            return chain
    return chain if len(chain.areas) > 1 and fill(chain.areas, goal) else None


def _is_replaced(init: Operand, step: _Chain, links: dict[Value, Operand]) -> bool:
    goal = _whole(init.value, links)
    return goal is not None and any(holds(area, goal) for area in step.areas)


def _whole(value: Value, links: dict[Value, Operand]) -> Area | None:
    """A loop that only updates a tensor keeps its size, though the result's goes by another name."""
    for _ in range(_RECENT):
        if value in links and value.shape and not all(isinstance(extent, int) for extent in value.shape):
            value = links[value].value
    return None if value.shape is None else whole(value.shape)


def _over_loop(init: Operand, steps: dict[Operand, _Chain], links: dict[Value, Operand]) -> _Chain | None:
    """What a loop does to the tensor that it carries, if each trip updates it. Inner loops have been looked at."""
    argument = init.targets[0]
    trip = _parallel_trip(init) if init.op.control is Control.PARALLEL else _trip(argument, steps, links)
    if trip is not None:
        areas, trip.areas = trip.areas, []
        for area in areas:
            if (swept := over_all_trips(area, init.op)) is not None:
                include(trip.areas, swept)
    return trip


def _parallel_trip(init: Operand) -> _Chain:
    shared, result = init.targets
    inserts = [use for use in shared.uses if use.targets == (result,) and use.access.overwrites]
    trip = _Chain(result, [], [use for use in shared.uses if use.targets != (result,)])
    for insert in inserts:
        area = area_of(insert.window) if insert.window else None if shared.shape is None else whole(shared.shape)
        if area is not None:
            include(trip.areas, area)
    return trip


def _trip(argument: Value, steps: dict[Operand, _Chain], links: dict[Value, Operand]) -> _Chain | None:
    """The chain from the loop's argument to its back edge, which ends in the loop's result."""
    jump = next((source for source in argument.sources if source.op.block is argument.block), None)
    if jump is None or len(jump.targets) != 2:
        return None
    members = [jump]
    while (value := members[-1].value) is not argument:
        link = links.get(value) or (value.sources[0] if len(value.sources) == 1 else None)
        if link is None or link.op.block is not argument.block or not _is_link(link, steps):
            return None
        members.append(link)
    trip = _Chain(argument)
    for link in reversed(members):
        trip.bystanders += trip.others(link)
        trip.extend(_Chain(jump.targets[1]) if link is jump else _step(link, steps))
    return trip
