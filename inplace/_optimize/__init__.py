"""Rewrites of the tensor program that leave its results bit-identical and make it cheaper on buffers.

Each one is right by value semantics alone: it changes only which unneeded or equal contents an op
is given, or the order of independent ops. Safety is left to the engine, which decides afterwards.
Where a rewrite was too hopeful, the engine gives that operand a fresh buffer, with no copy.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from analysis.liveness import mark_needs
from analysis.numbering import number
from analysis.ordering import cost
from inplace._optimize.editor import Editor
from inplace._optimize.grow_concats import grow_concats
from inplace._optimize.into_place import compute_into_place
from inplace._optimize.move_reads import move_reads
from inplace._optimize.own_empties import give_own_empties
from inplace._optimize.refill import refill, refill_copied
from inplace._optimize.reuse_inputs import reuse_inputs
from inplace._optimize.scratch import reuse_scratch

if TYPE_CHECKING:
    from inplace._pipeline import Run

_MADE = ("tensor.empty", "tensor.extract_slice", "tensor.insert_slice", "linalg.fill", "scf.for")


def optimize(run: Run, for_rewriting: bool) -> None:
    """Leaves `run` read and decided."""
    editor = _read(run)
    options = run.options
    can_make_ops = all(map(options._allows, _MADE)) and not (
        options.must_infer_memory_space or editor.has_memory_spaces
    )
    if can_make_ops:
        editor = _apply(run, editor, refill, give_own_empties, grow_concats)
        for rewrite in (compute_into_place, reuse_inputs, reuse_scratch):
            editor = _apply(run, editor, rewrite)
    run.decide(for_rewriting)
    if can_make_ops and (refilled := _apply(run, editor, refill_copied)) is not editor:
        editor = refilled
        run.decide(for_rewriting)
    _move_reads_if_it_pays(run, editor, for_rewriting)


def _move_reads_if_it_pays(run: Run, editor: Editor, for_rewriting: bool) -> None:
    copied = _copied_bytes(run)
    with run.clock.phase("optimize"):
        undo = move_reads(editor, run.rewrites)
    if editor.is_stale:
        run.read()
        run.decide(for_rewriting)
        if _copied_bytes(run) >= copied:
            undo()
            run.read()
            run.decide(for_rewriting)


def _read(run: Run) -> Editor:
    run.read()
    with run.clock.phase("optimize"):
        _prepare(run)
        return Editor(run.reader, run.rewrites)


def _prepare(run: Run) -> None:
    for function in run.program.functions:
        number(function)
        mark_needs(function)


def _apply(run: Run, editor: Editor, *rewrites: Callable[[Editor], None]) -> Editor:
    """The rewrites share one model, so none may depend on the edits of another. Gives the editor for the next."""
    with run.clock.phase("optimize"):
        for rewrite in rewrites:
            rewrite(editor)
            editor.finish()
        if editor.erased and not editor.is_stale:
            for block in {op.block for op in editor.erased}:
                block.ops = [op for op in block.ops if op not in editor.erased]
            editor.erased.clear()
            _prepare(run)
    return _read(run) if editor.is_stale else editor


def _copied_bytes(run: Run) -> int:
    return sum(cost(o)[0] for function in run.program.functions for o in function.operands if o.is_copied)
