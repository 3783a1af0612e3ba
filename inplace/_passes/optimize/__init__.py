"""Rewrites of the tensor program that leave its results bit-identical and make it cheaper on buffers.

A rewrite changes only which unneeded or equal contents an op is given, the order of independent ops, whether a
rearranged tensor is made, or how often a value is computed. On values that is always right, and safety is left
to the engine, which decides afterwards.
Where buffers matter too, the rewrites ask `exposure.py` what to leave alone, and `barriers.py` how far
code may move.
"""

from __future__ import annotations

from collections.abc import Callable, Set
from contextlib import AbstractContextManager
from functools import cached_property, partial
from typing import NamedTuple

from inplace._analysis.graph.numbering import number
from inplace._analysis.liveness.contents import mark_needs
from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Function, Program
from inplace._mlir import ir
from inplace._mlir.builder import TENSOR_OPS
from inplace._mlir.live import copy_of, restore
from inplace._mlir.symbols import is_private
from inplace._mlir.walk import nested_ops
from inplace._passes.optimize.arms import sink_into_arms
from inplace._passes.optimize.bill import Bill
from inplace._passes.optimize.carried import drop_unused_results, use_own_tiles
from inplace._passes.optimize.destinations import give_destinations
from inplace._passes.optimize.editor import Change, Editor
from inplace._passes.optimize.gathers import drop_idle_gathers
from inplace._passes.optimize.grow_concats import grow_concats
from inplace._passes.optimize.homes import compute_at_home, separate_results
from inplace._passes.optimize.into_place import compute_into_place
from inplace._passes.optimize.move_reads import move_reads
from inplace._passes.optimize.narrow_layouts import narrow_layouts
from inplace._passes.optimize.notes import Notes
from inplace._passes.optimize.outcomes import Outcome
from inplace._passes.optimize.own_empties import give_own_empties
from inplace._passes.optimize.read_through import read_through
from inplace._passes.optimize.refill import refill, refill_copied
from inplace._passes.optimize.reuse_inputs import reuse_inputs
from inplace._passes.optimize.schedule import Schedule
from inplace._passes.optimize.scratch import reuse_scratch
from inplace._passes.optimize.stores import write_back
from inplace._passes.optimize.unroll import unroll_rotations
from inplace._passes.optimize.whole_windows import drop_whole_windows
from inplace._passes.read.memory import Memory
from inplace._passes.read.reader import Reader

_MAX_ATTEMPTS = 2  # before the module is left as it was written
_MAX_ROUNDS = 3


class Phases(NamedTuple):
    """What the rewrites ask of the pipeline."""

    read: Callable[[], Reader]  # the module as it now is
    decide: Callable[[], Decisions]  # what was read last
    decide_apart: Callable[[ir.Module], tuple[Program, Decisions]]  # another module, with no rewrites
    bookmark: Callable[[], Callable[[], None]]  # gives a way back to what is now read and decided
    timed: Callable[[], AbstractContextManager[None]]  # counts time as the optimizer's own
    on: Callable[[ir.Module], Phases]  # the same for another module


def optimize(module: ir.Module, phases: Phases) -> dict[ir.Operation, str]:
    """Leaves the module read and decided. Gives the rewrites that made or changed each op.

    Without the option `optimize`, only the rewrites of `homes.py` run.
    New orders of the ops are kept only if they cost nothing, against the same rewrites in the given order.
    """
    with phases.timed():
        original = _Original(copy_of(module), phases)
    attempt = _rewrite(module, original, phases, schedule := Schedule())
    if schedule.reordered:
        other = copy_of(original.module)
        given = _rewrite(other, original, phases.on(other), Schedule(tries=0)).outcome()
        while schedule.reordered and (blamed := attempt.outcome().worse_functions(given)):
            with phases.timed():
                restore(module.operation, copy_of(original.module))
            attempt = _rewrite(module, original, phases, schedule := schedule.without(blamed))
    return attempt.notes.by_op()


def _rewrite(module: ir.Module, original: _Original, phases: Phases, schedule: Schedule) -> _Attempt:
    """If the module has become costlier, it is restored, and rewritten again without the functions to blame."""
    attempt = _Attempt(phases, set(), schedule)
    spared: set[int] = set()
    for remaining in reversed(range(_MAX_ATTEMPTS)):
        attempt.rewrite()
        if not attempt.has_changed or attempt.bill.is_free or not attempt.is_costlier(original.bill(attempt)):
            break
        blamed = attempt.bill.costlier_functions(original.bill(attempt)) - spared
        spared |= blamed if blamed and remaining else set(range(len(attempt.bill.own)))
        with phases.timed():
            restore(module.operation, copy_of(original.module))
        attempt = _Attempt(phases, spared, schedule)
    else:
        attempt.decide()
    if not attempt.editor.options.optimize:
        return attempt
    attempt.try_out(narrow_layouts)
    for _ in range(_MAX_ROUNDS):  # a conflict can hide another
        if not attempt.try_out(move_reads):
            break
    return attempt


