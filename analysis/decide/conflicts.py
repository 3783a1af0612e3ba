"""Does one write destroy something that one live interval asks for? Times come first, then elements."""

from __future__ import annotations

from enum import Enum, auto
from typing import Protocol

from inplace._analysis.aliasing.locations import is_confined, may_share_buffer, overlap
from inplace._analysis.graph.flow import Reachability, outermost_loop
from inplace._analysis.liveness.intervals import Kind, LiveInterval, Write
from inplace._analysis.liveness.killed_windows import KilledWindows
from inplace._analysis.model.location import Location
from inplace._analysis.model.program import Operand, Value, viewed, viewed_root


class Prover(Protocol):
    def separates(self, write: Write, interval: LiveInterval) -> bool:
        """Is it certain that no run of the write hits an element that a later run of the live interval asks for?"""

    def has_distinct_elements(self, view: Operand) -> bool:
        """Is it certain that no stride of the view's window is 0, where its size is more than 1?"""


class Outcome(Enum):
    APART = auto()
    PROVED_APART = auto()
    CONFLICT = auto()


class Conflicts:
    def __init__(self, prover: Prover | None) -> None:
        self._prover = prover
        self.has_proved = False
        self._flow = Reachability()
        self._killed = KilledWindows()

    def test(self, write: Write, interval: LiveInterval) -> Outcome:
        """The live interval is known to cover the write's time."""
        if not self.is_suspect(write, interval):
            return Outcome.APART
        is_provable = interval.kind is Kind.CONTENTS and not write.is_transfer and not write.operand.access.frees
        if is_provable and self._prover and self._prover.separates(write, interval):
            self.has_proved = True
            return Outcome.PROVED_APART
        return Outcome.CONFLICT

    def is_suspect(self, write: Write, interval: LiveInterval) -> bool:
        """Do the cheap tests fail to part them?"""
        kind = interval.kind
        if write.operand.access.frees:
            return self._ends(write, interval)
        if kind is Kind.CONTENTS and not write.is_transfer:
            return self._destroys(write, interval)
        if kind is Kind.CONTENTS or kind is Kind.BUFFER:
            is_live = (
                write.is_transfer and interval.start < write.operand.targets[0].time and self._is_live(write, interval)
            )
            return is_live and overlap(write.location, interval.location, interval.start + 1)
        if kind is Kind.BORROWED:
            is_spared = not write.is_transfer
        elif kind is Kind.ESCAPED and write.operand.access.materializes and interval.operand.access.exports:
            is_spared = (
                viewed_root(interval.operand.value) is viewed_root(write.operand.value) and not write.operand.op.callee
            )
        elif kind is Kind.SHARED:
            is_spared = is_confined(write.location, interval.location, lambda location: location is interval.location)
        else:
            is_spared = write.operand is interval.operand
        return not is_spared and overlap(write.location, interval.location)

    def _ends(self, free: Write, interval: LiveInterval) -> bool:
        """The program that gives a buffer away and then frees that same tensor says that the other code is done."""
        operand, other = free.operand, interval.operand
        if interval.kind is Kind.CONTENTS or interval.kind is Kind.BUFFER:
            is_spared = other.value.op is operand.op and (other.value in operand.targets or operand.value.is_memory)
            is_spared |= other.op.block is not operand.op.block and not self._is_live(free, interval)
        elif interval.kind is Kind.ESCAPED:
            is_spared = viewed_root(other.value) is viewed_root(operand.value)
        else:
            is_spared = interval.kind is Kind.BORROWED or other is operand
        return not is_spared and may_share_buffer(free.location, interval.location)

    def _destroys(self, write: Write, interval: LiveInterval) -> bool:
        writer, reader = write.operand, interval.operand
        op, access = writer.op, writer.access
        if reader.value.op is op and (reader.value in writer.targets or writer.value.is_memory):
            return False
        if reader.op.block is not op.block and not self._is_live(write, interval):
            return False
        if access.copies is not None and _copies_onto_itself(write, reader.value):
            return False
        # The read may come in a later trip of this loop, when its symbols have other values.
        loop = outermost_loop(op.block, interval.start) if op.block.loops else None
        horizon = loop.start if loop else None
        if reader.access.overwrites and self._killed.is_own(write.location, reader, horizon):
            return False
        key = access.lockstep
        in_lockstep = reader.op is op and not loop and key is not None and key == reader.access.lockstep
        return overlap(write.location, interval.location, horizon, in_lockstep) and not (
            reader.access.overwrites and self._killed.hide(write.location, reader, horizon)
        )

    def _is_live(self, write: Write, interval: LiveInterval) -> bool:
        reader = interval.operand.op
        loop = outermost_loop(reader.block, interval.start)
        if loop and loop.start <= write.time:
            return True
        return self._flow.reaches(write.operand.op, reader, interval.start, interval.end)


def _copies_onto_itself(write: Write, value: Value) -> bool:
    """Is `value` the source of the copy, or a view of it, and is that source the very window written?

    Only they are spared: in `f = fill(t[w]); insert f into t[w]`, an old view of t[w] is overwritten.
    A source within the window is the window, since the two have as many elements, if it keeps their order.
    """
    writer = write.operand
    source = writer.copy_source
    if source is None or source.value not in viewed(value):
        return False
    if not overlap(source.value.location, write.location, unless_identical=True):
        return True
    whole, window = writer.value.location, writer.window

    def is_target(location: Location) -> bool:
        if location.window is None or window is None:
            return location is write.location
        return location.parent is whole and location.window.box == window.box

    return is_confined(source.value.location, write.location, is_target, in_order=True)
