"""Bound an integer that is computed anywhere in a function by formulas that can be computed on entry."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from inplace._analysis.buffers.formulas import most
from inplace._analysis.buffers.ranges import (
    UNKNOWN,
    Range,
    divided,
    exactly,
    hull,
    is_below,
    maximum,
    minimum,
    minus,
    narrowed,
    plus,
    times,
)
from inplace._analysis.model.index import Index, Symbol, add, scale, variable

MAX_DEPTH = 1000  # of symbols that wait for each other
MAX_FORGOTTEN = 200_000  # ranges that rested on wrong guesses; after so many, loops get no more guesses
_TRUE, _FALSE, _ONE = exactly(-1), exactly(0), exactly(1)
_SWAPPED = {"sgt": "slt", "sge": "sle", "ugt": "ult", "uge": "ule"}


class Merge(NamedTuple):
    """A value that is one of several."""

    first: Sequence[Index]
    again: Sequence[Index] = ()  # those that come round a loop, and so may depend on the value itself
    trips: Index | None = None


class Bounds:
    def __init__(self, describe: Callable[[Symbol], Range | Merge]) -> None:
        """`describe` is asked about each symbol that has no operator."""
        self._describe = describe
        self._known: dict[Symbol, Range] = {}
        self._depth = self._forgotten = 0

    def of(self, index: Index) -> Range:
        if isinstance(index, int):
            return exactly(index)
        found = self._sum(index)
        if found.exact is None and len(index.terms) > 1:
            for symbol, factor in index.terms:
                if symbol.operator == "mins" and factor > 0:  # min(i + 4, n) - i is min(4, n - i)
                    rest = add(index, scale(variable(symbol), -factor))
                    return minimum(*(self._sum(add(rest, scale(each, factor))) for each in symbol.arguments))
        return found

    def _sum(self, index: Index) -> Range:
        if isinstance(index, int):
            return exactly(index)
        terms = (times(self._symbol(symbol), exactly(factor)) for symbol, factor in index.terms)
        return reduce(plus, terms, exactly(index.constant))

    def _symbol(self, symbol: Symbol) -> Range:
        if symbol not in self._known:
            if self._depth >= MAX_DEPTH:
                return UNKNOWN
            self._known[symbol] = UNKNOWN  # for a definition that leads back to it
            self._depth += 1
            found = self._operation(symbol) if symbol.operator else self._describe(symbol)
            found = self._merge(symbol, found) if isinstance(found, Merge) else found
            self._depth -= 1
            self._known[symbol] = Range(0, found.high) if symbol.is_extent and found.low is None else found
        return self._known[symbol]

    # Loops

    def _merge(self, symbol: Symbol, merge: Merge) -> Range:
        """Guess that a loop keeps a value within its first range, and widen the guess until a trip bears it out."""
        guess = start = hull(map(self.of, merge.first)) if merge.first else UNKNOWN
        is_widened = False
        while merge.again and guess != UNKNOWN:
            if self._forgotten > MAX_FORGOTTEN:
                return UNKNOWN
            self._known[symbol], mark = guess, len(self._known)
            found = hull(map(self.of, merge.again))
            holds = is_below(guess.low, found.low), is_below(found.high, guess.high)
            kept = Range(*(bound if ok else None for bound, ok in zip(guess, holds, strict=True)))
            if kept == guess:
                break
            self._forget(mark)
            guess, is_widened = kept if is_widened else hull([guess, found]), True
        return self._grown(symbol, merge, start, guess) if guess.high is None else guess

    def _grown(self, symbol: Symbol, merge: Merge, start: Range, known: Range) -> Range:
        """A value to which each of a bounded number of trips adds a bounded amount."""
        if merge.trips is None or self._forgotten > MAX_FORGOTTEN:
            return known
        self._known[symbol], mark = known, len(self._known)
        step = hull(self.of(add(each, scale(variable(symbol), -1))) for each in merge.again).high
        trips = self.of(merge.trips).high
        self._forget(mark)
        if start.high is None or step is None or trips is None:
            return known
        return Range(known.low, start.high + most(step, 0) * most(trips, 0))

    def _forget(self, mark: int) -> None:
        self._forgotten += 1 + len(self._known) - mark
        while len(self._known) > mark:
            self._known.popitem()

    # Operators

    def _operation(self, symbol: Symbol) -> Range:
        operator, given = str(symbol.operator), list(map(self.of, symbol.arguments))
        if operator == "select":
            return self._select(symbol.arguments, given)
        if operator in ("eq", "ne", "slt", "sle", "ult", "ule", *_SWAPPED):
            return _compare(operator, *given)
        if operator == "zext" and symbol.argument_width == 1:
            return times(given[0], _TRUE) if given[0].exact is not None else Range(0, 1)
        found = _arithmetic(operator, given[0], given[-1])
        may_overflow = operator in ("add", "sub", "mul", "shl") or symbol.width < symbol.argument_width
        return narrowed(found, symbol.width) if may_overflow and symbol.width < 64 else found

    def _select(self, arguments: Sequence[Index], given: Sequence[Range]) -> Range:
        if given[0] in (_TRUE, _FALSE):
            return given[1 if given[0] == _TRUE else 2]
        condition, a, b = arguments
        test = ordering(condition)
        if test and test[:2] in ((a, b), (b, a)):
            return (minimum if test[0] == a else maximum)(*given[1:])
        return hull(given[1:])


def ordering(condition: Index) -> tuple[Index, Index, bool] | None:
    """Of a signed comparison: the smaller, the larger, and whether they must differ."""
    if isinstance(condition, int) or condition != variable(test := condition.terms[0][0]):
        return None
    if test.operator not in ("slt", "sle", "sgt", "sge"):
        return None
    small, large = test.arguments if test.operator in ("slt", "sle") else test.arguments[::-1]
    return small, large, test.operator in ("slt", "sgt")


def _compare(operator: str, a: Range, b: Range) -> Range:
    if operator in _SWAPPED:
        operator, a, b = _SWAPPED[operator], b, a
    if operator in ("eq", "ne"):
        holds = a.exact is not None and a == b
        fails = is_below(a.high, b.low, 1) or is_below(b.high, a.low, 1)
        holds, fails = (holds, fails) if operator == "eq" else (fails, holds)
    elif operator.startswith("s") or (a.is_natural and b.is_natural):
        is_strict = operator.endswith("t")
        holds, fails = is_below(a.high, b.low, is_strict), is_below(b.high, a.low, not is_strict)
    else:
        holds = fails = False
    return _TRUE if holds else _FALSE if fails else Range(-1, 0)


def _arithmetic(operator: str, a: Range, b: Range) -> Range:
    """An unsigned operator is its signed twin where no operand is negative."""
    if operator in ("shl", "shrs", "shru"):
        if not (isinstance(b.exact, int) and 0 <= b.exact < 32):
            return UNKNOWN
        operator, b = {"shl": "mul", "shrs": "floordiv", "shru": "divu"}[operator], exactly(1 << b.exact)
    naturals = [each for each in (a, b) if each.is_natural]
    if operator in ("minu", "and") and naturals and (operator == "and" or len(naturals) == 1):
        return Range(0, minimum(*naturals).high)
    if operator in ("mod", "remu", "rems") and b.is_natural:
        if a.is_natural and a.exact is not None and b.exact is not None:
            return maximum(minus(a, times(divided(a, b), b)), _FALSE)
        return Range(0 if operator != "rems" or a.is_natural else None, minus(b, _ONE).high)
    if operator in ("divu", "ceildivu", "minu", "maxu", "zext") and len(naturals) < 2:
        return UNKNOWN
    if operator in ("ceildiv", "ceildivu") or (operator == "divs" and not a.is_natural):
        up = divided(plus(a, minus(b, _ONE)), b)
        return Range(divided(a, b).low, up.high) if operator == "divs" else up
    if operator in ("divs", "divu", "floordiv"):
        return divided(a, b)
    if operator in ("resize", "zext"):
        return a
    return _SIMPLE[operator](a, b) if operator in _SIMPLE else UNKNOWN


_SIMPLE: dict[str, Callable[[Range, Range], Range]] = {
    "add": plus, "sub": minus, "mul": times, "mins": minimum, "minu": minimum, "maxs": maximum, "maxu": maximum,
}  # fmt: skip
