"""Work is counted in calls, which no machine's speed changes."""

import cProfile
import io
import pstats

import pytest

import inplace
from benchmarks.families import FAMILIES, PLANNING, WIDE_AND_DEEP, control, write
from inplace._mlir.source import load
from inplace._options import Options
from inplace._pipeline import Run
from inplace._verify import check

SIZES = (300, 1200)
EVERY_OPTION = {"prove": True, "optimize": True, "arena": True}


def module(family: str, size: int) -> str:
    write(family, size, 0, out := io.StringIO())
    return out.getvalue()


def calls(text: str, options: dict[str, bool]) -> int:
    profile = cProfile.Profile()
    profile.runcall(inplace.bufferize, text, bufferize_function_boundaries=True, **options)
    return pstats.Stats(profile).total_calls


def checking_calls(text: str) -> int:
    options, profile = Options(bufferize_function_boundaries=True), cProfile.Profile()
    run = Run(load(text, options, may_change=False), options).analyze()
    assert profile.runcall(check, run).verdict == "proved"
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("family", WIDE_AND_DEEP)
def test_four_times_the_size_takes_at_most_six_times_the_work(family: str) -> None:
    calls(module(family, 40), EVERY_OPTION)  # imports
    small, large = (calls(module(family, size), EVERY_OPTION) for size in SIZES)
    assert large < 6 * small  # quadratic growth would be 16 times


@pytest.mark.parametrize("family", ["wide-call", "wide-generic"])
def test_many_out_parameters_grow_no_faster(family: str) -> None:
    options = {"optimize": True, "out_params": True}
    calls(module(family, 40), options)
    small, large = (calls(module(family, size), options) for size in (200, 800))
    assert large < 5 * small


@pytest.mark.parametrize("family", [family for family in WIDE_AND_DEEP if family != "globals"])
def test_size_causes_no_copy(family: str) -> None:
    decisions = inplace.analyze(module(family, SIZES[1]), bufferize_function_boundaries=True).decisions
    assert decisions
    assert [decision.reason for decision in decisions if decision.is_copied or decision.cause == "limit"] == []


@pytest.mark.parametrize("family", [family for family in FAMILIES if family not in PLANNING])
def test_checking_the_decisions_grows_no_faster(family: str) -> None:
    checking_calls(module(family, 40))  # imports
    assert checking_calls(module(family, 800)) < 6 * checking_calls(module(family, 200))


def test_loops_that_swap_are_not_checked_pair_by_pair(monkeypatch) -> None:
    """After enough loops, all their tensors are in one may-alias class."""
    counts = []
    for width in (6, 24):
        monkeypatch.setattr(control, "ITER_ARGS", width)
        counts.append(checking_calls(module("iter-args", 1200)))
    assert counts[1] < 2 * counts[0]


def test_any_number_of_globals_is_updated_where_it_lies() -> None:
    count, row = 100, "tensor<4xf32>"
    declared = "".join(f"ml_program.global private mutable @g{k}(dense<1.0> : {row}) : {row}\n" for k in range(count))
    body = "".join(f"%old{k} = ml_program.global_load @g{k} : {row}\n" for k in range(count))
    body += "".join(f"%new{k} = tensor.insert %v into %old{k}[%i] : {row}\n" for k in range(count))
    body += "".join(f"ml_program.global_store @g{k} = %new{k} : {row}\n" for k in range(count))
    text = f"{declared}func.func @step(%v: f32, %i: index) {{\n{body}return\n}}"
    assert "memref.copy" not in str(inplace.bufferize(text, bufferize_function_boundaries=True, optimize=True))


def test_offsets_at_the_end_of_a_long_chain_of_sums_are_told_apart() -> None:
    count, whole = 200, "tensor<?xf32>"
    body = "".join(f"%at{k + 1} = arith.addi %at{k}, %one : index\n" for k in range(count))
    body += f"%new = tensor.insert %v into %t[%at{count}] : {whole}\n%old = tensor.extract %t[%at0] : {whole}\n"
    text = f"""func.func @f(%t: {whole}, %v: f32, %at0: index) -> ({whole}, f32) {{
        %one = arith.constant 1 : index
        {body} return %new, %old : {whole}, f32
    }}"""
    assert "memref.copy" not in str(inplace.bufferize(text, bufferize_function_boundaries=True))


@pytest.mark.parametrize("family", PLANNING)
def test_planning_a_workspace_grows_no_faster_and_leaves_no_malloc(family: str) -> None:
    buffers = inplace.bufferize(module(family, SIZES[0]), bufferize_function_boundaries=True, workspace=True)
    small, large = (calls(module(family, size), {"workspace": True}) for size in SIZES)
    assert large < 6 * small
    assert "memref.alloc(" not in str(buffers)
