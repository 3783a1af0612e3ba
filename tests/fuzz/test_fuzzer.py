"""The fuzzer's own parts: a failure that it reports must be the bufferizer's, and it must not miss one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzz.bufferizers import RefusedError, upstream
from tests.fuzz.checking import check
from tests.fuzz.costs import check_costs
from tests.fuzz.generator import generate
from tests.fuzz.kinds import KINDS
from tests.fuzz.shrinker import shrink
from tests.fuzz.tiling import tile
from tests.support.linking import SEPARATOR
from tests.support.tools import mlir_opt

COVERED = """
    affine.apply affine.max affine.min arith.divui arith.remui arith.select bufferization.alloc_tensor
    bufferization.materialize_in_destination bufferization.writable cf.br cf.cond_br cf.switch func.call linalg.copy
    linalg.fill linalg.generic linalg.index linalg.matmul linalg.transpose scf.execute_region scf.for scf.forall scf.if
    scf.index_switch scf.parallel scf.while tensor.cast tensor.collapse_shape tensor.concat tensor.dim tensor.empty
    tensor.expand_shape tensor.extract_slice tensor.from_elements tensor.generate tensor.insert tensor.insert_slice
    tensor.pad tensor.reshape tensor.splat vector.mask vector.transfer_read vector.transfer_write
"""
COVERED_BY_KINDS = """
    affine.for affine.if arith.cmpi bufferization.dealloc_tensor bufferization.to_buffer bufferization.to_tensor
    func.call_indirect manual_deallocation math.fma memref.alloca memref.copy memref.dealloc memref.global memref.realloc
    memref.store memref.subview ml_program.global_load_const ml_program.global_store read_only restrict tensor.gather
    tensor.scatter vector.gather tensor<0x xf32> xi1> xui32> [-1] =====
"""
# One-Shot Bufferize loses elements in partial writes even with copy-before-write, and mishandles blocks and calls.
UPSTREAM_TRAPS = ("(d0, d0)", "vector.transfer_write", " cf.", "func.call")


@pytest.fixture(scope="module")
def programs():
    return [generate(seed) for seed in range(200)]


@pytest.fixture(scope="module")
def mixed():
    return [generate(seed, KINDS) for seed in range(200)]


@pytest.fixture(scope="module")
def simple(programs):
    return [program for program in programs if not any(trap in program.text for trap in UPSTREAM_TRAPS)][:30]


def test_programs_cover_the_ops(programs):
    text = "".join(program.text for program in programs)
    assert [name for name in COVERED.split() if name not in text] == []


def test_mixed_programs_cover_the_kinds_and_their_ops(mixed):
    text = "".join(program.text for program in mixed)
    assert [name for name in COVERED_BY_KINDS.split() if name not in text] == []
    assert {kind for program in mixed for kind in program.kinds} == set(KINDS)


def test_a_seed_gives_the_same_program_in_another_process(programs, mixed):
    script = f"""from tests.fuzz.generator import generate
for kinds in ((), {KINDS}): print(*(generate(seed, kinds).text for seed in range(20)), sep="", end="")"""
    environment = os.environ | {"PYTHONHASHSEED": "1", "PYTHONPATH": str(Path(__file__).parents[2])}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed == "".join(program.text for program in programs[:20] + mixed[:20])


def _count_valid(texts):
    return mlir_opt("// -----\n".join(texts).replace(SEPARATOR, "// -----\n"), "--split-input-file").count("func @main")


@pytest.mark.llvm
def test_programs_are_valid_mlir(programs, mixed):
    assert _count_valid(program.text for program in programs + mixed) == len(programs + mixed)


@pytest.mark.llvm
def test_expected_output_agrees_with_copying_before_every_write(simple):
    assert check([(program, {"copy_before_write": True}) for program in simple], upstream) == [None] * 30


@pytest.mark.llvm
@pytest.mark.parametrize("kind", ["memrefs", "elements", "tiles", "unit_dims"])
def test_expected_output_agrees_with_upstream_on_the_kinds_that_it_knows(kind):
    programs = (generate(seed, [kind]) for seed in range(40))
    cases = [(p, {"copy_before_write": True}) for p in programs if not any(t in p.text for t in UPSTREAM_TRAPS)]
    failures = [failure and failure.kind for failure in check(cases, upstream)]
    assert "wrong" not in failures and failures.count(None) >= 4


@pytest.mark.llvm
def test_tiling_leaves_the_forms_that_compilers_do():
    text = "".join(tile([generate(seed, tileable=True).text for seed in range(10)]).values())
    forms = ["tensor.parallel_insert_slice", "tensor.insert_slice", "affine.min", "vector.transfer_write"]
    assert [form for form in forms if form not in text] == []
    assert "schedule" not in text


def _copies_more_when_optimizing(text, options):
    return upstream(text, {"copy_before_write": bool(options)})


@pytest.mark.llvm
@pytest.mark.parametrize(
    ("bufferize", "options", "sorts"),
    [
        (upstream, {}, set()),
        (lambda text, _: upstream(text, {"copy_before_write": True}), {}, {"costlier-than-upstream"}),
        (_copies_more_when_optimizing, {"optimize": True}, {"costlier-than-default"}),
    ],
)
def test_needless_copies_are_caught(simple, bufferize, options, sorts):
    failures = check_costs([(program, options) for program in simple[:3]], bufferize)
    assert {failure.sort for failure in failures if failure} == sorts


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
@pytest.mark.parametrize(
    "culprit",
    [
        "tensor.pad",
        "scf.while",
        "cf.switch",
        "scf.forall",
        "memref.dealloc",
        "in restrict",
        "call_indirect",
        "=====",
        "affine.if",
    ],
)
def test_shrinking_keeps_the_culprit_and_tries_only_valid_programs(programs, mixed, culprit):
    tried = []

    def which_fail(candidates):
        tried.extend(candidate.text for candidate in candidates)
        return [culprit in candidate.text for candidate in candidates]

    program = next(program for program in programs + mixed if culprit in program.text)
    small = shrink(program, which_fail)
    assert culprit in small.text
    assert len(small.text) < len(program.text) / 2
    assert _count_valid(tried) == len(tried)


@pytest.mark.llvm
def test_a_dropped_free_is_caught():
    program = next(p for seed in range(20) if (p := generate(seed, ["frees"])).frees and "realloc" not in p.text)
    (failure,) = check([(program, {})], lambda *_: _prints(program.expected))
    assert failure.kind == "leaked"


def _prints(numbers):
    lines = (f"%k{n} = arith.constant {number} : i32  vector.print %k{n} : i32\n" for n, number in enumerate(numbers))
    return f"func.func @main() {{\n{''.join(lines)}return\n}}"


@pytest.mark.parametrize(
    ("marked", "blamed", "excused"),
    [(True, "materialize_in", True), (True, "@main", False), (False, "materialize_in", False)],
)
def test_only_a_marked_program_may_be_refused_and_only_at_a_materialization(marked, blamed, excused):
    def refuse(text, _options):
        line = text[: text.index(blamed)].count("\n") + 1
        raise RefusedError(f"<string>:{line}:3: error: cannot materialize")

    program = next(p for seed in range(200) if (p := generate(seed, ["materialize"])).may_be_refused == marked)
    assert (check([(program, {})], refuse) == [None]) == excused
