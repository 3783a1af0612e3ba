"""Interval arithmetic whose bounds are formulas. It assumes that no 64-bit size overflows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

from inplace._analysis.buffers.formulas import (
    Atom,
    Formula,
    at_most,
    atoms_in,
    is_natural,
    least,
    most,
    quotient,
    short,
    wrapped,
)

Bound: TypeAlias = "Formula | None"

SMALL = 1024  # a constant bound up to this is preferred to a closer one that is not constant
MAX_FACTOR = 1 << 48  # with a larger one, the arithmetic is likely meant to overflow, as a hash's is
MAX_DEGREE = 8
MAX_ATOMS = 20_000  # of a callee's formula


class Range(NamedTuple):
    low: Bound = None
    high: Bound = None  # inclusive

    @property
    def exact(self) -> Bound:
        return self.low if self.low == self.high else None

    @property
    def is_natural(self) -> bool:
        return self.low is not None and is_natural(self.low)


UNKNOWN = Range()


def exactly(formula: Formula) -> Range:
    return Range(formula, formula)


def is_below(a: Bound, b: Bound, by: int = 0) -> bool:
    return a is not None and b is not None and at_most(a + by, b)


def _both(combine: Callable[..., Formula], *bounds: Bound) -> Bound:
    return None if any(bound is None for bound in bounds) else combine(*bounds)


def _any(combine: Callable[..., Formula], *bounds: Bound) -> Bound:
    known = [bound for bound in bounds if bound is not None]
    return combine(*known) if known else None


def plus(a: Range, b: Range) -> Range:
    return Range(*(_both(lambda x, y: short(x + y), *pair) for pair in zip(a, b, strict=True)))


def minus(a: Range, b: Range) -> Range:
    return plus(a, times(b, exactly(-1)))


def times(a: Range, b: Range) -> Range:
    if a.exact is not None and (b.exact is None or isinstance(a.exact, int)):
        a, b = b, a
    if (factor := b.exact) is not None:
        if a.exact is not None or is_natural(factor):
            return _tame(Range(*(_both(lambda x: x * factor, bound) for bound in a)))
        if is_natural(-factor):
            return _tame(Range(*(_both(lambda x: x * factor, bound) for bound in reversed(a))))
    if a.is_natural and b.is_natural:
        return _tame(Range(*(_both(lambda x, y: x * y, *pair) for pair in zip(a, b, strict=True))))
    return UNKNOWN


def _tame(found: Range) -> Range:
    for bound in filter(None, found):
        for monomial, factor in [((), bound)] if isinstance(bound, int) else bound.terms.items():
            if abs(factor) > MAX_FACTOR or len(monomial) > MAX_DEGREE:
                return UNKNOWN
    return found


def hull(ranges: Iterable[Range]) -> Range:
    lows, highs = zip(*ranges, strict=True)
    return Range(_both(least, *lows), _both(most, *highs))


def minimum(*ranges: Range) -> Range:
    lows, highs = zip(*ranges, strict=True)
    found = Range(_both(least, *lows), _any(least, *highs))
    small = [high for high in highs if isinstance(high, int) and 1 < high <= SMALL]
    return Range(found.low, min(small)) if small and found.exact is None and not isinstance(found.high, int) else found


def maximum(*ranges: Range) -> Range:
    lows, highs = zip(*ranges, strict=True)
    return Range(_any(most, *lows), _both(most, *highs))


def divided(a: Range, divisor: Range) -> Range:
    """Rounded down. No program divides by 0."""
    if divisor.low is None or not divisor.is_natural:
        return UNKNOWN
    smallest = most(divisor.low, 1)
    if divisor.exact is not None:
        return Range(*(_both(quotient, bound, smallest) for bound in a))
    return Range(0, _both(quotient, a.high, smallest)) if a.is_natural else UNKNOWN


def narrowed(a: Range, width: int) -> Range:
    """In so many bits. What is too large for them only gets smaller."""
    half = 1 << width - 1
    if a.exact is not None:
        return exactly(wrapped(a.exact, width))
    if not is_below(-half, a.low):
        return UNKNOWN
    return a if is_below(a.high, half - 1) else Range(None, a.high)


def substitute(formula: Formula, inputs: Callable[[Atom], Range]) -> Range:
    """The range of a callee's formula, in its caller's terms."""
    ranges: dict[Atom, Range] = {}

    def range_of(part: Formula) -> Range:
        if isinstance(part, int):
            return exactly(part)
        terms = (reduce(times, map(ranges.__getitem__, atoms), exactly(n)) for atoms, n in part.terms.items())
        return reduce(plus, terms)

    atoms = atoms_in([formula])
    if len(atoms) > MAX_ATOMS:
        return UNKNOWN
    for atom in atoms:
        found = inputs(atom) if atom.kind == "input" else _apply(atom, list(map(range_of, atom.arguments)))
        ranges[atom] = maximum(found, exactly(0)) if atom.is_natural and not found.is_natural else found
    return range_of(formula)


def _apply(atom: Atom, given: Sequence[Range]) -> Range:
    if atom.kind == "call":  # it need not grow with its arguments
        exact = [each.exact for each in given if each.exact is not None]
        return exactly(atom.atoms.get("call", exact, atom.key, True)) if len(exact) == len(given) else UNKNOWN
    if atom.kind == "wrap":
        return narrowed(given[0], atom.key)
    return divided(*given) if atom.kind == "floordiv" else minimum(*given) if atom.kind == "min" else maximum(*given)
