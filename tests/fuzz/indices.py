"""Index arithmetic whose every possible result is known, so that accesses are in bounds by construction."""

import itertools
import operator
from collections.abc import Callable
from typing import NamedTuple

from tests.fuzz.builder import Builder
from tests.fuzz.syntax import Index, Number, Value
from tests.fuzz.validity import require


class _Form(NamedTuple):
    meaning: Callable[[int, int], int]
    arith: str | None
    affine_op: str
    affine_results: str


_FORMS = {
    "+": _Form(operator.add, "addi", "apply", "{} + {}"),
    "-": _Form(operator.sub, "subi", "apply", "{} - {}"),
    "*": _Form(operator.mul, "muli", "apply", "{} * {}"),
    "%": _Form(operator.mod, "remui", "apply", "{} mod {}"),
    "//": _Form(operator.floordiv, "divui", "apply", "{} floordiv {}"),
    "ceildiv": _Form(lambda x, y: -(-x // y), None, "apply", "{} ceildiv {}"),
    "min": _Form(min, "minsi", "min", "{}, {}"),
    "max": _Form(max, "maxsi", "max", "{}, {}"),
    "saturating-": _Form(lambda x, y: max(x - y, 0), None, "max", "{} - {}, 0"),
}
_PREDICATES = {
    "eq": operator.eq,
    "ne": operator.ne,
    "ult": operator.lt,
    "ule": operator.le,
    "slt": operator.lt,
    "sge": operator.ge,
    "ugt": operator.gt,
}


def possible(number: Number) -> frozenset[int]:
    return number.type.possible if isinstance(number, Value) else frozenset([number])


def least(number: Number) -> int:
    return min(possible(number))


def most(number: Number) -> int:
    return max(possible(number))


def compute(b: Builder, x: Number, symbol: str, y: Number) -> Number:
    """`x symbol y`, which must not be negative, as an arith or affine op. `y` is an int for products and quotients."""
    form = _FORMS[symbol]
    if isinstance(x, int) and isinstance(y, int):
        return form.meaning(x, y)
    if (symbol, y) in (("+", 0), ("*", 1)):
        return x

    def meaning(x: int, y: int) -> int:
        require(y > 0 or symbol not in ("%", "//"), "division by zero")
        require(form.meaning(x, y) >= 0, "negative index")
        return form.meaning(x, y)

    result = Index.among(n for n in _outcomes(x, symbol, y) if n >= 0)
    if form.arith and b.chance(0.65):
        x, y = b.constant(x), b.constant(y)
        return b.op(f"arith.{form.arith} {x}, {y} : index", result, meaning, x, y)
    dims = {name: number for name, number in (("d0", x), ("d1", y)) if isinstance(number, Value)}
    results = form.affine_results.format("d0" if "d0" in dims else x, "d1" if "d1" in dims else y)
    affine_map = f"affine_map<({', '.join(dims)}) -> ({results})>"
    return b.op(f"affine.{form.affine_op} {affine_map}({', '.join(map(str, dims.values()))})", result, meaning, x, y)


def symbols(b: Builder) -> list[Value]:
    return [value for value in b.scope if isinstance(value.type, Index) and len(value.type.possible) > 1]


def index(b: Builder, low: int, high: int, *, symbolic: float = 0.6) -> Number:
    """A number from `low` to `high` inclusive: a literal, a constant op, or a function of what varies here."""
    known = symbols(b)
    if low == high or not known or not b.chance(symbolic):
        number = b.rng.randint(low, high)
        return b.constant(number) if b.chance(0.15) else number
    x = b.recent(known)
    if low <= least(x) and most(x) <= high and b.chance(0.6):
        return x
    for _ in range(6):
        symbol, y = b.rng.choice(list(_FORMS)), b.rng.randint(1, 4)
        left, right = x, y
        if symbol == "-":
            left, right = high, x
        elif symbol in ("+", "min", "max") and b.chance(0.3):
            right = b.recent(known)
        outcomes = _outcomes(left, symbol, right)
        if len(outcomes) > 1 and low <= min(outcomes) and max(outcomes) <= high:
            return compute(b, left, symbol, right)
    return compute(b, compute(b, x, "%", high - low + 1), "+", low)


def compare(b: Builder, x: Number, predicate: str, y: Number) -> Value:
    x, y = b.constant(x), b.constant(y)
    return b.op(f"arith.cmpi {predicate}, {x}, {y} : index", "i1", _PREDICATES[predicate], x, y)


def condition(b: Builder) -> Value:
    known = [value for value in b.scope if value.type == "i1"]
    if known and b.chance(0.3):
        return b.recent(known)
    return compare(b, index(b, 0, 3, symbolic=0.9), b.rng.choice(list(_PREDICATES)), index(b, 1, 2, symbolic=0.2))


def _outcomes(x: Number, symbol: str, y: Number) -> set[int]:
    return set(itertools.starmap(_FORMS[symbol].meaning, itertools.product(possible(x), possible(y))))
