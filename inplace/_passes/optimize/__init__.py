"""Rewrites of the tensor program that leave its results bit-identical and make it cheaper on buffers.

Each one is right by value semantics alone: it changes only which unneeded or equal contents an op
is given, or the order of independent ops. Safety is left to the engine, which decides afterwards.
Where a rewrite was too hopeful, the engine gives that operand a fresh buffer, with no copy.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from inplace._analysis.graph.numbering import number
from inplace._analysis.liveness.contents import mark_needs
from inplace._passes import costs
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.grow_concats import grow_concats
from inplace._passes.optimize.into_place import compute_into_place
from inplace._passes.optimize.move_reads import move_reads, take_back
from inplace._passes.optimize.notes import Notes
from inplace._passes.optimize.own_empties import give_own_empties
from inplace._passes.optimize.refill import refill, refill_copied
from inplace._passes.optimize.reuse_inputs import reuse_inputs
from inplace._passes.optimize.scratch import reuse_scratch

if TYPE_CHECKING:
    from inplace._pipeline import Run

_MADE = ("tensor.empty", "tensor.extract_slice", "tensor.insert_slice", "linalg.fill", "scf.for")


def optimize(run: Run, for_rewriting: bool) -> None:
    """Leaves `run` read and decided."""
    session, options = _Session(run), run.options
    has_one_space = not (options.must_infer_memory_space or session.editor.has_memory_spaces)
    can_make_ops = has_one_space and all(map(options._allows, _MADE))
    if can_make_ops:
        session.apply(refill, give_own_empties, grow_concats)
        session.apply(compute_into_place)
        session.apply(reuse_inputs)
        session.apply(reuse_scratch)
    run.decide(for_rewriting)
    if can_make_ops and session.apply(refill_copied):
        run.decide(for_rewriting)
    session.move_reads_if_it_pays(for_rewriting)
    run.rewrites = session.notes.by_op()


class _Session:
    def __init__(self, run: Run) -> None:
        self._run, self.notes = run, Notes()
        self._read()

    def apply(self, *rewrites: Callable[[Editor], None]) -> bool:
        """They share one model, so none may depend on another's edits. Tells whether the module was read again."""
        editor = self.editor
        with self._run.clock.phase("optimize"):
            for rewrite in rewrites:
                rewrite(editor)
                editor.finish()
            if editor.erased and not editor.is_stale:
                for block in {op.block for op in editor.erased}:
                    block.ops = [op for op in block.ops if op not in editor.erased]
                editor.erased.clear()
                self._number()
        if editor.is_stale:
            self._read()
        return editor.is_stale

    def move_reads_if_it_pays(self, for_rewriting: bool) -> None:
        run = self._run
        with run.clock.phase("optimize"):
            moves = move_reads(self.editor)
        if not moves:
            return
        to_beat = _copied_bytes(run)
        run.read()
        run.decide(for_rewriting)
        if _copied_bytes(run) < to_beat:
            for move in moves:
                self.notes.add(move.handle, move.note)
        else:
            take_back(moves)
            run.read()
            run.decide(for_rewriting)

    def _read(self) -> None:
        self._run.read()
        with self._run.clock.phase("optimize"):
            self._number()
            self.editor = Editor(self._run.reader, self.notes)

    def _number(self) -> None:
        for function in self._run.program.functions:
            number(function)
            mark_needs(function)


def _copied_bytes(run: Run) -> int:
    return sum(charge.bytes + 1 for charge in costs.copies(run.program))
