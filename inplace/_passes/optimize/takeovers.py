"""Which of its dying inputs an elementwise op should write over, where it has a choice."""

from __future__ import annotations

from collections.abc import Sequence

from inplace._analysis.model.program import Function, Operand, Value
from inplace._passes.optimize.lifetimes import Lifetimes
from inplace._passes.optimize.patterns import carried_by, home_of, is_empty, source_of

_MAX_INPUTS = 8  # of one op, compared


class Takeovers:
    def __init__(self, lifetimes: Lifetimes, function: Function) -> None:
        self._lifetimes = lifetimes
        self._roots: dict[Value, Value] = {}  # the loop argument or the home in whose buffer a value can be made
        self._births: dict[Value, int] = {}  # when the longest chain of ops begins that make it in one buffer
        self._goals: dict[Value, Value] = {}  # the one to which such a chain passes it
        # For each list of inputs, which the outputs of one op share: the oldest of each root, and of all.
        self._oldest: dict[int, tuple[Sequence[Operand], dict[Value | None, Operand], Operand | None]] = {}
        for op in function.ops:
            for operand in op.operands:
                if (home := home_of(operand)) is not None:
                    self._goals[operand.value] = self._roots[home] = home
        for value in reversed(function.values):
            if value in self._goals:
                self._goals |= dict.fromkeys(self._forerunners(value), self._goals[value])
        for value in function.values:
            self._add(value)

    def carried_first(self, output: Operand, inputs: Sequence[Operand]) -> list[Operand]:
        """A loop holds the buffers of its arguments anyway, and need not swap one that goes back to where it came."""
        return sorted(inputs, key=lambda operand: self._rank(operand.value, output.targets[0]))

    def best_for_home(self, output: Operand, inputs: Sequence[Operand]) -> Operand | None:
        """One that is updated from the home's old contents; or else the one whose chain would hold memory longest."""
        if id(inputs) not in self._oldest:
            made = sorted((operand for operand in inputs if operand.value.op), key=lambda o: self._births[o.value])
            by_root = {self._roots.get(operand.value): operand for operand in reversed(made)}
            self._oldest[id(inputs)] = inputs, by_root, next(iter(made), None)
        _, by_root, oldest = self._oldest[id(inputs)]
        return by_root.get(self._goals.get(output.targets[0]), oldest)

    def _rank(self, value: Value, result: Value) -> tuple[bool, bool]:
        root = self._roots.get(value)
        return root is None, root is not self._goals.get(result)

    def _add(self, value: Value) -> None:
        earlier = self._forerunners(value)
        self._births[value] = min([value.time, *(self._births[other] for other in earlier if other.op)])
        best = min(earlier, key=lambda other: self._rank(other, value), default=None)
        if best is not None and best in self._roots:
            self._roots[value] = self._roots[best]

    def _forerunners(self, value: Value) -> list[Value]:
        if (source := source_of(value)) is None:
            return [carried.init.value] if (carried := carried_by(value)) else []
        if not is_empty(source.value):
            return [source.value]
        inputs = source.op.operands[:_MAX_INPUTS] if source.access.lockstep else ()
        in_step = (operand for operand in inputs if operand.access.lockstep == source.access.lockstep)
        homes = [operand for operand in in_step if self._roots.get(operand.value) is operand.value]
        return [operand.value for operand in (*homes, *self._lifetimes.reusable_inputs(source)[:_MAX_INPUTS])]
