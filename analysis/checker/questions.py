"""Answer one question: no path of its rule is possible, or here is one, or neither can be shown."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from inplace._analysis.checker.aliasing import Goal
from inplace._analysis.checker.effects import Effects
from inplace._analysis.checker.findings import Finding, Harm
from inplace._analysis.checker.integers import Scope
from inplace._analysis.checker.subject import Subject
from inplace._analysis.checker.walks import Exhausted, Path, Spot, Walker
from inplace._analysis.model.index import Symbol
from inplace._analysis.model.program import Operand, Storage, Value


class Suspect(NamedTuple):
    """If the path's facts can all hold, the rule is broken."""

    path: Path
    lost: Spot
    writing: Scope
    other: Operand | None = None
    at_other: Scope | None = None
    cell: Spot | None = None  # the same cell, in the value that the walks met in


class Question(NamedTuple):
    harm: Harm
    write: Operand
    value: Value
    other: Operand | None
    suspects: Callable[[Walker], Iterator[Suspect]]


def settle(question: Question, subject: Subject) -> Finding | None:
    """Fewer facts allow more paths, so what a quick walker proves is proved."""
    flow, effects, solver, doubt = subject.flow, subject.effects, subject.solver, None
    try:
        quick = Walker(flow, effects, solver, is_quick=True)
        if not any(quick.is_possible(suspect.path) for suspect in question.suspects(quick)):
            return None
        walker = Walker(flow, effects, solver, is_quick=False)
        origin = Goal(flow, effects, lambda one: _is_origin(effects, one[0]), passes_copies=True)
        for suspect in question.suspects(walker):
            # The tensors that the cell's value was cut from, or copied from, bound its shape.
            cells = (suspect.cell or suspect.lost,)
            for _, path in walker.back(origin, cells, suspect.path) if walker.is_possible(suspect.path) else ():
                script = walker.names.script(path.facts)
                answer = solver.answer(script)
                if answer == "sat" and suspect.path.is_exact:
                    shown = [name for (symbol, _), name in walker.integers.unknowns.items() if symbol.width > 1]
                    return _example(question, suspect, walker, solver.example(script, shown))
                if answer != "unsat":
                    doubt = "z3 reached its resource limit" if answer == "unknown" else "a loop moves the element"
                    break
    except Exhausted:
        doubt = "there are too many paths"
    return Finding(*question[:4], doubt) if doubt else None


def _is_origin(effects: Effects, value: Value) -> bool:
    return effects.storage[value] is not Storage.DERIVED or not effects.sources[value]


def _example(question: Question, suspect: Suspect, walker: Walker, numbers: dict[str, int]) -> Finding:
    def known(scope: Scope | None) -> dict[Symbol, int]:
        return {
            symbol: numbers[name]
            for (symbol, run), name in walker.integers.unknowns.items()
            if scope and name in numbers and (symbol.block is None or scope.runs.get(symbol.block) is run)
        }

    element = tuple(numbers.get(i, 0) for i in suspect.lost.element.index)
    other, notes = suspect.other or question.other, tuple(suspect.path.notes)
    at_write, at_other = known(suspect.writing), known(suspect.at_other)
    return Finding(question.harm, question.write, suspect.lost.value, other, None, notes, element, at_write, at_other)
