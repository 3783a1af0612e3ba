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
    _read(run)
    if all(map(run.options._allows, _MADE)) and not run.options.must_infer_memory_space:
        for rewrite in (refill, give_own_empties, compute_into_place, reuse_inputs, reuse_scratch):
            _apply(run, rewrite)
        run.decide(for_rewriting)
        if _apply(run, refill_copied).has_changed:
            run.decide(for_rewriting)
    else:
        run.decide(for_rewriting)
    copied = _copied_bytes(run)
    editor = _apply(run, move_reads)
    if editor.has_changed:
        run.decide(for_rewriting)
        if _copied_bytes(run) >= copied:
            editor.undo_moves()
            run.read()
            run.decide(for_rewriting)


def _read(run: Run) -> None:
    run.read()
    with run.clock.phase("optimize"):
        for function in run.program.functions:
            number(function)
            mark_needs(function)


def _apply(run: Run, rewrite: Callable[[Editor], None]) -> Editor:
    editor = Editor(run.reader, run.rewrites)
    with run.clock.phase("optimize"):
        rewrite(editor)
        editor.finish()
    if editor.has_changed:
        _read(run)
    return editor


def _copied_bytes(run: Run) -> int:
    return sum(cost(o)[0] for function in run.program.functions for o in function.operands if o.is_copied)
