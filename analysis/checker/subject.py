"""One function under check, and what all the rules ask about it."""

from __future__ import annotations

from collections.abc import Iterator

from inplace._analysis.checker.aliasing import Goal
from inplace._analysis.checker.effects import Effects
from inplace._analysis.checker.elements import coincide
from inplace._analysis.checker.findings import Event
from inplace._analysis.checker.flow import Flow
from inplace._analysis.checker.solver import Solver
from inplace._analysis.checker.walks import Path, Spot, Walker
from inplace._analysis.model.program import Value


class Subject:
    def __init__(self, flow: Flow, effects: Effects, solver: Solver) -> None:
        self.flow, self.effects, self.solver = flow, effects, solver
        # A write that is out of place goes to a buffer that nothing else has.
        self.writes = [use for use, access in effects.access.items() if access.writes and effects.in_place(use)]
        self.meeting = Goal(
            flow, effects, lambda two: two[0] is two[1] or two in effects.siblings, stops=lambda two: two[0] is two[1]
        )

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
