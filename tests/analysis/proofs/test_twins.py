"""Each pair of twins is bufferized with proofs and run."""

import functools
from typing import Any
from unittest import mock

import pytest

import inplace
from inplace import _pipeline as pipeline
from inplace._analysis.model.reasons import Proved
from inplace._analysis.proofs.prover import ArithmeticProver
from inplace._mlir.source import load
from inplace._options import parse_options
from tests.analysis.proofs.twins import TWINS
from tests.support.batch import execute_batch
from tests.support.execution import Run

each_pair = pytest.mark.parametrize("name", TWINS)


@functools.cache
def bufferize(name: str, is_safe: bool, how: str) -> str:
    program = TWINS[name].program(is_safe)
    options: dict[str, Any] = {"bufferize_function_boundaries": True, "prove": how != "plain"}
    if how == "reckless":
        with mock.patch.object(ArithmeticProver, "separates", return_value=True):
            return str(inplace.bufferize(program, **options))
    return str(inplace.bufferize(program, **options))


def allocations(name: str, is_safe: bool, how: str) -> int:
    """Those of the kernel, but for the scalars that hold sums."""
    kernel = bufferize(name, is_safe, how).partition("@main")[0]
    return sum("memref.alloc" in line and "memref<i32>" not in line for line in kernel.splitlines())


@functools.cache
def outputs() -> dict[tuple[str, bool, str], list[object]]:
    ways = [(True, "plain"), (True, "proved"), (False, "plain"), (False, "proved"), (False, "reckless")]
    keys = [(name, *way) for name in TWINS for way in ways]
    programs = list(dict.fromkeys(bufferize(*key) for key in keys))
    runs = dict(zip(programs, execute_batch(programs), strict=True))
    return {key: [run.printed if isinstance(run, Run) else run for run in runs[bufferize(*key)]] for key in keys}


@each_pair
def test_a_proof_puts_the_safe_twin_in_place(name: str) -> None:
    assert allocations(name, True, "proved") == 0
    assert allocations(name, True, "plain") > 0


@each_pair
def test_the_near_miss_keeps_its_copy(name: str) -> None:
    assert allocations(name, False, "proved") > 0


@pytest.mark.llvm
@each_pair
def test_proofs_change_no_output_where_a_false_one_would(name: str) -> None:
    printed = outputs()
    for is_safe in (True, False):
        assert all(isinstance(run, list) for run in printed[name, is_safe, "plain"])
        assert printed[name, is_safe, "proved"] == printed[name, is_safe, "plain"]
    assert printed[name, False, "reckless"] != printed[name, False, "plain"]


def test_a_decision_that_rests_on_a_proof_says_so() -> None:
    options = parse_options({"bufferize_function_boundaries": True, "prove": True})
    run = pipeline.Run(load(TWINS["elements that differ"].program(True), options, may_change=True), options).analyze()
    reasons = run.decisions.proofs.values()
    proofs = {(reason.write.op.name, reason.read.op.name) for reason in reasons if isinstance(reason, Proved)}
    assert proofs == {("tensor.insert", "tensor.extract")}
