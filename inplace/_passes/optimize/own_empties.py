"""Give each user of a shared tensor.empty its own, so that unrelated values need not share a buffer."""

from __future__ import annotations

from collections.abc import Iterator

from inplace._analysis.model.program import Op, Operand, Value
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import is_empty, is_overwritten, is_reshaped_empty, slice_behind
from inplace._registry import hints_of

_NOTE = "own empty: it no longer shares its tensor.empty"


def give_own_empties(editor: Editor) -> None:
    for op in editor.ops():
        if op.results and (is_empty(empty := op.results[0]) or is_reshaped_empty(empty)):
            uses = [use for use in empty.uses if use.op not in editor.erased and not use.op.model.stays_on_tensors]
            users = [use for use in uses if use.targets and not hints_of(use.op.name).slices]
            is_far = any(_moves_into_loop(editor, use, op) for use in users)
            if (len(users) > 1 or is_far or not is_empty(empty)) and empty not in editor.exposure.fixed:
                for use in users:
                    if not is_reshaped_empty(use.targets[0]):
                        give_own_empty(editor, use, op)


def give_own_empty(editor: Editor, use: Operand, definition: Op) -> None:
    """The slices that are inserted back are there to be put together in the tensor, so they go with it."""
    pieces = list(_pieces(use))
    first = min([use, *pieces], key=lambda user: user.op.time)
    is_inside = not pieces and _moves_into_loop(editor, use, definition)
    editor.before(use.op if is_inside else _last_safe_point(first, definition))
    editor.redirect(use, own := editor.empty(use.value), _NOTE)
    for piece in pieces:
        (view,) = piece.value.sources
        window = view.op.handle.clone(ip=editor.before(piece.op).point).operation
        window.operands[view.index] = own
        editor.redirect(piece, window.result, _NOTE)


def _moves_into_loop(editor: Editor, use: Operand, definition: Op) -> bool:
    """An arena makes no allocation on a trip, and packs what a trip makes by its lifetime within the trip."""
    inner = use.op.block.loops[len(definition.block.loops) :]
    return editor.options.arena and bool(inner) and is_overwritten(use) and use.value.type.is_static


def _pieces(first: Operand) -> Iterator[Operand]:
    """The uses of slices of the operand's tensor, whose results a chain of inserts puts back."""
    insert: Operand | None = first
    while insert is not None and hints_of(insert.op.name).inserts_at and (piece := insert.copy_source):
        behind = slice_behind(piece)
        if behind and behind.value.sources[0].value is first.value and behind.op.block is first.op.block:
            yield behind
        insert = next(_updates(insert.targets[0]), None) if insert.op.results else None


def _updates(value: Value) -> Iterator[Operand]:
    return (use for use in value.uses if use.access.writes)


def _last_safe_point(use: Operand, definition: Op) -> Op:
    """As late as can be, but in no loop that the definition is not in."""
    op = use.op
    while op.block.loops[-1:] != definition.block.loops[-1:]:
        if op.block.region is definition.block.region or op.block.region.op is None:
            return definition
        op = op.block.region.op
    return op
