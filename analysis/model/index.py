"""Integers known only at run time, as linear forms over symbols.

Every integer is the signed value of a two's-complement word, so a true `i1` is -1. A linear form
is 64 bits wide and wraps. Two in-bounds indices whose forms differ by a constant differ by just
that constant, since wrapping cannot bridge two values in [0, 2^63).
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

# `s` and `u` read the arguments as signed and unsigned; `divs` rounds to zero; `mod` is never negative.
Operator: TypeAlias = Literal[
    "add", "sub", "mul", "divs", "divu", "rems", "remu", "floordiv", "ceildiv", "ceildivu", "mod",
    "mins", "maxs", "minu", "maxu", "and", "or", "xor", "shl", "shrs", "shru", "select", "resize", "zext",
    "eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge",
]  # fmt: skip

_serials = itertools.count()
_HALF = 1 << 63


@dataclass(slots=True, eq=False)
class Symbol:
    """An unknown that takes a new value each time `block` runs, or `operator` applied to `arguments`."""

    block: Any = None  # a Block; its ops hold symbols in turn
    operator: Operator | None = None
    arguments: tuple[Index, ...] = ()
    width: int = 64
    argument_width: int = 64  # differs from `width` for comparisons, `resize` and `zext`
    is_extent: bool = False  # the size of a dimension, so never negative
    handle: Any = None
    serial: int = field(default_factory=_serials.__next__)
    _latest: Symbol | None = None  # of those that it is made of; not their time, since blocks may be numbered again

    def changes_at(self) -> int:
        """The start of the last block in which this can take a new value."""
        if self.arguments and self._latest is None:
            parts = [part for index in self.arguments if not isinstance(index, int) for part, _ in index.terms]
            latest = max(parts, key=Symbol.changes_at, default=self)
            is_later = latest is not self and not (self.block and self.block.start >= latest.changes_at())
            self._latest = (latest._latest or latest) if is_later else self
        block = (self._latest or self).block
        return block.start if block else 0


class Linear(NamedTuple):
    terms: tuple[tuple[Symbol, int], ...]  # never empty, in order of serial
    constant: int


Index: TypeAlias = int | Linear


def variable(symbol: Symbol) -> Linear:
    return Linear(((symbol, 1),), 0)


def wrap(number: int) -> int:
    return number if -_HALF <= number < _HALF else (number + _HALF) % (2 * _HALF) - _HALF


def add(a: Index, b: Index) -> Index:
    if isinstance(a, int):
        return wrap(a + b) if isinstance(b, int) else Linear(b.terms, wrap(a + b.constant))
    if isinstance(b, int):
        return Linear(a.terms, wrap(a.constant + b))
    factors = dict(a.terms)
    for symbol, factor in b.terms:
        factors[symbol] = factors.get(symbol, 0) + factor
    return _linear(factors, a.constant + b.constant)


def scale(a: Index, by: int) -> Index:
    if isinstance(a, int):
        return wrap(a * by)
    if by == 1 or not by:
        return by and a
    terms = [(symbol, wrapped) for symbol, factor in a.terms if (wrapped := wrap(factor * by))]
    return Linear(tuple(terms), wrap(a.constant * by)) if terms else wrap(a.constant * by)


def subtract(a: Index, b: Index) -> Index:
    gap = difference(a, b)
    return add(a, scale(b, -1)) if gap is None else gap


def multiply(a: Index, b: Index) -> Index | None:
    """The product, if it is linear."""
    if isinstance(b, int):
        return scale(a, b)
    return scale(b, a) if isinstance(a, int) else None


def difference(a: Index, b: Index) -> int | None:
    """`a - b`, if it is a constant."""
    if isinstance(a, int):
        return wrap(a - b) if isinstance(b, int) else None
    return wrap(a.constant - b.constant) if isinstance(b, Linear) and a.terms == b.terms else None


def trip_count(lower: Index, upper: Index, step: Index) -> int | None:
    if isinstance(lower, int) and isinstance(upper, int) and isinstance(step, int) and step > 0:
        return max(0, -((lower - upper) // step))
    return None


def changes_at(index: Index) -> int:
    if isinstance(index, int):
        return 0
    terms = index.terms
    return max([symbol.changes_at() for symbol, _ in terms]) if len(terms) > 1 else terms[0][0].changes_at()


def _linear(factors: dict[Symbol, int], constant: int) -> Index:
    terms = sorted(((s, wrap(f)) for s, f in factors.items() if wrap(f)), key=lambda term: term[0].serial)
    return Linear(tuple(terms), wrap(constant)) if terms else wrap(constant)
