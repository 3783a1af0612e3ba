"""One function under check, and what all the rules ask about it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, product

from inplace._analysis.checker.aliasing import Goal
from inplace._analysis.checker.effects import Effects
from inplace._analysis.checker.elements import coincide
from inplace._analysis.checker.findings import Event
from inplace._analysis.checker.flow import Flow
from inplace._analysis.checker.places import UNKNOWN_BIRTH, Place, Places
from inplace._analysis.checker.solver import Solver
from inplace._analysis.checker.walks import Path, Spot, Walker
from inplace._analysis.model.program import Operand, Value


class Subject:
    def __init__(self, flow: Flow, effects: Effects, solver: Solver) -> None:
        self.flow, self.effects, self.solver = flow, effects, solver
        # A write that is out of place goes to a buffer that nothing else has.
        self.writes = [use for use, access in effects.access.items() if access.writes and effects.in_place(use)]
        self.meeting = Goal(
            flow,
            effects,
            lambda two: two[0] is two[1] or effects.are_siblings(*two),
            stops=lambda two: two[0] is two[1],
        )
        self._places: dict[int, Places] = {}

    def places(self, value: Value) -> Places:
        """Those of its may-alias class."""
        alias_class = self.effects.alias_class[value]
        if alias_class not in self._places:
            self._places[alias_class] = Places(self.flow, self.effects, self.effects.members[alias_class])
        return self._places[alias_class]

    def by_class(self, operands: Iterable[Operand]) -> dict[int, list[Operand]]:
        groups: dict[int, list[Operand]] = defaultdict(list)
        for operand in operands:
            groups[self.effects.alias_class[operand.value]].append(operand)
        return groups

    def pairs(self, operands: list[Operand]) -> Iterator[tuple[Operand, Operand]]:
        """Of one op's operands, in their order, less those that are plainly in different buffers."""
        for some in (some for some in self.by_class(operands).values() if len(some) > 1):
            buffers: dict[Place | None, list[Operand]] = defaultdict(list)
            for operand in some:
                root = self.places(operand.value).of[operand.value].root
                buffers[None if root.birth == UNKNOWN_BIRTH else root].append(operand)
            for buffer, together in buffers.items():
                pairs = [*combinations(together, 2), *product(buffers.get(None, ()) if buffer else (), together)]
                yield from ((a, b) if a.index < b.index else (b, a) for a, b in pairs)

    def may_meet(self, a: Value, b: Value) -> bool:
        """Can two values that are in scope at once share a buffer?"""
        return self.effects.alias_class[a] == self.effects.alias_class[b] and self.meeting.is_reachable((a, b))

    def meet(self, w: Walker, a: Spot, b: Spot, path: Path) -> Iterator[tuple[Spot, Path]]:
        """Every way in which the two are one cell."""
        for (one, other), there in w.back(self.meeting, (a, b), path):
            if one.value is other.value:
                is_of = w.elements.is_of(one.element, one.value, one.scope)
                yield one, there.given(coincide(one.element, other.element), is_of)
            else:
                assert one.value.op is not None  # a call, whose results may overlap in any way
                yield one, there.noting(Event.SHARES, one.value.op)
