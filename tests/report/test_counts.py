"""The counts are those of the final IR."""

import re

import pytest

import inplace
from tests.ops.cases import read_cases
from tests.passes.bufferize.helpers import UPDATE

CASES = [case for case in read_cases() if case.file in ("func", "scf", "shared_memory", "ml_program", "tensor")]
OPTIONS = {"bufferize_function_boundaries": True}


@pytest.mark.filterwarnings("ignore::inplace.InplaceWarning")
@pytest.mark.parametrize("options", [{}, {"dealloc": True}, {"arena": True, "out_params": True}], ids=str)
def test_the_report_counts_what_the_output_holds(options):
    for case in CASES:
        analysis = inplace.analyze(case.text, **OPTIONS, **options)
        totals, buffers = analysis.report().totals, str(inplace.bufferize(case.text, **OPTIONS, **options))
        found = buffers.count("memref.copy"), len(re.findall(r"memref\.alloca?\(", buffers))
        assert (totals.copies, totals.allocations) == found, case.name


def test_the_copy_that_a_caller_is_given_is_explained_at_the_return():
    text = inplace.analyze(UPDATE, dealloc=True, **OPTIONS).explain()
    assert "4:3: copy: func.return copies %u (16 B)" in text and "the caller must own the result" in text


def test_an_allocation_that_leaves_its_loop_runs_once():
    program = """func.func @f(%k: i32, %m: memref<4xi32>) {
      affine.for %i = 0 to 4 {
        %t = tensor.splat %k : tensor<4xi32>
        %x = tensor.extract %t[%i] : tensor<4xi32>
        memref.store %x, %m[%i] : memref<4xi32>
      }
      return
    }"""
    runs = [
        [cost.runs for cost in inplace.analyze(program, dealloc=dealloc).report().costs] for dealloc in (False, True)
    ]
    assert runs == [[4], [1]]


def test_the_programs_own_copy_is_explained():
    program = "func.func @f(%a: memref<4xi32>, %b: memref<4xi32>) {\nmemref.copy %a, %b : memref<4xi32> to memref<4xi32>\nreturn }"
    assert "2:1: copy: memref.copy copies a buffer (16 B)" in inplace.analyze(program).explain()