class _Original:
    """The module as it was written. It is decided at most once."""

    def __init__(self, module: ir.Module, phases: Phases) -> None:
        self.module, self._phases = module, phases
        self._bill: Bill | None = None

    def bill(self, attempt: _Attempt) -> Bill:
        self._bill = self._bill or attempt.bill_of(*self._phases.decide_apart(self.module))
        return self._bill


class _Attempt:
    editor: Editor

    def __init__(self, phases: Phases, spared: Set[int], schedule: Schedule) -> None:
        """`spared` holds the positions of the functions to leave as they are."""
        self._phases, self._spared, self.notes = phases, spared, Notes()
        self._schedule, self.has_changed = schedule, False
        self._read()

    def rewrite(self) -> None:
        if not all(map(self.editor.options._allows, TENSOR_OPS)):
            self.decide()
            return
        if not self.editor.options.optimize:
            self._apply(separate_results)
            self._apply(compute_at_home)
            self.decide()
            return
        for prepare in (drop_whole_windows, give_destinations, sink_into_arms, drop_unused_results, use_own_tiles):
            self._apply(prepare)
        for spare in (unroll_rotations, drop_idle_gathers, read_through):
            self._apply(spare)
        self._apply(refill, give_own_empties, grow_concats)
        self._apply(self._schedule.reorder)
        self._apply(self._schedule.recompute)
        self._apply(compute_into_place)
        self._apply(reuse_inputs)
        self._apply(reuse_scratch)
        self._apply(write_back)
        self.decide()
        if self._apply(partial(refill_copied, self._decisions)):
            self.decide()

    def decide(self) -> None:
        self._decisions = self._phases.decide()
        with self._phases.timed():
            self.bill = self.bill_of(self.editor.reader.program, self._decisions)

    def bill_of(self, program: Program, decisions: Decisions) -> Bill:
        """Where buffers are freed, more of them with shorter lives can take less memory."""
        return Bill(program, decisions, counts_allocations=not self.editor.options.dealloc)

    def is_costlier(self, other: Bill) -> bool:
        return self.bill.is_costlier(other, self._is_visible)

    def outcome(self) -> Outcome:
        with self._phases.timed():
            return Outcome(self.editor.functions, self._decisions, self.bill, self._is_visible)

    def try_out(self, rewrite: Callable[[Editor, Decisions], list[Change]]) -> bool:
        """Keep its changes if they pay, and tell whether they did."""
        with self._phases.timed():
            changes = rewrite(self.editor, self._decisions)
        if not changes:
            return False
        editor, decisions, before, go_back = self.editor, self._decisions, self.bill, self._phases.bookmark()
        self._read()
        self.decide()
        if self.bill.own != before.own and not self.is_costlier(before):
            for change in changes:
                self.notes.add(change.handle, change.note)
            return True
        for change in reversed(changes):
            change.take_back()
        go_back()
        editor.forget_positions()
        self.editor, self._decisions, self.bill = editor, decisions, before
        return False

    def _apply(self, *rewrites: Callable[[Editor], None]) -> bool:
        """They share one model, so none may depend on another's edits. Tells whether the module was read again."""
        editor = self.editor
        with self._phases.timed():
            for rewrite in rewrites:
                rewrite(editor)
                editor.finish()
            self.has_changed |= editor.is_stale or bool(self.notes)
            if editor.erased and not editor.is_stale:
                for block in {op.block for op in editor.erased}:
                    block.ops = [op for op in block.ops if op not in editor.erased]
                editor.erased.clear()
                _number(editor.reader)
        if editor.is_stale:
            self._read()
        return editor.is_stale

    def _read(self) -> None:
        reader = self._phases.read()
        with self._phases.timed():
            _number(reader)
            self.editor = Editor(reader, self.notes, self._is_visible, self._spared)

    def _is_visible(self, function: Function) -> bool:
        return not is_private(function.handle) or self._memory.is_visible(function.handle)

    @cached_property
    def _memory(self) -> Memory:
        """Asked only about symbols, which no rewrite changes."""
        reader = self.editor.reader
        return reader.memory if reader.shared else Memory(nested_ops(reader.root))


def _number(reader: Reader) -> None:
    for function in reader.program.functions:
        number(function)
        mark_needs(function)
