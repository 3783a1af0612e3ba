"""The rewrites together, on programs where they get in each other's way."""

import pytest

import inplace
from tests.passes.optimize.networks import generate
from tests.support.batch import execute_batch
from tests.support.execution import Run


@pytest.mark.llvm
def test_optimized_programs_print_what_plain_ones_do() -> None:
    variants = [{}, {"optimize": True}, {"optimize": True, "dealloc": True, "arena": True}]
    seeds = range(20)
    texts = [str(inplace.bufferize(generate(seed), **options)) for seed in seeds for options in variants]
    runs = [run for (run,) in execute_batch(texts)]
    for seed, plain, optimized, freed in zip(seeds, runs[::3], runs[1::3], runs[2::3], strict=True):
        assert isinstance(plain, Run) and isinstance(optimized, Run) and isinstance(freed, Run), seed
        assert plain.printed == optimized.printed == freed.printed, seed
        assert freed.leaked_bytes == 0, seed
