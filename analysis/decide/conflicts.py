"""Does one write destroy something that one need asks for? Times come first, then elements."""

from __future__ import annotations

from enum import Enum, auto
from typing import Protocol

from inplace._analysis.aliasing.locations import Place, is_confined, may_share_buffer, overlap
from inplace._analysis.graph.flow import Flow, outermost_loop
from inplace._analysis.liveness.intervals import Kind, Need, Write
from inplace._analysis.liveness.killed_windows import Holes
from inplace._analysis.model.program import Operand, Value, viewed, viewed_root


class Prover(Protocol):
    def separates(self, write: Write, need: Need) -> bool:
        """Is it certain that no run of the write hits an element that a later run of the need asks for?"""


class Outcome(Enum):
    APART = auto()
    PROVED_APART = auto()
    CONFLICT = auto()


class Conflicts:
    def __init__(self, prover: Prover | None) -> None:
        self._prover = prover
        self._flow = Flow()
        self._holes = Holes()

    def test(self, write: Write, need: Need) -> Outcome:
        """The need's interval is known to cover the write's time."""
        if not self.is_suspect(write, need):
            return Outcome.APART
        is_provable = need.kind is Kind.CONTENTS and not write.hands_over and not write.operand.access.frees
        if is_provable and self._prover and self._prover.separates(write, need):
            return Outcome.PROVED_APART
        return Outcome.CONFLICT

    def is_suspect(self, write: Write, need: Need) -> bool:
        """Do the cheap tests fail to part them?"""
        kind = need.kind
        if write.operand.access.frees:
            return self._ends(write, need)
        if kind is Kind.CONTENTS and not write.hands_over:
            return self._destroys(write, need)
        if kind is Kind.CONTENTS or kind is Kind.BUFFER:
            is_live = write.hands_over and need.start < write.operand.targets[0].time and self._is_live(write, need)
            return is_live and overlap(write.place, need.place, need.start + 1)
        if kind is Kind.LENT:
            is_spared = not write.hands_over
        elif kind is Kind.ESCAPED and write.operand.access.materializes and need.operand.access.exports:
            is_spared = (
                viewed_root(need.operand.value) is viewed_root(write.operand.value) and not write.operand.op.callee
            )
        elif kind is Kind.SHARED:
            is_spared = is_confined(write.place, need.place, lambda place: place is need.place)
        else:
            is_spared = write.operand is need.operand
        return not is_spared and overlap(write.place, need.place)

    def _ends(self, free: Write, need: Need) -> bool:
        """The program that gives a buffer away and then frees that same tensor says that the other code is done."""
        operand, other = free.operand, need.operand
        if need.kind is Kind.CONTENTS or need.kind is Kind.BUFFER:
            is_spared = other.value.op is operand.op and (other.value in operand.targets or operand.value.is_memory)
            is_spared |= other.op.block is not operand.op.block and not self._is_live(free, need)
        elif need.kind is Kind.ESCAPED:
            is_spared = viewed_root(other.value) is viewed_root(operand.value)
        else:
            is_spared = need.kind is Kind.LENT or other is operand
        return not is_spared and may_share_buffer(free.place, need.place)

    def _destroys(self, write: Write, need: Need) -> bool:
        writer, reader = write.operand, need.operand
        op, access = writer.op, writer.access
        if reader.value.op is op and (reader.value in writer.targets or writer.value.is_memory):
            return False
        if reader.op.block is not op.block and not self._is_live(write, need):
            return False
        if access.copies is not None and _copies_onto_itself(write, reader.value):
            return False
        # The read may come in a later trip of this loop, when its symbols have other values.
        loop = outermost_loop(op.block, need.start) if op.block.loops else None
        horizon = loop.start if loop else None
        if reader.access.overwrites and self._holes.is_own(write.place, reader, horizon):
            return False
        key = access.lockstep
        in_lockstep = reader.op is op and not loop and key is not None and key == reader.access.lockstep
        return overlap(write.place, need.place, horizon, in_lockstep) and not (
            reader.access.overwrites and self._holes.hide(write.place, reader, horizon)
        )

    def _is_live(self, write: Write, need: Need) -> bool:
        reader = need.operand.op
        loop = outermost_loop(reader.block, need.start)
        if loop and loop.start <= write.time:
            return True
        return self._flow.reaches(write.operand.op, reader, need.start, need.end)


def copied_operand(writer: Operand) -> Operand | None:
    for operand in writer.op.operands:
        if operand.index == writer.access.copies:
            return operand
    return None


def _copies_onto_itself(write: Write, value: Value) -> bool:
    """Is `value` the source of the copy, or a view of it, and is that source the very window written?

    Only they are spared: in `f = fill(t[w]); insert f into t[w]`, an old view of t[w] is overwritten.
    A source within the window is the window, since the two have as many elements, if it keeps their order.
    """
    writer = write.operand
    source = copied_operand(writer)
    if source is None or source.value not in viewed(value):
        return False
    if not overlap(source.value.place, write.place, unless_identical=True):
        return True
    whole, window = writer.value.place, writer.window

    def is_target(place: Place) -> bool:
        if place.window is None or window is None:
            return place is write.place
        return place.parent is whole and place.window.box == window.box

    return is_confined(source.value.place, write.place, is_target, in_order=True)
