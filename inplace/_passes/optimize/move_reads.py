"""Move the reads of a value above the write that they conflict with, or else the write below them.

new = update(old)             x = read(old)
x = read(old)          =>     new = update(old)
"""

from __future__ import annotations

from typing import NamedTuple

from inplace._analysis.model.program import Control, Op
from inplace._analysis.model.reasons import Conflict
from inplace._mlir import ir
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.lifetimes import is_view
from inplace._passes.optimize.positions import MAX_MOVED, Positions, next_op, values_if_pure

_RAISED = "move read: it was moved above a write to what it reads"
_SUNK = "move read: it was moved below the reads of what it overwrites"


class Move(NamedTuple):
    handle: ir.Operation
    old_successor: ir.Operation
    note: str


def move_reads(editor: Editor) -> list[Move]:
    moves = []
    for operand in (operand for function in editor.functions for operand in function.operands):
        if operand.is_copied and isinstance(operand.reason, Conflict) and (readers := _late_readers(operand.reason)):
            handles, successor, note = _plan(editor.positions, operand.reason.write.op.handle, readers)
            for handle in handles:
                moves.append(Move(handle, next_op(handle), note))
                editor.positions.move(handle, successor)
    return moves


def take_back(moves: list[Move]) -> None:
    for move in reversed(moves):
        move.handle.move_before(move.old_successor)


def _late_readers(conflict: Conflict) -> list[ir.Operation]:
    """The later ops of the write's block that need the old value or a view of it; none if others do too."""
    write, readers, pending = conflict.write.op, [], [conflict.read.value]
    if write.control in (Control.JUMP, Control.RETURN):
        return []
    visited = 0
    while pending:
        uses = pending.pop().uses
        if (visited := visited + len(uses)) > MAX_MOVED:
            return []
        for use in uses:
            if is_view(use):
                pending += use.targets
            elif use.needs and use.op.time > write.time:
                reader: Op | None = use.op
                while reader is not None and reader.block is not write.block:
                    reader = reader.block.region.op
                if reader is None or reader is write or reader.control in (Control.JUMP, Control.RETURN):
                    return []
                readers.append(reader.handle)
    return readers


def _plan(
    positions: Positions, write: ir.Operation, readers: list[ir.Operation]
) -> tuple[list[ir.Operation], ir.Operation, str]:
    """The ops to move, the op that they go before, and why."""
    readers = [reader for reader in readers if positions[reader] > positions[write]]
    if not readers or any(reader.block != write.block for reader in readers):
        return [], write, ""
    if raised := positions.with_dependencies(readers, write):
        return raised, write, _RAISED
    last = max(readers, key=positions.__getitem__)
    sunk, successor = _with_users(positions, write, last), next_op(last)
    return (sunk, successor, _SUNK) if successor is not None and set(sunk).isdisjoint(readers) else ([], write, "")


def _with_users(positions: Positions, write: ir.Operation, limit: ir.Operation) -> list[ir.Operation]:
    """What must move, in order, for the write to come after `limit`; nothing if that cannot be."""
    found, pending, visited = {write: None}, [write], 0
    while pending:
        handle = pending.pop()
        if handle == limit or values_if_pure(handle) is None:
            return []
        for use in (use for result in handle.results for use in result.uses):
            if (visited := visited + 1) > MAX_MOVED:
                return []
            user = use.owner.operation
            while user.block != write.block and user.parent != write.parent:
                user = user.parent
            if user.block == write.block and positions[user] <= positions[limit] and user not in found:
                found[user] = None
                pending.append(user)
    return sorted(found, key=positions.__getitem__)
