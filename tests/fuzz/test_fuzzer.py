"""The fuzzer's own parts: a failure that it reports must be the bufferizer's, and it must not miss one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzz.bufferizers import RefusedError, upstream
from tests.fuzz.checking import check
from tests.fuzz.generator import generate
from tests.fuzz.shrinker import shrink
from tests.support.tools import mlir_opt

COVERED = """
    affine.apply affine.max affine.min arith.divui arith.remui arith.select bufferization.alloc_tensor
    bufferization.materialize_in_destination bufferization.writable cf.br cf.cond_br cf.switch func.call linalg.copy
    linalg.fill linalg.generic linalg.index linalg.matmul linalg.transpose scf.execute_region scf.for scf.forall scf.if
    scf.index_switch scf.parallel scf.while tensor.cast tensor.collapse_shape tensor.concat tensor.dim tensor.empty
    tensor.expand_shape tensor.extract_slice tensor.from_elements tensor.generate tensor.insert tensor.insert_slice
    tensor.pad tensor.reshape tensor.splat vector.mask vector.transfer_read vector.transfer_write
"""
# One-Shot Bufferize loses elements in partial writes even with copy-before-write, and mishandles blocks and calls.
UPSTREAM_TRAPS = ("(d0, d0)", "vector.transfer_write", " cf.", "func.call")


@pytest.fixture(scope="module")
def programs():
    return [generate(seed) for seed in range(200)]


@pytest.fixture(scope="module")
def simple(programs):
    return [program for program in programs if not any(trap in program.text for trap in UPSTREAM_TRAPS)][:30]


def test_programs_cover_the_ops(programs):
    text = "".join(program.text for program in programs)
    assert [name for name in COVERED.split() if name not in text] == []


def test_a_seed_gives_the_same_program_in_another_process(programs):
    script = "from tests.fuzz.generator import generate\nfor seed in range(20): print(generate(seed).text, end='')"
    environment = os.environ | {"PYTHONHASHSEED": "1", "PYTHONPATH": str(Path(__file__).parents[2])}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed == "".join(program.text for program in programs[:20])


@pytest.mark.llvm
def test_programs_are_valid_mlir(programs):
    parsed = mlir_opt("// -----\n".join(program.text for program in programs), "--split-input-file")
    assert parsed.count("func.func @main") == len(programs)


@pytest.mark.llvm
def test_expected_output_agrees_with_copying_before_every_write(simple):
    assert check([(program, {"copy_before_write": True}) for program in simple], upstream) == [None] * 30


def _drops_copies(text, options):
    return "\n".join(line for line in upstream(text, {}).splitlines() if "memref.copy" not in line)


def _refuses(text, options):
    raise RefusedError("no")


@pytest.mark.llvm
@pytest.mark.parametrize(
    ("bufferize", "options", "kind"),
    [
        (_drops_copies, {}, "wrong"),
        (lambda text, _: upstream(text, {}), {"dealloc": True}, "leaked"),
        (lambda text, _: text, {}, "invalid"),
        (_refuses, {}, "refused"),
        (lambda text, _: 1 / 0, {}, "crashed"),
    ],
)
def test_a_broken_bufferizer_is_caught(simple, bufferize, options, kind):
    assert kind in {failure.kind for failure in check([(p, options) for p in simple[:3]], bufferize) if failure}


@pytest.mark.llvm
@pytest.mark.parametrize("culprit", ["tensor.pad", "scf.while", "cf.switch", "scf.forall"])
def test_shrinking_keeps_the_culprit_and_tries_only_valid_programs(programs, culprit):
    tried = []

    def which_fail(candidates):
        tried.extend(candidate.text for candidate in candidates)
        return [culprit in candidate.text for candidate in candidates]

    program = next(program for program in programs if culprit in program.text)
    small = shrink(program, which_fail)
    assert culprit in small.text
    assert len(small.text) < len(program.text) / 2
    assert mlir_opt("// -----\n".join(tried), "--split-input-file").count("func.func @main") == len(tried)
