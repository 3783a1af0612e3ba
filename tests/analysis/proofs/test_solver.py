"""When z3 is asked, and what its answers mean."""

import itertools
import random
import subprocess
import sys
from unittest import mock

import pytest

import inplace
from inplace._analysis.proofs import affine, solver
from inplace._analysis.proofs.formula import ONE, Formula, Query, constant
from tests.analysis.proofs.twins import TWINS


def parity(factor: int) -> Query:
    """Is a multiple of `factor` ever one more than an even number?"""
    f = Formula()
    b, a = f.variable(-1000, 1000), f.variable(-1000, 1000)
    f.assume(f.equal(f.multiply(constant(factor), a), f.add(f.multiply(constant(2), b), ONE)))
    return f.query()


def imports_z3(program: str, prove: bool) -> bool:
    code = (
        f"import sys, inplace; inplace.bufferize(sys.stdin.read(), bufferize_function_boundaries=True, prove={prove})"
    )
    command = [sys.executable, "-c", f"{code}; print('z3' in sys.modules)"]
    return subprocess.run(command, input=program, capture_output=True, text=True, check=True).stdout.strip() == "True"


def test_only_an_impossible_query_is_unsatisfiable() -> None:
    assert solver.is_unsatisfiable(parity(4))
    assert not solver.is_unsatisfiable(parity(401))


def test_a_query_of_the_same_shape_is_answered_from_the_cache() -> None:
    solver.is_unsatisfiable(parity(6))
    with mock.patch.object(solver, "_ask_z3", side_effect=AssertionError):
        assert solver.is_unsatisfiable(parity(6))


def test_small_numbers_are_a_model_only_if_they_fit() -> None:
    assert solver.has_plain_model(parity(1))
    assert not solver.has_plain_model(parity(2))


def test_running_out_of_resources_keeps_the_copy_and_says_so(monkeypatch: pytest.MonkeyPatch) -> None:
    def causes() -> set[str]:
        solver.is_unsatisfiable.cache_clear()
        program = TWINS["tiles with a remainder"].program(is_safe=True)
        return {d.cause for d in inplace.analyze(program, bufferize_function_boundaries=True, prove=True).decisions}

    monkeypatch.setattr(solver, "RESOURCE_LIMIT", 1)
    monkeypatch.setattr(solver, "is_infeasible", lambda query: False)
    assert "limit" in causes()
    monkeypatch.undo()
    assert causes() <= {"free", "proved"}


@pytest.mark.parametrize("is_safe", [True, False])
def test_z3_is_not_imported_for_what_small_numbers_or_affine_arithmetic_answer(is_safe: bool) -> None:
    assert not imports_z3(TWINS["elements that differ"].program(is_safe), prove=True)


def test_z3_answers_what_is_not_affine_in_one_context() -> None:
    def square_is(number: int) -> Query:
        f = Formula()
        a = f.variable(5, 100)
        f.assume(f.equal(f.multiply(a, a), constant(number)))
        return f.query()

    assert [solver.is_unsatisfiable(square_is(number)) for number in (49, 50)] == [False, True]
    assert solver._context.cache_info().misses == 1


def random_query(rng: random.Random) -> tuple[Query, bool]:
    """And whether any values satisfy it."""
    f = Formula()
    terms = [(f.variable(-3, 4), lambda point, k=k: point[k]) for k in range(3)]
    terms += [(constant(k), lambda point, k=k: k) for k in (rng.randint(-5, 5), rng.randint(2, 4))]
    factor, points = terms[-1], list(itertools.product(range(-3, 5), repeat=3))

    def combine(build, meaning, a, b):
        return build(a[0], b[0]), lambda point: meaning(a[1](point), b[1](point))

    for _ in range(5):
        build, kind = rng.choice(
            [
                (f.add, "+"),
                (f.subtract, "-"),
                (f.multiply, "*"),
                (f.divide, "div"),
                (f.modulo, "mod"),
                (f.minimum, "min"),
            ]
        )
        other = factor if kind in ("div", "mod") or rng.random() < 0.4 else rng.choice(terms)
        terms.append(combine(build, solver._MEANINGS.get(kind, min), rng.choice(terms), other))
    for _ in range(3):
        tests = [(f.equal, int.__eq__), (f.less, int.__lt__), (f.at_most, int.__le__), (f.differ, int.__ne__)]
        cases = [combine(*rng.choice(tests), *rng.sample(terms, 2)) for _ in range(rng.choice((1, 1, 2)))]
        if (fact := f.any(term for term, _ in cases)).node >= 0:
            f.assume(fact)
            points = [point for point in points if any(holds(point) for _, holds in cases)]
    return f.query(), bool(points)


def test_affine_arithmetic_refutes_most_impossible_queries_and_no_other() -> None:
    queries = [random_query(random.Random(seed)) for seed in range(600)]
    assert not any(affine.is_infeasible(query) for query, is_possible in queries if is_possible)
    refuted = [affine.is_infeasible(query) for query, is_possible in queries if not is_possible]
    assert sum(refuted) > 0.7 * len(refuted) > 20
