"""Take out the slices and inserts whose window is all of the tensor, as tiling leaves them where a loop has one trip.

s = extract_slice e[0][n]
x = f(outs s)                      =>     r = f(outs e)
r = insert_slice x into e[0][n]
"""

from __future__ import annotations

from inplace._analysis.model.program import Op
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import is_empty, slice_behind
from inplace._registry import hints_of

_NOTE = "whole window: it uses the tensor itself, not a slice of all of it"


def drop_whole_windows(editor: Editor) -> None:
    for op in editor.ops():
        if _is_identity(op) and op.results[0] not in editor.exposure.fixed:
            (result,), source = op.results, op.handle.operands[0]
            for use in result.uses:
                editor.note(use.op.handle, _NOTE)
            result.handle.replace_all_uses_with(source)  # at once, since the next may be of this one
            editor.is_stale = True
            editor.replace(op, source)


def _is_identity(op: Op) -> bool:
    """An insert stays if it takes its source to another buffer."""
    hints = hints_of(op.name)
    if not (op.results and (hints.slices or hints.inserts_at)):
        return False
    source, whole = op.operands[0], op.results[0].sources[0]
    if (
        whole.window is not None
        or source.value.type is not op.results[0].type
        or source.value.shape != whole.value.shape
    ):
        return False
    if hints.slices:
        return op.results[0].shape == source.value.shape
    behind = slice_behind(source)
    return is_empty(whole.value) or (behind is not None and behind.value.sources[0].value is whole.value)
