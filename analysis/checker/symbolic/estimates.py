"""Answers that need no z3: a point at which conditions hold, or a chain of bounds which shows that one cannot.

The offsets in an arena of dynamic sizes are long chains of sums and maxima, on which z3 is slow.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from math import prod

from inplace._analysis.checker.symbolic.integers import linear, multiply, product, subtract, total
from inplace._analysis.checker.symbolic.terms import Term, Value, low_of

_NUMBERS = (1, 2, 0, 3, 17, 1, 5, 130, 0, 8, 1030)  # that unknowns take; a prime count, so that they mix
_COMMON = (1, 2, 7, 24, 70, 300, 5000)  # that all take at once, since sizes often have to agree
_POINTS = range(len(_NUMBERS) + len(_COMMON))
_MAX_STEPS = 400  # of one chain of bounds

_OPERATORS: dict[str, Callable[..., int]] = {
    "nonnegative": lambda a: a >= 0,
    "zero": operator.not_,
    "not": operator.not_,
    "and": lambda *parts: all(parts),
    "product": lambda *factors: prod(factors),
    "quotient": lambda a, b: a // b if b else 0,
    "remainder": lambda a, b: a % b if b else 0,
    "maximum": max,
    "choice": lambda condition, a, b: a if condition else b,
}


class Samples:
    """The values of terms at a few points."""

    def __init__(self) -> None:
        self._values: dict[Term, Sequence[int]] = {}
        self._unknowns = 0

    def of(self, value: Value) -> Sequence[int]:
        if isinstance(value, int):
            return [value] * len(_POINTS)
        if value not in self._values:
            self._values[value] = self._computed(value)
        return self._values[value]

    def _computed(self, term: Term) -> Sequence[int]:
        if term.op == "sum":
            constant, atoms = linear(term)
            columns = [[factor * number for number in self.of(atom)] for atom, factor in atoms]
            return [constant + sum(row) for row in zip(*columns, strict=True)]
        if term.op in _OPERATORS:
            return list(map(_OPERATORS[term.op], *[self.of(part) for part in term.args]))
        self._unknowns += 1
        shift, stride = divmod(self._unknowns, len(_NUMBERS) - 1)
        numbers = [_NUMBERS[(shift + k * (stride + 1)) % len(_NUMBERS)] for k in range(len(_NUMBERS))]
        return [int(min(max(number, term.low), term.high)) for number in (*numbers, *_COMMON)]

    def satisfying(self, conditions: Iterable[Value]) -> list[int]:
        points = list(_POINTS)
        for holds in map(self.of, conditions):
            points = [k for k in points if holds[k]]
        return points


def slack(condition: Value) -> Value | None:
    """If the condition is an inequality, the sum that it says is not negative."""
    if not isinstance(condition, Term):
        return None
    if condition.op == "not" and condition.args[0].op == "nonnegative":
        return subtract(-1, condition.args[0].args[0])
    return condition.args[0] if condition.op == "nonnegative" else None


class Estimator:
    """It replaces the newest part of a sum by a bound, until the sign is plain.

    A way is given up as soon as the sum is negative at one of the points, so little is tried in vain.
    """

    def __init__(self, samples: Samples, points: Sequence[int], least: Callable[[Value], float]) -> None:
        self._samples, self._points, self._least = samples, points, least
        self._known: dict[Value, bool] = {}

    def is_nonnegative(self, value: Value) -> bool:
        if self._least(value) >= 0:
            return True
        if value not in self._known:
            numbers = self._samples.of(value)
            self._known[value] = False
            if len(self._known) < _MAX_STEPS and all(numbers[k] >= 0 for k in self._points):
                self._known[value] = self._by_parts(value)
        return self._known[value]

    def _by_parts(self, value: Value) -> bool:
        monomials = [(_factors(atom), atom, count) for atom, count in linear(value)[1]]
        for factors, _, _ in monomials:
            for factor in factors if len(factors) > 1 else ():
                if factor.high - factor.low == 1:
                    return all(self.is_nonnegative(_with(value, factor, int(n))) for n in (factor.low, factor.high))
        parts = [
            (factor, atom, count)
            for factors, atom, count in monomials
            for factor in factors
            if factor.op == "maximum" or (factor.op == "quotient" and isinstance(factor.args[1], int))
        ]
        parts.sort(key=lambda part: (part[0].op == "maximum", part[0].serial), reverse=True)
        # Where the newest maximum is added, neither of its sides need exceed all sides of one that is taken away.
        subtracted = [part for part in parts if part[0].op == "maximum" and part[2] < 0]
        return any(self._by_bounds(value, *part) for part in dict.fromkeys(parts[:1] + subtracted[:1]))

    def _by_bounds(self, value: Value, factor: Term, monomial: Term, count: int) -> bool:
        others = list(_factors(monomial))
        others.remove(factor)
        weight, rest = product(count, *others), total(0, [(value, 1), (monomial, -count)])
        if low_of(product(*others)) < 0:
            return False
        if factor.op == "maximum":
            sides = (total(0, [(rest, 1), (multiply(weight, side), 1)]) for side in factor.args)
            return (any if count > 0 else all)(map(self.is_nonnegative, sides))
        dividend, divisor = factor.args
        bound = subtract(dividend, divisor - 1) if count > 0 else dividend
        return divisor > 0 and self.is_nonnegative(total(0, [(rest, divisor), (multiply(weight, bound), 1)]))


def _factors(atom: Term) -> tuple[Term, ...]:
    return atom.args if atom.op == "product" else (atom,)


def _with(value: Value, factor: Term, number: int) -> Value:
    constant, atoms = linear(value)
    return total(constant, [(product(*[number if f is factor else f for f in _factors(a)]), n) for a, n in atoms])
