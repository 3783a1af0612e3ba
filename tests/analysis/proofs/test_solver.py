"""When z3 is asked, and what its answers mean."""

import subprocess
import sys
from unittest import mock

import pytest

import inplace
from inplace._analysis.proofs import solver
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


def test_running_out_of_resources_keeps_the_copy(monkeypatch: pytest.MonkeyPatch) -> None:
    def copies() -> int:
        solver.is_unsatisfiable.cache_clear()
        program = TWINS["tiles with a remainder"].program(is_safe=True)
        return str(inplace.bufferize(program, bufferize_function_boundaries=True, prove=True)).count("memref.copy")

    monkeypatch.setattr(solver, "RESOURCE_LIMIT", 1)
    starved = copies()
    monkeypatch.undo()
    assert starved > copies()


@pytest.mark.parametrize(
    ("is_safe", "prove", "expected"), [(True, True, True), (True, False, False), (False, True, False)]
)
def test_z3_is_imported_only_for_a_question_that_small_numbers_leave_open(
    is_safe: bool, prove: bool, expected: bool
) -> None:
    assert imports_z3(TWINS["elements that differ"].program(is_safe), prove) == expected
