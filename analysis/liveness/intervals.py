"""What happens to buffers over time: writes at points, and needs over intervals."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from inplace._analysis.aliasing.locations import Place
from inplace._analysis.graph.flow import outermost_loop
from inplace._analysis.model.program import Control, Link, Operand

FOREVER = 1 << 40


class Kind(Enum):
    CONTENTS = auto()  # from the definition to a use that needs the elements
    BUFFER = auto()  # from the definition to an in-place use; only a hand-over or a free conflicts with it
    SHARED = auto()  # throughout a parallel loop, which keeps its results in the buffers of its inits
    LENT = auto()  # always, for memory that is not the function's to hand over
    DURING = auto()  # while one op writes through, or one edge hands over, several operands
    ESCAPED = auto()  # from a use on, by code that is not in the model


@dataclass(slots=True, eq=False)
class Write:
    operand: Operand
    time: int
    place: Place
    hands_over: bool = False
    lane: int | None = None


@dataclass(slots=True, eq=False)
class Need:
    """The interval covers every time at which the need is live, and some (other arms) at which it is not."""

    operand: Operand
    kind: Kind
    start: int
    end: int
    place: Place
    lane: int | None = None
    since: int = 0  # the writes before this time are known to do it no harm


def write_of(operand: Operand) -> Write:
    place = operand.value.place
    return Write(operand, operand.op.time + 1, place.base if operand.access.frees else place.at(operand.window))


def hand_over_of(operand: Operand) -> Write:
    return Write(operand, edge_time(operand), operand.value.place, hands_over=True)


def edge_time(operand: Operand) -> int:
    return operand.op.time + 2 + operand.edge


def end_of_need(operand: Operand) -> int:
    """A use in a loop keeps a value from outside live for the whole loop.

    What is written, passed on or returned would be copied before the op, so that need ends before the op writes.
    """
    op, access = operand.op, operand.access
    if op.block.loops and (loop := outermost_loop(op.block, operand.value.time)):
        return loop.end
    return op.end if access.reads and not access.writes and op.control is not Control.RETURN else op.time


def need_of(operand: Operand, kind: Kind = Kind.CONTENTS) -> Need:
    access, place = operand.access, operand.value.place
    if access.link is Link.WINDOW or not operand.targets:
        place = place.at(operand.window)
    return Need(operand, kind, operand.value.time, end_of_need(operand), place)


def need_during(operand: Operand, time: int) -> Need:
    return Need(operand, Kind.DURING, time, time, operand.value.place)


def need_shared(init: Operand) -> Need:
    return Need(init, Kind.SHARED, init.op.time, init.op.end, init.targets[0].place)


def need_after(operand: Operand) -> Need:
    """The next trip of a loop comes after the use too, unless it has a buffer of its own."""
    place, op = operand.value.place, operand.op
    root = operand.value
    while root.op is not None and len(root.sources) == 1 and root.place.base is root.sources[0].value.place.base:
        root = root.sources[0].value
    is_new = place.base.is_fresh and not place.base.sources
    if operand.until is not None:
        return Need(operand, Kind.ESCAPED, op.time, operand.until.time, place)
    loop = outermost_loop(op.block, root.time if is_new else 0)
    return Need(operand, Kind.ESCAPED, loop.start if loop else op.time, FOREVER, place)
