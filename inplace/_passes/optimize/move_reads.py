"""Move the reads of a value above the write that they conflict with, or else the write below them.

new = update(old)             x = read(old)
x = read(old)          =>     new = update(old)
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from inplace._analysis.graph.flow import start_of_other_arm
from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Control, Op
from inplace._analysis.model.reasons import Conflict
from inplace._mlir import ir
from inplace._mlir.motion import MAX_MOVED, next_op
from inplace._passes.optimize.barriers import Barriers
from inplace._passes.optimize.editor import Change, Editor
from inplace._passes.optimize.patterns import is_view

_HOISTED = "move read: it was moved above a write to what it reads"
_SUNK = "move read: it was moved below the reads of what it overwrites"


def move_reads(editor: Editor, decisions: Decisions) -> list[Change]:
    moves = []
    for operand in (operand for function in editor.functions for operand in function.operands):
        reason = decisions.out_of_place.get(operand)
        if operand.needs and isinstance(reason, Conflict) and (ops := late_readers(reason)):
            write, *readers = (op.handle for op in ops)
            handles, successor, note = _plan(editor.barriers, write, readers)
            for handle in handles:
                moves.append(Change(handle, note, partial(handle.move_before, next_op(handle))))
                editor.barriers.mover.move(handle, successor)
    return moves


def late_readers(conflict: Conflict) -> list[Op]:
    """Ops of one block: that which holds the write, then the later ones that need the old value. Or none at all."""
    write, readers = conflict.write.op, _readers(conflict)
    if not readers or write.control in (Control.JUMP, Control.RETURN):
        return []
    holders = [{op.block: op for op in _ancestors(reader)} for reader in readers]
    for writer in _ancestors(write):
        if all(writer.block in holder for holder in holders):
            later = [holder[writer.block] for holder in holders]
            is_stuck = any(op is writer or op.control in (Control.JUMP, Control.RETURN) for op in later)
            return [] if is_stuck else [writer, *later]
    return []


def plan_hoist(barriers: Barriers, write: ir.Operation, readers: list[ir.Operation]) -> list[ir.Operation]:
    """The ops that must go before the write, in order, for the readers to; none if that cannot be."""
    mover = barriers.mover
    readers = [reader for reader in readers if mover.position(reader) > mover.position(write)]
    return mover.plan_hoist(readers, write, lambda op: barriers.may_hoist(op, write)) or []


def _readers(conflict: Conflict) -> list[Op]:
    """The ops after the write that need the old value or a view of it; none if there are too many uses."""
    readers, pending, visited, time = [], [conflict.read.value], 0, conflict.write.op.time
    while pending:
        uses = pending.pop().uses
        if (visited := visited + len(uses)) > 2 * MAX_MOVED:
            return []
        for use in uses:
            if use.op.control is Control.PLAIN and use.access.keeps and not use.access.writes:
                pending += use.targets
            is_later = use.op.time > time and start_of_other_arm(use.op, time, conflict.read.value.time) is None
            if use.needs and is_later and not is_view(use):
                readers.append(use.op)
    return readers


def _ancestors(op: Op | None) -> Iterator[Op]:
    while op is not None:
        yield op
        op = op.block.region.op


def _plan(
    barriers: Barriers, write: ir.Operation, readers: list[ir.Operation]
) -> tuple[list[ir.Operation], ir.Operation, str]:
    """The ops to move, the op that they go before, and why."""
    mover = barriers.mover
    if any(reader.block != write.block for reader in readers):
        return [], write, ""
    if hoisted := plan_hoist(barriers, write, readers):
        return hoisted, write, _HOISTED
    last = max(readers, key=mover.position)
    if mover.position(last) < mover.position(write) or (successor := next_op(last)) is None:
        return [], write, ""
    sunk = mover.plan_sink(write, last, lambda op: barriers.may_sink(op, successor)) or []
    return (sunk, successor, _SUNK) if set(sunk).isdisjoint(readers) else ([], write, "")
