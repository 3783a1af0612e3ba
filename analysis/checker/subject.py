"""One function under check, and what all the rules ask about it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, combinations, product

from inplace._analysis.checker.aliasing import Goal
from inplace._analysis.checker.effects import Effects
from inplace._analysis.checker.elements import coincide
from inplace._analysis.checker.findings import Event
from inplace._analysis.checker.flow import Flow
from inplace._analysis.checker.places import NO_KIN, Place, Places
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
            kins: dict[Hashable, dict[Place | None, list[Operand]]] = defaultdict(lambda: defaultdict(list))
            for operand in some:
                root = self.places(operand.value).of[operand.value].root
                kins[root.kin][None if root.kin is NO_KIN else root].append(operand)
            pairs = [pair for roots in kins.values() for same in roots.values() for pair in combinations(same, 2)]
            for one, other in combinations(kins.values(), 2):
                pairs += product(chain(*one.values()), chain(*other.values()))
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
