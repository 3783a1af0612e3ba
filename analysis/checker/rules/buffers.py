"""No write hits memory that is not the program's to change."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from inplace._analysis.checker.aliasing import Goal
from inplace._analysis.checker.elements import coincide
from inplace._analysis.checker.findings import Harm
from inplace._analysis.checker.flow import END, WRITE
from inplace._analysis.checker.questions import Question, Suspect
from inplace._analysis.checker.subject import Subject
from inplace._analysis.checker.walks import Walker
from inplace._analysis.model.program import Block, Operand, Value


def read_only(s: Subject) -> Iterator[Question]:
    """No write reaches what is read-only, and no free reaches a constant. Memrefs are written as the program says."""
    written = Goal(s.flow, s.effects, lambda one: s.effects.is_read_only(one[0]), stops=lambda one: False)
    freed = Goal(s.flow, s.effects, lambda one: s.effects.is_static(one[0]))
    for write in s.writes:
        goal = freed if s.effects.access[write].frees else written
        if not s.effects.is_memory(write.value) and goal.is_reachable((write.value,)):
            yield Question(Harm.READ_ONLY, write, write.value, None, partial(_reaches, s, goal, write))


def _reaches(s: Subject, goal: Goal, write: Operand, w: Walker) -> Iterator[Suspect]:
    scope, path = w.start(write.op.block)
    written, _, path = w.touched(write, scope, path)
    for (root,), there in w.back(goal, (written,), path):
        views = [tie.operand for tie in s.effects.sources[root.value] if s.effects.access[tie.operand].protects]
        repeats = [w.elements.repeats(view.window, root.scope) for view in views if view.window]
        yield Suspect(there.given(*repeats), root, scope)


def escapes(s: Subject) -> Iterator[Question]:
    """Code outside the model may read a buffer that it was given, even when no value holds it any more."""
    owner = Goal(s.flow, s.effects, lambda one: s.effects.may_own(one[0]), stops=lambda one: False)
    writes = s.by_class(s.writes)
    for escape, access in s.effects.access.items():
        for write in writes[s.effects.alias_class[escape.value]] if access.escapes else ():
            if s.effects.in_place(escape) and _may_disturb(s, write, escape):
                for kept in s.flow.ways((escape.op, END), (write.op, WRITE), None):
                    suspects = partial(_have_one_owner, s, owner, escape, write, kept)
                    yield Question(Harm.ESCAPED, write, escape.value, escape, suspects)


def _may_disturb(s: Subject, write: Operand, escape: Operand) -> bool:
    """Not after the wait; nor if the program frees, or materializes in, the very tensor whose buffer it has taken."""
    if escape.until and (escape.op, END) not in s.flow.before(((write.op, WRITE),), (escape.until, END)):
        return False
    access = s.effects.access[write]
    is_meant = access.frees or (access.materializes and s.effects.access[escape].exports)
    return not (is_meant and s.effects.viewed_root(write.value) is s.effects.viewed_root(escape.value))


def _have_one_owner(
    s: Subject, owner: Goal, escape: Operand, write: Operand, kept: Block, w: Walker
) -> Iterator[Suspect]:
    def copies(value: Value) -> set[Operand]:
        return {tie.operand for tie in s.effects.sources[value] if not s.effects.in_place(tie.operand)}

    first, path = w.start(escape.op.block)
    then, path = w.move(first, path, write.op.block, kept)
    given, path = w.spot(escape.value, first, path)
    written, _, path = w.touched(write, then, path)
    for (x,), left in w.back(owner, (given,), path):
        for (y,), there in w.back(owner, (written,), left):
            if x.value is y.value:
                # It is another buffer if each side has that of its own run of the block, and the block ran again.
                block = x.value.block
                old, at_escape, new, at_write = (scope.runs.get(block) for scope in (x.scope, first, y.scope, then))
                if x.value in block.region.shares or not (old is at_escape is not at_write is new):
                    yield Suspect(there.given(coincide(x.element, y.element)), given, then, escape, first)
            elif s.effects.are_siblings(x.value, y.value) or copies(x.value) & copies(y.value):
                yield Suspect(there, given, then, escape, first)
