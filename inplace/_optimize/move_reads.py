"""Move the reads of a value above the write that they conflict with.

new = update(old)             x = read(old)
x = read(old)          =>     new = update(old)
"""

from __future__ import annotations

from iree.compiler import ir

from analysis.program import Control, Op
from analysis.reasons import Conflict
from inplace._optimize.editor import Editor
from inplace._optimize.lifetimes import is_view
from inplace._rewrite.builder import operands_of

_NOTE = "move read: it was moved above a write to what it reads"
_PURE = ("tensor.", "linalg.", "arith.", "math.", "index.", "complex.", "affine.apply", "affine.min", "affine.max")
_PURE_VECTOR = ("transfer_read", "transfer_write", "gather", "broadcast", "create_mask", "constant_mask")
_MAX_OPS = 32  # moved for one conflict


def move_reads(editor: Editor) -> None:
    for operand in (operand for function in editor.functions for operand in function.operands):
        if operand.is_copied and isinstance(operand.reason, Conflict):
            write = operand.reason.write.op
            handles = _to_move(editor, write, _late_readers(operand.reason))
            for handle in sorted(handles, key=editor.positions.__getitem__):
                editor.move(handle, write)
                editor.note(handle, _NOTE)


def _late_readers(conflict: Conflict) -> list[Op]:
    """The ops after the write that need the old value, or a view of it; none if one of them cannot move."""
    write, readers, pending = conflict.write.op, [], [conflict.read.value]
    while pending:
        uses = pending.pop().uses
        if len(uses) + len(readers) > _MAX_OPS:
            return []
        for use in uses:
            if is_view(use):
                pending += use.targets
            elif use.needs and use.op.time > write.time:
                if use.op.block is not write.block or use.op.control is not Control.PLAIN:
                    return []
                readers.append(use.op)
    return readers


def _to_move(editor: Editor, write: Op, readers: list[Op]) -> list[ir.Operation]:
    """The readers and all that they depend on below the write; none if the write is among that."""
    limit = editor.positions[write.handle]
    if limit % 1:  # it has been moved itself
        return []
    pending = [reader.handle for reader in readers if editor.positions[reader.handle] > limit]
    found = dict.fromkeys(pending)
    while pending:
        handle = pending.pop()
        used = _used_values(handle)
        if used is None or handle == write.handle or len(found) > _MAX_OPS:
            return []
        for value in used:
            definer = editor.late_definer(value, write)
            if definer is not None and definer not in found:
                found[definer] = None
                pending.append(definer)
    return list(found)


def _used_values(handle: ir.Operation) -> list[ir.Value] | None:
    """What the op and its payload use, if they have no effect but their results."""
    ops: list[ir.Operation] = []

    def collect(inner: ir.Operation) -> ir.WalkResult:
        ops.append(inner)
        return ir.WalkResult.ADVANCE

    handle.walk(collect)
    values = [value for op in ops for value in operands_of(op)]
    is_pure = all(op.name.startswith(_PURE) or op.name.removeprefix("vector.") in _PURE_VECTOR for op in ops)
    return values if is_pure and not any(isinstance(value.type, ir.MemRefType) for value in values) else None
