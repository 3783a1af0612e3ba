"""Every operator, on every pair of 3-bit words, against its plain definition."""

import itertools
from collections.abc import Callable
from typing import get_args

import pytest

from inplace._analysis.model.index import Operator
from inplace._analysis.proofs import words
from inplace._analysis.proofs.formula import Formula, Term, constant
from inplace._analysis.proofs.solver import is_unsatisfiable

WIDTH = 3


def signed(number: int, width: int = WIDTH) -> int:
    half = 1 << width - 1
    return (number + half) % (2 * half) - half


def unsigned(number: int) -> int:
    return number % (1 << WIDTH)


# None stands for a result that is not defined.
DEFINITIONS: dict[Operator, Callable[[int, int], int | None]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "divs": lambda a, b: int(a / b) if b else None,
    "rems": lambda a, b: a - b * int(a / b) if b else None,
    "divu": lambda a, b: unsigned(a) // unsigned(b) if b else None,
    "remu": lambda a, b: unsigned(a) % unsigned(b) if b else None,
    "ceildivu": lambda a, b: -(-unsigned(a) // unsigned(b)) if b else None,
    "floordiv": lambda a, b: a // b if b else None,
    "ceildiv": lambda a, b: -(-a // b) if b else None,
    "mod": lambda a, b: a % b if b > 0 else None,
    "mins": min,
    "maxs": max,
    "minu": lambda a, b: min(a, b, key=unsigned),
    "maxu": lambda a, b: max(a, b, key=unsigned),
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "shl": lambda a, b: a << b if 0 <= b < WIDTH else None,
    "shrs": lambda a, b: a >> b if 0 <= b < WIDTH else None,
    "shru": lambda a, b: unsigned(a) >> b if 0 <= b < WIDTH else None,
    "eq": lambda a, b: -(a == b),
    "ne": lambda a, b: -(a != b),
    "slt": lambda a, b: -(a < b),
    "sle": lambda a, b: -(a <= b),
    "sgt": lambda a, b: -(a > b),
    "sge": lambda a, b: -(a >= b),
    "ult": lambda a, b: -(unsigned(a) < unsigned(b)),
    "ule": lambda a, b: -(unsigned(a) <= unsigned(b)),
    "ugt": lambda a, b: -(unsigned(a) > unsigned(b)),
    "uge": lambda a, b: -(unsigned(a) >= unsigned(b)),
}
WORDS = range(-(1 << WIDTH - 1), 1 << WIDTH - 1)


def hidden(f: Formula, number: int, width: int = WIDTH) -> Term:
    """A variable whose range does not give its value away."""
    variable = words.unknown(f, width)
    f.assume(f.equal(variable, constant(number)))
    return variable


def outcomes(f: Formula, operator: Operator, hides_second: bool, seconds: range = WORDS) -> list[Term]:
    """For each pair of words: is the result the defined one?"""
    found = []
    for a, b in itertools.product(WORDS, seconds):
        if (expected := DEFINITIONS[operator](a, b)) is not None:
            result = words.apply(
                f, operator, [hidden(f, a), hidden(f, b) if hides_second else constant(b)], WIDTH, WIDTH
            )
            found.append(f.equal(result, constant(signed(expected))))
    return found


def is_impossible(f: Formula, *facts: Term) -> bool:
    f.assume(*facts)
    return f.is_false or is_unsatisfiable(f.query())


def test_every_operator_is_tested() -> None:
    assert {*DEFINITIONS, "select", "resize", "zext"} == set(get_args(Operator))


@pytest.mark.parametrize("hides_second", [False, True])
@pytest.mark.parametrize("operator", DEFINITIONS)
def test_the_true_result_is_never_ruled_out(operator: Operator, hides_second: bool) -> None:
    f = Formula()
    assert not is_impossible(f, *outcomes(f, operator, hides_second))


@pytest.mark.parametrize("hides_second", [False, True])
@pytest.mark.parametrize("operator", DEFINITIONS)
def test_other_results_are_ruled_out(operator: Operator, hides_second: bool) -> None:
    f = Formula()
    seconds = range(WORDS.stop) if operator in ("floordiv", "ceildiv") else WORDS
    right = outcomes(f, operator, hides_second, seconds)
    is_exact = not (hides_second and operator in ("and", "or", "xor"))
    assert is_impossible(f, f.any(map(f.negate, right))) == is_exact


@pytest.mark.parametrize("width", [1, 2, 5])
@pytest.mark.parametrize("operator", ["resize", "zext"])
def test_a_cast_truncates_or_extends(operator: Operator, width: int) -> None:
    f = Formula()
    wrong = [
        f.differ(
            words.apply(f, operator, [hidden(f, a)], width, WIDTH),
            constant(signed(unsigned(a) if operator == "zext" else a, width)),
        )
        for a in WORDS
    ]
    assert not is_impossible(f)
    assert is_impossible(f, f.any(wrong))


@pytest.mark.parametrize("operator", ["and", "or", "xor"])
def test_logic_on_single_bits_is_exact(operator: Operator) -> None:
    f = Formula()
    wrong = [
        f.differ(
            words.apply(f, operator, [hidden(f, a, 1), hidden(f, b, 1)], 1, 1),
            constant(DEFINITIONS[operator](a, b) or 0),
        )
        for a, b in itertools.product((0, -1), repeat=2)
    ]
    assert not is_impossible(f)
    assert is_impossible(f, f.any(wrong))


def test_select_takes_its_second_argument_when_the_first_is_set() -> None:
    results = [words.apply(Formula(), "select", [constant(flag), constant(1), constant(2)], 3, 3) for flag in (-1, 0)]
    assert results == [constant(1), constant(2)]
