"""An op's operands get what it needs: cells of their own to write, and copies of all that is read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from inplace._analysis.checker.findings import Harm
from inplace._analysis.checker.flow import definition
from inplace._analysis.checker.questions import Question, Suspect
from inplace._analysis.checker.subject import Subject
from inplace._analysis.checker.walks import Walker
from inplace._analysis.model.program import Control, Op, Operand, Storage
from inplace._analysis.model.windows import Window


def clashes(s: Subject) -> Iterator[Question]:
    """No op writes a cell through two operands. A callee relies on that even if no result shows it."""
    writes: dict[Op, list[Operand]] = defaultdict(list)
    for write in s.writes:
        writes[write.op].append(write)
    for a, b in (pair for op in writes for pair in s.pairs(writes[op])):
        matters = a.op.control is Control.CALL or s.effects.feeds(a) or s.effects.feeds(b)
        if matters and s.may_meet(a.value, b.value):
            yield overlap(s, a, b)


def overlap(s: Subject, a: Operand, b: Operand) -> Question:
    """Do two operands of one op touch one cell?"""

    def suspects(w: Walker) -> Iterator[Suspect]:
        scope, path = w.start(a.op.block)
        one, _, path = w.touched(a, scope, path)
        other, _, path = w.touched(b, scope, path)
        for cell, there in s.meet(w, one, other, path):
            yield Suspect(there, other, scope, b, scope, cell)

    return Question(Harm.CLASH, a, b.value, b, suspects)


def unfilled(s: Subject) -> Iterator[Question]:
    """Nothing is read through an operand that is said not to need its contents, or outside the part that is copied."""
    arguments = set(s.flow.function.arguments)  # the copy would be a caller's
    for operand, access in s.effects.access.items():
        is_filled = operand.value in arguments or s.effects.storage[operand.value] is Storage.FRESH  # maybe by a copy
        matters = not s.effects.in_place(operand) or access.reads or is_filled
        if matters and s.effects.needs(operand) and not operand.needs:
            yield Question(Harm.UNFILLED, operand, operand.value, None, partial(_read_through, operand, None))
        elif window := s.effects.copied.get(operand):
            yield Question(Harm.UNFILLED, operand, operand.value, None, partial(_read_through, operand, window))


def _read_through(operand: Operand, copied: Window | None, w: Walker) -> Iterator[Suspect]:
    lost, path = w.spot(operand.value, *w.start(operand.value.block))
    if copied:
        path = path.given(f"(not {w.elements.holds(copied, lost.element, lost.scope)})")
    reads = w.forward(lost, definition(lost.value), path, lambda use, _: "false" if use is operand else "true")
    for read, reading, there in reads:
        yield Suspect(there, lost, lost.scope, read, reading)
