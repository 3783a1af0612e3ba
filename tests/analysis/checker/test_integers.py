"""The terms for integer operators give what machine words give."""

import itertools
import operator
import typing

import pytest

from inplace._analysis.checker.integers import Integers, Scope
from inplace._analysis.checker.solver import Names, Solver, number
from inplace._analysis.model.index import Operator, Symbol, variable

_COMPARISONS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}


def _to_zero(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# By whether the arguments are read as unsigned.
_SIGNED = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "divs": _to_zero, "floordiv": operator.floordiv,
    "rems": lambda a, b: a - b * _to_zero(a, b), "ceildiv": lambda a, b: -(-a // b), "mod": lambda a, b: a % abs(b),
    "mins": min, "maxs": max, "and": operator.and_, "or": operator.or_, "xor": operator.xor, "shl": operator.lshift,
    "shrs": operator.rshift, "resize": lambda a, b: a, "select": lambda a, b: 1 if a else b,
    "eq": lambda a, b: -(a == b), "ne": lambda a, b: -(a != b),
    **{f"s{name}": lambda a, b, holds=holds: -holds(a, b) for name, holds in _COMPARISONS.items()},
}  # fmt: skip
_UNSIGNED = {
    "divu": operator.floordiv, "remu": operator.mod, "ceildivu": _SIGNED["ceildiv"], "minu": min, "maxu": max,
    "shru": operator.rshift, "zext": lambda a, b: a, **{f"u{name}": _SIGNED[f"s{name}"] for name in _COMPARISONS},
}  # fmt: skip


@pytest.mark.parametrize("name", typing.get_args(Operator))
def test_an_operator_wraps_as_a_word_does(name):
    names, scope, expected = Names(), Scope({}), {}
    integers = Integers(names)
    for width, numbers in ((1, (-1, 0)), (8, (-128, -7, 0, 3, 6, 127)), (64, (-(2**63), -7, 3, 2**63 - 1))):
        half = 1 << width - 1
        for a, b in itertools.product(numbers, repeat=2):
            is_division, is_shift = any(part in name for part in ("div", "rem", "mod")), name.startswith("sh")
            if (is_division and not b) or (is_shift and not 0 <= b < width):
                continue
            exact = _SIGNED[name](a, b) if name in _SIGNED else _UNSIGNED[name](a % (2 * half), b % (2 * half))
            for last in (b, variable(Symbol(None, "resize", (b,)))) if is_shift and width == 8 else (b,):
                symbol = Symbol(None, name, (a, 1, last) if name == "select" else (a, last), width, width)
                expected[integers.term(variable(symbol), scope)] = (exact + half) % (2 * half) - half
    facts = [f"(= {term} {number(value)})" for term, value in expected.items()]
    solver = Solver(None)
    assert solver.answer(names.script(facts)) == "sat"
    assert solver.answer(names.script([f"(not (and {' '.join(facts)}))"])) == "unsat"
