"""Do without a broadcast, a fill or a transpose whose users can read its operand through their indexing maps.

wide = broadcast(row)
y = generic(x, wide)         =>         y = generic(x, row)

The loops of the users stay as they are, so each element is computed from the same numbers in the same order.
"""

from __future__ import annotations

from collections import defaultdict

from inplace._analysis.liveness.intervals import end_of_interval
from inplace._analysis.model.program import Op, Storage, Value, viewed_root
from inplace._mlir import ir
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import is_view, may_write, reads_of
from inplace._registry import hints_of

_NOTE = "read through: it reads the operand of a broadcast or a transpose, which is not made"
_MAX_USES = 64  # of a source and its views, searched for a write
_MAX_OPERANDS = 128  # of a user, all of whose maps each fold writes anew


def read_through(editor: Editor) -> None:
    for op in editor.ops():
        rearranges = hints_of(op.name).rearranges
        if rearranges and len(op.results) == 1 and (users := _users(editor, op.results[0])):
            through = rearranges(op.handle)
            if through is not None and _keeps_sizes(op, through) and _may_wait(editor, op):
                _fold(editor, op, through, users)


def _users(editor: Editor, value: Value) -> dict[Op, list[int]]:
    """With the positions of their operands; none unless all just read it, and could do so through a map."""
    users: dict[Op, list[int]] = defaultdict(list)
    for use in value.uses:
        if use.targets or use.op.model.stays_on_tensors or not hints_of(use.op.name).remapped:
            return {}
        if len(use.op.operands) > _MAX_OPERANDS:
            return {}
        users[use.op].append(use.index)
    return {} if value in editor.exposure.fixed or not value.size else users


def _fold(editor: Editor, op: Op, through: ir.AffineMap, users: dict[Op, list[int]]) -> None:
    changes = {}
    for user, positions in users.items():
        remapped = hints_of(user.name).remapped
        if (attributes := remapped and remapped(user.handle, positions, through)) is None:
            return
        changes[user] = attributes
    for user, attributes in changes.items():
        for name, attribute in attributes.items():
            user.handle.attributes[name] = attribute
    for use in op.results[0].uses:
        editor.redirect(use, op.handle.operands[0], _NOTE)
    editor.discard(op.results[0], is_recomputed=True)


def _keeps_sizes(op: Op, through: ir.AffineMap) -> bool:
    """A static size in place of a dynamic one could fail to verify, in code that never runs."""
    pairs = enumerate(through.results)
    shown, given = op.handle.result.type, op.handle.operands[0].type
    return all(given.shape[k] == shown.shape[e.position] for k, e in pairs if isinstance(e, ir.AffineDimExpr))


def _may_wait(editor: Editor, op: Op) -> bool:
    """Can the source be read as late as the result is?"""
    source, (result,) = editor.reader.values.get(op.handle.operands[0]), op.results
    if source is None:
        return True
    end, last = max(map(end_of_interval, result.uses)), max((use.op for use in result.uses), key=lambda user: user.time)
    is_plain = source.type.encoding is None and bool(result.shape)
    return is_plain and may_read_later(editor, source, op, last, end, result.size)


def may_read_later(editor: Editor, source: Value, op: Op, last: Op, end: int, spare: int) -> bool:
    """Can what `op` reads be read by `last`, until the time `end`, with no copy and in `spare` more bytes?"""
    origin, exposure = viewed_root(source), editor.exposure
    if origin in exposure.fixed:
        return False
    if source in exposure.homes and (end > last.end or not editor.barriers.keeps(source, op.handle, last.handle)):
        return False
    is_held = origin.op is None or origin.storage is Storage.READ_ONLY
    is_small = origin.size <= spare
    return (is_held or is_small or any(read.op.time >= end for read in reads_of(origin))) and _is_unchanged(origin, end)


def _is_unchanged(origin: Value, end: int) -> bool:
    """Is nothing made in its buffer until then? What is put there later may be computed there."""
    uses = list(origin.uses[: _MAX_USES + 1])
    for use in uses:
        if len(uses) > _MAX_USES:
            return origin.storage is Storage.READ_ONLY
        if is_view(use):
            uses += use.targets[0].uses[: _MAX_USES + 1]
        elif use.targets or may_write(use):
            piece = use.copy_source if use.access.copies is not None and use.window is None else None
            if (viewed_root(piece.value).time if piece else use.op.time) < end:
                return False
    return True
