"""No write hits an element of a live value that is read later."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from inplace._analysis.checker.effects import Effects, Tie
from inplace._analysis.checker.elements import Element, coincide, equal_index, reshaped
from inplace._analysis.checker.findings import Harm
from inplace._analysis.checker.flow import END, START, WRITE
from inplace._analysis.checker.places import Hull, Place, Places
from inplace._analysis.checker.questions import Question, Suspect
from inplace._analysis.checker.solver import Term
from inplace._analysis.checker.subject import Subject
from inplace._analysis.checker.walks import Path, Spot, Walker
from inplace._analysis.checker.writes import Write, Writes
from inplace._analysis.model.program import Link, Operand, Value


def losses(s: Subject) -> Iterator[Question]:
    """Memory is not a value: views of it are."""
    threats = {alias_class: _Threats(s, writes) for alias_class, writes in s.by_class(s.writes).items()}
    for value in s.effects.storage:
        if not s.effects.is_memory(value) and (found := threats.get(s.effects.alias_class[value])):
            for write in found.to(value):
                if s.may_meet(write.value, value):
                    yield Question(Harm.LOST, write, value, None, partial(_loss, s, write, value))


class _Threats:
    """The writes of one may-alias class, less those that order and places show to be harmless."""

    def __init__(self, s: Subject, writes: list[Operand]) -> None:
        self._flow, self._effects = s.flow, s.effects
        self._places: Places = s.places(writes[0].value)
        writes = [write for write in writes if not s.effects.access[write].frees and not self._is_self_copy(write)]
        self._writes = Writes([Write(s.flow.position[w.op, WRITE], w, self._places.touched[w]) for w in writes])
        self._youngest = max((s.flow.age_of(write.op) for write in writes), default=None)
        self._chains = self._find_chains(s.effects.members[s.effects.alias_class[writes[0].value]] if writes else [])

    def to(self, value: Value) -> list[Operand]:
        """The latest first."""
        if self._youngest is None or self._youngest <= self._flow.age(value):
            return []  # it is in scope at none
        flow, found = self._flow, set[Write]()
        alike: dict[Place | Operand, list[Operand]] = defaultdict(list)
        for use in self._effects.needing(value):
            alike[use if self._replaces(use) else self._places.shown(use)].append(use)
        for uses in alike.values():
            is_harmless = partial(self._is_harmless, uses[0])
            for first, last in flow.live(value, [use.op for use in uses]):
                found.update(self._writes.between(first, last, is_harmless))
            for use in (use for use in uses if self._effects.last_point(use)[1] == END):
                during = self._writes.between(flow.position[use.op, START], flow.position[use.op, END], is_harmless)
                found.update(write for write in during if not self._reads_first(use, write.operand))
        return [write.operand for write in sorted(found, key=lambda write: (-write.position, -write.operand.index))]

    def _is_self_copy(self, write: Operand) -> bool:
        source = _copied(self._effects, write)
        place = self._places.of.get(source.value) if source else None
        return place is not None and place.cells is self._places.touched[write].cells

    def _reads_first(self, use: Operand, write: Operand) -> bool:
        is_same = self._places.of[use.value] is self._places.of[write.value]
        return use is write or (use.op is write.op and is_same and _are_in_lockstep(self._effects, use, write))

    def _replaces(self, use: Operand) -> bool:
        access = self._effects.access[use]
        return access.overwrites and not access.reads

    def _is_harmless(self, use: Operand, hull: Hull) -> bool:
        value = use.value
        if hull.birth > self._flow.age(value) or self._places.shown(use).is_apart(hull):
            return True
        if not self._replaces(use):
            return False
        if use.window and self._places.of[value].has_within(use.window, hull):
            return True
        if use not in self._chains:
            return False
        now, replaced = self._flow.ops[use.op], self._chains[use]
        if self._places.touched[use].contains(hull):
            return True
        return hull.first == hull.last and any(
            replaced.get(p, -1) >= now for p in self._places.numbered[hull.first].outward()
        )

    def _find_chains(self, members: list[Value]) -> dict[Operand, dict[Place, int]]:
        """For updates that pass their elements only to the next: the last op of the chain that replaces each place.

            a = insert x into t[0]
            b = insert y into a[1]      // the only use of a, so t[1] is never read

        They stand in the block of their values, so the symbols in their windows cannot change on the way there.
        """
        effects, chains = self._effects, dict[Operand, dict[Place, int]]()
        updates = [u for value in members for u in effects.needing(value) if self._replaces(u)]
        for use in sorted(updates, key=lambda use: -self._flow.ops[use.op]):
            if use.op.block is use.value.block:
                later = [u for tie in effects.ties[use] for u in effects.needing(tie.target)]
                is_link = len(later) == 1 and later[0] in chains and later[0].op.block is use.op.block
                is_link = is_link and self._places.of[later[0].value] is self._places.of[use.value]
                chains[use] = chains[later[0]] if is_link else {}
                chains[use].setdefault(self._places.touched[use], self._flow.ops[use.op])
        return chains


def _copied(effects: Effects, write: Operand) -> Operand | None:
    """The operand whose elements are written, if they are read where they lie."""
    copies = effects.access[write].copies
    source = None if copies is None else next((each for each in write.op.operands if each.index == copies), None)
    return source if source and effects.in_place(source) else None


def _are_in_lockstep(effects: Effects, a: Operand, b: Operand) -> bool:
    return effects.access[a].lockstep is not None and effects.access[a].lockstep == effects.access[b].lockstep


def _loss(s: Subject, write: Operand, value: Value, w: Walker) -> Iterator[Suspect]:
    scope, path = w.start(write.op.block)
    written, part, path = w.touched(write, scope, path)
    lost, path = w.spot(value, scope, path)
    path = _unless_self_copy(s, w, write, part, lost, path)

    def spare(use: Operand, is_same_run: bool) -> Term:
        """An op reads an element before it writes it, if it does both through one operand or in one step."""
        if use.op is not write.op or not is_same_run:
            return "false"
        in_lockstep = _are_in_lockstep(s.effects, use, write)
        return "true" if use is write else equal_index(written.element, lost.element) if in_lockstep else "false"

    for cell, shared in s.meet(w, written, lost, path):
        for read, reading, there in w.forward(lost, (write.op, WRITE), shared, spare):
            yield Suspect(there, lost, scope, read, reading, cell)


def _unless_self_copy(s: Subject, w: Walker, write: Operand, part: Element, lost: Spot, path: Path) -> Path:
    """Copying a cell onto itself changes nothing. So the lost cell is not *certainly* the one that is copied."""
    if (source := _copied(s.effects, write)) is None:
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
