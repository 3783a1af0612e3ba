"""What happens to buffers over time: writes at points, and contents that are live over intervals."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from inplace._analysis.graph.flow import outermost_loop
from inplace._analysis.model.location import Location
from inplace._analysis.model.program import Control, Link, Operand

FOREVER = 1 << 40


class Kind(Enum):
    CONTENTS = auto()  # from the definition to a use that needs the elements
    BUFFER = auto()  # from the definition to an in-place use; only a transfer or a free conflicts with it
    SHARED = auto()  # throughout a parallel loop, which keeps its results in the buffers of its inits
    BORROWED = auto()  # always, for memory that is not the function's to transfer
    DURING = auto()  # while one op writes through, or one edge transfers, several operands
    ESCAPED = auto()  # from a use on, by code that is not in the model


@dataclass(slots=True, eq=False)
class Write:
    operand: Operand
    time: int
    location: Location
    is_transfer: bool = False
    partition: int | None = None


@dataclass(slots=True, eq=False)
class LiveInterval:
    """It covers every time at which the use is still to come, and some (other arms) at which it is not."""

    operand: Operand
    kind: Kind
    start: int
    end: int
    location: Location
    partition: int | None = None
    since: int = 0  # the writes before this time and after `until` do it no harm, or meet another piece of it
    until: int = 0

    def piece(self, since: int, until: int, partition: int | None = None) -> LiveInterval:
        return LiveInterval(self.operand, self.kind, self.start, self.end, self.location, partition, since, until)


def write_of(operand: Operand) -> Write:
    location = operand.value.location
    return Write(operand, operand.op.time + 1, location.base if operand.access.frees else location.at(operand.window))


def transfer_of(operand: Operand) -> Write:
    return Write(operand, edge_time(operand), operand.value.location, is_transfer=True)


def edge_time(operand: Operand) -> int:
    return operand.op.time + 2 + operand.edge


def end_of_interval(operand: Operand) -> int:
    """A use in a loop keeps a value from outside live for the whole loop.

    What is written, passed on or returned would be copied before the op, so that need ends before the op writes.
    """
    op, access = operand.op, operand.access
    if op.block.loops and (loop := outermost_loop(op.block, operand.value.time)):
        return loop.end
    return op.end if access.reads and not access.writes and op.control is not Control.RETURN else op.time


def interval_of(operand: Operand, kind: Kind = Kind.CONTENTS) -> LiveInterval:
    access, location = operand.access, operand.value.location
    if access.link is Link.WINDOW or not operand.targets:
        location = location.at(operand.window)
    return LiveInterval(operand, kind, operand.value.time, end_of_interval(operand), location)


def live_during(operand: Operand, time: int) -> LiveInterval:
    return LiveInterval(operand, Kind.DURING, time, time, operand.value.location)


def live_shared(init: Operand) -> LiveInterval:
    return LiveInterval(init, Kind.SHARED, init.op.time, init.op.end, init.targets[0].location)


def live_after(operand: Operand) -> LiveInterval:
    """The next trip of a loop comes after the use too, unless it has a buffer of its own."""
    location, op = operand.value.location, operand.op
    root = operand.value
    while root.op is not None and len(root.sources) == 1 and root.location.base is root.sources[0].value.location.base:
        root = root.sources[0].value
    is_new = location.base.is_fresh and not location.base.sources
    if operand.until is not None:
        return LiveInterval(operand, Kind.ESCAPED, op.time, operand.until.time, location)
    loop = outermost_loop(op.block, root.time if is_new else 0)
    return LiveInterval(operand, Kind.ESCAPED, loop.start if loop else op.time, FOREVER, location)
