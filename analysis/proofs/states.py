"""Symbolic states: the values of a function's integers at a write, and at a read later in the same run."""

from __future__ import annotations

from collections.abc import Iterable

from inplace._analysis.model.index import Index, Symbol
from inplace._analysis.model.program import Block, Induction
from inplace._analysis.proofs import words
from inplace._analysis.proofs.formula import ONE, ZERO, Formula, Term, constant

LIMIT = 1 << 48  # assumed: no dimension is this long, and no loop has this many trips


class SymbolicState:
    """Calling it gives an index's term. That assumes the index has been computed, so that no divisor in it is zero."""

    def __init__(self, formula: Formula, earlier: SymbolicState | None = None, horizon: int = 0) -> None:
        """Symbols that cannot change from time `horizon` on have the values that they had `earlier`."""
        self.formula = formula
        self._earlier, self._horizon = earlier, horizon
        self._symbols: dict[Symbol, Term] = {}

    def __call__(self, index: Index) -> Term:
        if isinstance(index, int):
            return constant(index)
        f, total = self.formula, constant(index.constant)
        for symbol, factor in index.terms:
            term = self.symbol(symbol)
            total = f.add(total, f.multiply(constant(factor), term))
        return total if total == term else words.wrap(f, total, 64)

    def symbol(self, symbol: Symbol) -> Term:
        if self._earlier and symbol.changes_at() < self._horizon:
            return self._earlier.symbol(symbol)
        if symbol not in self._symbols:
            self._symbols[symbol] = self._define(symbol)
        return self._symbols[symbol]

    def enter(self, blocks: Iterable[Block]) -> None:
        """Assume the loop bounds and branch conditions under which these blocks run."""
        for block in blocks:
            for induction in _inductions(block):
                self.symbol(induction.symbol)
            for guard in block.guards:
                self.formula.assume(self.formula.differ(self(guard), ZERO))

    def _define(self, symbol: Symbol) -> Term:
        f = self.formula
        if symbol.operator:
            arguments = list(map(self, symbol.arguments))
            return words.apply(f, symbol.operator, arguments, symbol.width, symbol.argument_width)
        for induction in _inductions(symbol.block) if symbol.block else ():
            if induction.symbol is symbol:
                return self._count(induction)
        return f.variable(0, LIMIT - 1) if symbol.is_extent else words.unknown(f, symbol.width)

    def _count(self, induction: Induction) -> Term:
        f = self.formula
        lower, upper, step = self(induction.lower), self(induction.upper), self(induction.step)
        f.assume(f.at_most(ONE, step))
        if step.low == step.high > 0:
            trip = f.variable(0, min((upper.high - 1 - lower.low) // step.low, LIMIT - 1), is_counter=True)
            distance = f.multiply(step, trip)
        else:  # the distance is a multiple of the step, but that fact is not linear and seldom matters
            distance = f.variable(0, upper.high - 1 - lower.low, is_counter=True)
            f.assume(f.less(distance, f.multiply(constant(LIMIT), step)))
            f.assume(f.any((f.equal(distance, ZERO), f.at_most(step, distance))))
        value = f.add(lower, distance)
        f.assume(f.less(value, upper))
        return f.narrow(value, lower.low, upper.high - 1)


def _inductions(block: Block) -> tuple[Induction, ...]:
    op = block.region.op
    return tuple(induction for induction in op.inductions if induction.symbol.block is block) if op else ()
