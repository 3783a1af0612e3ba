"""Does one write destroy something that one live interval asks for? Times come first, then elements."""

from __future__ import annotations

from itertools import takewhile
from typing import Protocol

from inplace._analysis.aliasing.locations import is_confined, may_share_buffer, overlap
from inplace._analysis.graph.flow import Reachability, outermost_loop
from inplace._analysis.liveness.intervals import Kind, LiveInterval, Write
from inplace._analysis.liveness.killed_windows import KilledWindows
from inplace._analysis.model.index import Index
from inplace._analysis.model.location import Location
from inplace._analysis.model.program import Operand, Value, first_of_relay, viewed, viewed_root
from inplace._analysis.model.reasons import NO_PROOF, TOO_MANY_BLOCKS, TOO_MANY_MERGES, Conflict, Imposed, Proved


class Prover(Protocol):
    def separates(self, write: Write, interval: LiveInterval) -> bool | None:
        """Does no run of the write hit an element that a later run of the live interval asks for? None: too hard."""

    def has_distinct_elements(self, view: Operand) -> bool:
        """Is it certain that no stride of the view's window is 0, where its size is more than 1?"""

    def residue(self, offset: Index) -> tuple[int, int]:
        """A modulus, or 0 for a constant, and a number that the offset always equals modulo that."""


class Conflicts:
    def __init__(self, prover: Prover | None) -> None:
        self._prover = prover
        self.has_proved = False
        self._flow = Reachability()
        self._killed = KilledWindows()
        self._limit: Imposed | None = None  # one that the present test has reached

    def test(self, write: Write, interval: LiveInterval) -> Conflict | Imposed | Proved | None:
        """None if they are plainly apart. The live interval is known to cover the write's time."""
        self._limit = None
        if not self.is_suspect(write, interval):
            return None
        is_provable = interval.kind is Kind.CONTENTS and not write.is_transfer and not write.operand.access.frees
        if is_provable and self._prover and self._is_proved(self._prover.separates(write, interval)):
            self.has_proved = True
            return Proved(write.operand, interval.operand)
        return self._limit or Conflict(write.operand, interval.operand)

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
            return is_live and self._overlap(write.location, interval.location, interval.start + 1)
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
        return not is_spared and self._overlap(write.location, interval.location)

    def _ends(self, free: Write, interval: LiveInterval) -> bool:
        """The program that gives a buffer away and then frees that same tensor says that the other code is done."""
        operand, other = free.operand, interval.operand
        if interval.kind is Kind.CONTENTS or interval.kind is Kind.BUFFER:
            is_spared = other.value.op is operand.op and _makes(operand, other.value)
            is_spared |= other.op.block is not operand.op.block and not self._is_live(free, interval)
        elif interval.kind is Kind.ESCAPED:
            is_spared = viewed_root(other.value) is viewed_root(operand.value)
        else:
            is_spared = interval.kind is Kind.BORROWED or other is operand
        return not is_spared and self._or_else(may_share_buffer(free.location, interval.location), TOO_MANY_MERGES)

    def _destroys(self, write: Write, interval: LiveInterval) -> bool:
        writer, reader = write.operand, interval.operand
        op, access = writer.op, writer.access
        if reader.value.op is op and _makes(writer, reader.value):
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
        return self._overlap(write.location, interval.location, horizon, in_lockstep) and not (
            reader.access.overwrites and self._killed.hide(write.location, reader, horizon)
        )

    def _is_live(self, write: Write, interval: LiveInterval) -> bool:
        reader = interval.operand.op
        loop = outermost_loop(reader.block, interval.start)
        if loop and loop.start <= write.time:
            return True
        reaches = self._flow.reaches(write.operand.op, reader, interval.start, interval.end)
        return self._or_else(reaches, TOO_MANY_BLOCKS)

    def _overlap(self, a: Location, b: Location, horizon: int | None = None, unless_identical: bool = False) -> bool:
        return self._or_else(overlap(a, b, horizon, unless_identical), TOO_MANY_MERGES)

    def _is_proved(self, answer: bool | None) -> bool:
        return self._or_else(answer, NO_PROOF) and answer is not None

    def _or_else(self, answer: bool | None, limit: Imposed) -> bool:
        """No answer counts as yes, and the limit is then the reason."""
        if answer is None:
            self._limit = limit
        return answer is not False


def _makes(writer: Operand, result: Value) -> bool:
    """Is this result of the op what the write leaves behind?"""
    return writer.value.is_memory or first_of_relay(result) in writer.targets


def _copies_onto_itself(write: Write, value: Value) -> bool:
    """Is `value` the source of the copy, or a view of it, and is that source the very window written?

    Only they are spared: in `f = fill(t[w]); insert f into t[w]`, an old view of t[w] is overwritten.
    A source within the window is the window, since the two have as many elements, if it keeps their order.
    """
    writer = write.operand
    source = writer.copy_source
    if source is None or source.value not in takewhile(lambda v: v.time >= source.value.time, viewed(value)):
        return False
    if overlap(source.value.location, write.location, unless_identical=True) is False:
        return True
    whole, window = writer.value.location, writer.window

    def is_target(location: Location) -> bool:
        if location.window is None or window is None:
            return location is write.location
        return location.parent is whole and location.window.box == window.box

    return is_confined(source.value.location, write.location, is_target, in_order=True)
