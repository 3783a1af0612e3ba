"""Which tensors are sure to have the same sizes, so that one's buffer fits the other."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from inplace._analysis.model.index import Index, Linear, Symbol, add, changes_at, scale, variable
from inplace._analysis.model.program import Control, Function, Value

_DIVISIONS = ("divs", "divu", "floordiv", "ceildiv")
_MAX_DEPTH = 64  # of a size's expression


class Shapes:
    def __init__(self, function: Function) -> None:
        self._same: dict[Index, Index] = {}  # a size that a loop passes on unchanged, and the size it started as
        self._resolved: dict[Symbol, Index] = {}
        for value in function.values:
            if value.shape and not value.type.is_static and value.sources:
                if value.op is None:
                    self._carry(value)
                elif value.tied_argument is not None and value.tied_argument.shape:
                    kept = zip(value.shape, value.tied_argument.shape, strict=True)
                    self._same.update((size, self._same[inner]) for size, inner in kept if inner in self._same)

    def key(self, value: Value) -> Hashable:
        return value if value.shape is None else (value.type, *map(self._resolve, value.shape))

    def are_equal(self, size: Index, other: Index) -> bool:
        return self._resolve(size) == self._resolve(other)

    def follows_from(self, value: Value, others: Sequence[Value]) -> bool:
        """Is each of its sizes a constant, or a size of one of the others?"""
        known = {size for other in others for size in other.shape or ()}
        sizes = map(self._resolve, value.shape or ())
        return value.shape is not None and all(isinstance(size, int) or size in known for size in sizes)

    def is_fixed(self, value: Value, time: int) -> bool:
        """Are its sizes the same in all code from `time` on?"""
        return value.shape is not None and all(changes_at(self._resolve(size)) < time for size in value.shape)

    def _resolve(self, size: Index, depth: int = 0) -> Index:
        """In terms of the sizes that the loops started with. A reshape's `2 * n / 2` is `n`."""
        if isinstance(size, int) or size in self._same:
            return self._same.get(size, size)
        total: Index = size.constant
        for symbol, factor in size.terms:
            if symbol not in self._resolved:
                self._resolved[symbol] = self._resolve_symbol(symbol, depth)
            total = add(total, scale(self._same.get(variable(symbol), self._resolved[symbol]), factor))
        return total

    def _resolve_symbol(self, symbol: Symbol, depth: int) -> Index:
        alone = variable(symbol)
        if depth == _MAX_DEPTH or symbol.width != 64 or symbol.argument_width != 64:
            return alone
        if symbol.operator == "resize":
            return self._resolve(symbol.arguments[0], depth + 1)
        if symbol.operator == "select" and self._asks_if_negative(symbol.arguments[0], depth + 1):
            return self._resolve(symbol.arguments[2], depth + 1)
        if symbol.operator in _DIVISIONS:
            quotient = _quotient(self._resolve(symbol.arguments[0], depth + 1), symbol.arguments[1])
            return alone if quotient is None else quotient
        return alone

    def _asks_if_negative(self, condition: Index, depth: int) -> bool:
        """Is it `n < 0` for an extent? That is how an exporter looks for the -1 in a reshape's sizes."""
        test = None if isinstance(condition, int) else condition.terms[0][0]
        if test is None or condition != variable(test) or test.operator != "slt" or test.argument_width != 64:
            return False
        return test.arguments[1] == 0 and _quotient(self._resolve(test.arguments[0], depth), 1) is not None

    def _carry(self, argument: Value) -> None:
        init = next((source.value for source in argument.sources if source.op.control is Control.LOOP), None)
        if init is None or init.shape is None or argument.shape is None:
            return
        for dim, (size, first) in enumerate(zip(argument.shape, map(self._resolve, init.shape), strict=True)):
            passed = (source.value.shape and self._resolve(source.value.shape[dim]) for source in argument.sources)
            if not isinstance(size, int) and all(later in (size, first) for later in passed):
                self._same[size] = first


def _quotient(size: Index, divisor: Index) -> Index | None:
    """Of a multiple of one extent, if the division is exact."""
    if isinstance(size, int) or not isinstance(divisor, int) or divisor <= 0 or size.constant or len(size.terms) > 1:
        return None
    ((symbol, factor),) = size.terms
    return Linear(((symbol, factor // divisor),), 0) if symbol.is_extent and factor > 0 == factor % divisor else None
