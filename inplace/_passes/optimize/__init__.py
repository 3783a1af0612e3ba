"""Rewrites of the tensor program that leave its results bit-identical and make it cheaper on buffers.

A rewrite changes only which unneeded or equal contents an op is given, or the order of independent ops. On values
that is always right, and safety is left to the engine, which decides afterwards. Where buffers matter too, the
rewrites ask `exposure.py` what to leave alone, and `barriers.py` how far code may move.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property, partial
from typing import NamedTuple

from inplace._analysis.graph.numbering import number
from inplace._analysis.liveness.contents import mark_needs
from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Function
from inplace._mlir import ir
from inplace._mlir.builder import TENSOR_OPS
from inplace._mlir.walk import nested_ops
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
from inplace._passes.read.memory import Memory
from inplace._passes.read.reader import Reader


class Phases(NamedTuple):
    """What the rewrites ask of the pipeline."""

    read: Callable[[], Reader]  # the module as it now is
    decide: Callable[[], Decisions]  # what was read last
    timed: Callable[[], AbstractContextManager[None]]  # counts time as the optimizer's own


def optimize(phases: Phases) -> dict[ir.Operation, str]:
    """Leaves the module read and decided. Gives the rewrites that made or changed each op."""
    optimizer = _Optimizer(phases)
    options = optimizer.editor.options
    has_one_space = not (options.must_infer_memory_space or optimizer.editor.has_memory_spaces)
    can_make_ops = has_one_space and all(map(options._allows, TENSOR_OPS))
    if can_make_ops:
        optimizer.apply(refill, give_own_empties, grow_concats)
        optimizer.apply(compute_into_place)
        optimizer.apply(reuse_inputs)
        optimizer.apply(reuse_scratch)
    decisions = phases.decide()
    if can_make_ops and optimizer.apply(partial(refill_copied, decisions)):
        decisions = phases.decide()
    optimizer.move_reads_if_it_pays(decisions)
    return optimizer.notes.by_op()


class _Optimizer:
    def __init__(self, phases: Phases) -> None:
        self._phases, self.notes = phases, Notes()
        self._read()

    def apply(self, *rewrites: Callable[[Editor], None]) -> bool:
        """They share one model, so none may depend on another's edits. Tells whether the module was read again."""
        editor = self.editor
        with self._phases.timed():
            for rewrite in rewrites:
                rewrite(editor)
                editor.finish()
            if editor.erased and not editor.is_stale:
                for block in {op.block for op in editor.erased}:
                    block.ops = [op for op in block.ops if op not in editor.erased]
                editor.erased.clear()
                _number(editor.reader)
        if editor.is_stale:
            self._read()
        return editor.is_stale

    def move_reads_if_it_pays(self, decisions: Decisions) -> None:
        with self._phases.timed():
            moves = move_reads(self.editor, decisions)
        if not moves:
            return
        to_beat = _copied_bytes(self.editor.reader, decisions)
        if _copied_bytes(*self._decide_anew()) < to_beat:
            for move in moves:
                self.notes.add(move.handle, move.note)
        else:
            take_back(moves)
            self._decide_anew()

    def _decide_anew(self) -> tuple[Reader, Decisions]:
        return self._phases.read(), self._phases.decide()

    def _read(self) -> None:
        reader = self._phases.read()
        with self._phases.timed():
            _number(reader)
            self.editor: Editor = Editor(reader, self.notes, self._is_visible)

    def _is_visible(self, function: Function) -> bool:
        return self._memory.is_visible(function.handle)

    @cached_property
    def _memory(self) -> Memory:
        """Asked only about symbols, which no rewrite changes."""
        return Memory(nested_ops(self.editor.reader.root))


def _number(reader: Reader) -> None:
    for function in reader.program.functions:
        number(function)
        mark_needs(function)


def _copied_bytes(reader: Reader, decisions: Decisions) -> int:
    return sum(charge.bytes + 1 for charge in costs.copies(reader.program, decisions.out_of_place))
