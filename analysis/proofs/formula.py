"""Conjunctions of facts about unbounded integers.

Terms are numbered as they are built, so two formulas of the same structure are equal and share a cached
answer. Each term knows a range that holds it, which folds constants and shows that most sums cannot wrap.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

# An SMT-LIB operator and the numbers of earlier nodes; ("const", value); or ("var", low, high, is_counter).
Node: TypeAlias = tuple[str, *tuple[int, ...]]


class Query(NamedTuple):
    nodes: tuple[Node, ...]
    facts: tuple[int, ...]


class Term(NamedTuple):
    """A truth value ranges over 0 and 1. A constant has no node until another node needs it."""

    node: int
    low: int
    high: int


def constant(number: int) -> Term:
    return Term(-1, number, number)


FALSE = ZERO = constant(0)
TRUE = ONE = constant(1)


class Formula:
    def __init__(self) -> None:
        self.is_false = False
        self._nodes: list[Node] = []
        self._numbers: dict[Node, int] = {}
        self._facts: dict[int, None] = {}

    def query(self) -> Query:
        return Query(tuple(self._nodes), tuple(self._facts))

    def assume(self, *facts: Term) -> None:
        for fact in facts:
            if fact == FALSE:
                self.is_false = True
            elif fact != TRUE:
                self._facts[fact.node] = None

    def variable(self, low: int, high: int, is_counter: bool = False) -> Term:
        """`is_counter` marks a trip number or a coordinate, for which the search for a model tries 0 first."""
        if low >= high:
            self.is_false |= low > high
            return constant(low)
        self._nodes.append(("var", low, high, is_counter))
        return Term(len(self._nodes) - 1, low, high)

    # Integers

    def add(self, a: Term, b: Term) -> Term:
        if ZERO in (a, b):
            return b if a == ZERO else a
        return self._term("+", (a, b), a.low + b.low, a.high + b.high)

    def subtract(self, a: Term, b: Term) -> Term:
        if a == b:
            return ZERO
        return a if b == ZERO else self._term("-", (a, b), a.low - b.high, a.high - b.low)

    def multiply(self, a: Term, b: Term) -> Term:
        if ONE in (a, b):
            return b if a == ONE else a
        corners = (a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high)
        return self._term("*", (a, b), min(corners), max(corners))

    def divide(self, a: Term, b: Term) -> Term:
        """Rounds down. All of `b`'s range must be positive."""
        corners = (a.low // b.low, a.low // b.high, a.high // b.low, a.high // b.high)
        return a if b == ONE else self._term("div", (a, b), min(corners), max(corners))

    def modulo(self, a: Term, b: Term) -> Term:
        """Never negative. All of `b`'s range must be positive."""
        quotient = self.divide(a, b)
        if quotient.low == quotient.high:
            return self.subtract(a, self.multiply(quotient, b))
        return self._term("mod", (a, b), 0, min(b.high - 1, a.high) if a.low >= 0 else b.high - 1)

    def choose(self, condition: Term, a: Term, b: Term) -> Term:
        if condition == TRUE or a == b:
            return a
        return b if condition == FALSE else self._term("ite", (condition, a, b), min(a.low, b.low), max(a.high, b.high))

    def minimum(self, a: Term, b: Term) -> Term:
        return self.narrow(self.choose(self.at_most(a, b), a, b), min(a.low, b.low), min(a.high, b.high))

    def maximum(self, a: Term, b: Term) -> Term:
        return self.narrow(self.choose(self.at_most(b, a), a, b), max(a.low, b.low), max(a.high, b.high))

    def narrow(self, term: Term, low: int, high: int) -> Term:
        """The same term, which the caller knows to lie in the range."""
        low, high = max(low, term.low), min(high, term.high)
        return constant(low) if low >= high else Term(term.node, low, high)

    # Truth values

    def at_most(self, a: Term, b: Term) -> Term:
        return TRUE if a == b else self._term("<=", (a, b), a.high <= b.low, a.low <= b.high)

    def less(self, a: Term, b: Term) -> Term:
        return self.negate(self.at_most(b, a))

    def equal(self, a: Term, b: Term) -> Term:
        return TRUE if a == b else self._term("=", (a, b), 0, a.low <= b.high and b.low <= a.high)

    def differ(self, a: Term, b: Term) -> Term:
        return self.negate(self.equal(a, b))

    def negate(self, a: Term) -> Term:
        return self._term("not", (a,), 1 - a.high, 1 - a.low)

    def any(self, terms: Iterable[Term]) -> Term:
        open_ = tuple(term for term in terms if term != FALSE)
        return open_[0] if len(open_) == 1 else self._term("or", open_, TRUE in open_, bool(open_))

    def _term(self, operator: str, arguments: tuple[Term, ...], low: int, high: int) -> Term:
        if low == high:
            return constant(int(low))
        numbers = [term.node if term.node >= 0 else self._number(("const", term.low)) for term in arguments]
        return Term(self._number((operator, *numbers)), int(low), int(high))

    def _number(self, node: Node) -> int:
        number = self._numbers.setdefault(node, len(self._nodes))
        if number == len(self._nodes):
            self._nodes.append(node)
        return number
