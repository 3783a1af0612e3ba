"""Give each user of a shared tensor.empty its own, so that unrelated values need not share a buffer."""

from __future__ import annotations

from inplace._analysis.model.program import Op, Operand
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import is_empty, is_overwritten, is_reshaped_empty
from inplace._registry import hints_of

_NOTE = "own empty: it no longer shares its tensor.empty"


def give_own_empties(editor: Editor) -> None:
    for op in editor.ops():
        if op.results and (is_empty(empty := op.results[0]) or is_reshaped_empty(empty)):
            uses = [use for use in empty.uses if use.op not in editor.erased and not use.op.model.stays_on_tensors]
            users = [use for use in uses if use.targets]
            if (len(users) == 1 and is_empty(empty)) or empty in editor.exposure.fixed:
                continue
            # Slices of one empty tensor are there to be put together in it.
            is_sliced = any(hints_of(use.op.name).is_slice for use in users)
            for use in users:
                if (is_overwritten(use) or not is_sliced) and not is_reshaped_empty(use.targets[0]):
                    editor.before(_last_safe_point(use, op))
                    editor.redirect(use, editor.empty(empty), _NOTE)


def _last_safe_point(use: Operand, definition: Op) -> Op:
    """As late as can be, but in no loop that the definition is not in."""
    op = use.op
    while op.block.loops[-1:] != definition.block.loops[-1:]:
        if op.block.region is definition.block.region or op.block.region.op is None:
            return definition
        op = op.block.region.op
    return op
