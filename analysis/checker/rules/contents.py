"""Every element that is read still holds what was put there."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import combinations

from inplace._analysis.checker.boxes import Boxes
from inplace._analysis.checker.effects import Effects, Tie
from inplace._analysis.checker.elements import Element, coincide, equal_index, reshaped
from inplace._analysis.checker.findings import Harm
from inplace._analysis.checker.flow import WRITE, Point, definition
from inplace._analysis.checker.questions import Question, Suspect
from inplace._analysis.checker.solver import Term
from inplace._analysis.checker.subject import Subject
from inplace._analysis.checker.walks import Path, Spot, Walker
from inplace._analysis.model.program import Control, Link, Op, Operand, Storage, Value
from inplace._analysis.model.windows import Window


def losses(s: Subject) -> Iterator[Question]:
    """No write hits an element of a live value that is read later. Memory is not a value: views of it are."""
    writes: dict[int, list[Operand]] = defaultdict(list)
    at: dict[tuple[int, Point], list[Operand]] = defaultdict(list)

    def position(write: Operand) -> int:
        return s.flow.position[write.op, WRITE]

    for write in sorted((write for write in s.writes if not s.effects.access[write].frees), key=position):
        writes[s.effects.alias_class[write.value]].append(write)
        at[s.effects.alias_class[write.value], (write.op, WRITE)].append(write)

    def while_live(value: Value, uses: list[Operand]) -> Iterator[Operand]:
        """The writes that may matter. Order alone finds them for a value that stays in its block."""
        alias_class, ends = s.effects.alias_class[value], tuple(map(s.effects.last_point, uses))
        if (extent := s.flow.extent(value, ends)) is None:
            live = s.flow.before(ends, definition(value))
            near = [write for point in live for write in at.get((alias_class, point), ())]
        else:
            some = writes[alias_class]
            near = some[bisect_left(some, extent[0], key=position) : bisect_right(some, extent[1], key=position)][::-1]
        is_exact = extent is None or all(use.op.block is value.block for use in uses)
        for write in near:
            is_only_use = uses == [write] and write.op.block is value.block
            if is_only_use or boxes.is_harmless(write, value, uses):
                continue
            if is_exact or (write.op, WRITE) in s.flow.before(ends, definition(value)):
                yield write

    boxes = Boxes(s.effects)
    for value in s.effects.storage:
        if not s.effects.is_memory(value) and s.effects.alias_class[value] in writes:
            for write in while_live(value, [use for use in s.effects.uses[value] if s.effects.needs(use)]):
                if s.may_meet(write.value, value):
                    yield Question(Harm.LOST, write, value, None, partial(_loss, s, write, value))


def _loss(s: Subject, write: Operand, value: Value, w: Walker) -> Iterator[Suspect]:
    scope, path = w.start(write.op.block)
    written, part, path = w.touched(write, scope, path)
    lost, path = w.spot(value, scope, path)
    path = _unless_self_copy(s, w, write, part, lost, path)
    key = s.effects.access[write].lockstep

    def spare(use: Operand, is_same_run: bool) -> Term:
        """An op reads an element before it writes it, if it does both through one operand or in one step."""
        if use.op is not write.op or not is_same_run:
            return "false"
        in_lockstep = key is not None and key == s.effects.access[use].lockstep
        return "true" if use is write else equal_index(written.element, lost.element) if in_lockstep else "false"

    for cell, shared in s.meet(w, written, lost, path):
        for read, reading, there in w.forward(lost, (write.op, WRITE), shared, spare):
            yield Suspect(there, lost, scope, read, reading, cell)


def _unless_self_copy(s: Subject, w: Walker, write: Operand, part: Element, lost: Spot, path: Path) -> Path:
    """Copying a cell onto itself changes nothing. So the lost cell is not *certainly* the one that is copied."""
    copies = s.effects.access[write].copies
    source = next((operand for operand in write.op.operands if operand.index == copies), None)
    if source is None or not s.effects.in_place(source):
        return path
    copied, there = w.spot(source.value, lost.scope, path)
    is_plain = len(part.index) == len(copied.element.index) and source.value.shape is not None
    there = there.given((coincide if is_plain else reshaped)(part, copied.element))
    spots = [copied, lost]
    while spots[0].value is not spots[1].value:
        spots.sort(key=lambda spot: s.flow.age(spot.value))
        if (tie := _only_source(s.effects, spots[1].value)) is None:
            return path
        (spots[1],), there = w.step_back((tie,), (spots[1],), there)
    w.trusts_order = True
    return path._replace(facts=there.facts).given(f"(not {equal_index(spots[0].element, spots[1].element)})")


def _only_source(effects: Effects, value: Value) -> Tie | None:
    """Where the value always lies, if that is known to the element."""
    ties = effects.sources[value]
    is_certain = len(ties) == 1 and ties[0].operand.op is value.op and not effects.may_own(value)
    return ties[0] if is_certain and ties[0].link is not Link.ANY else None


def clashes(s: Subject) -> Iterator[Question]:
    """No op writes a cell through two operands. A callee relies on that even if no result shows it."""
    writes: dict[Op, list[Operand]] = defaultdict(list)
    for write in s.writes:
        writes[write.op].append(write)
    for a, b in (pair for op in writes for pair in combinations(writes[op], 2)):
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
