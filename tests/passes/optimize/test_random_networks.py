"""The rewrites together, on programs where they get in each other's way."""

import pytest

import inplace
from tests.fuzz.bufferizers import upstream
from tests.passes.optimize import forms
from tests.passes.optimize.networks import generate
from tests.support.batch import execute_batch
from tests.support.execution import Run


@pytest.mark.llvm
def test_optimized_programs_print_what_they_do_under_one_shot_bufferize() -> None:
    variants = [{"optimize": True}, {"optimize": True, "dealloc": True, "arena": True}]
    seeds, texts = range(20), []
    for text in map(generate, seeds):
        texts += [upstream(text, {}), *(str(inplace.bufferize(text, **options)) for options in variants)]
    runs = [run for (run,) in execute_batch(texts)]
    for seed, expected, optimized, freed in zip(seeds, runs[::3], runs[1::3], runs[2::3], strict=True):
        assert isinstance(expected, Run) and isinstance(optimized, Run) and isinstance(freed, Run), seed
        assert expected.printed == optimized.printed == freed.printed, seed
        assert freed.leaked_bytes == 0, seed


@pytest.mark.llvm
def test_tiles_selects_helpers_and_stores_print_what_they_do_without_the_rewrites() -> None:
    seeds, texts = range(20), []
    for text in map(forms.generate, seeds):
        texts += [str(inplace.bufferize(text, bufferize_function_boundaries=True, optimize=on)) for on in (False, True)]
    outcomes = execute_batch(texts)
    for seed, (expected, *_), runs in zip(seeds, outcomes[::2], outcomes[1::2], strict=True):
        assert isinstance(expected, Run), seed
        assert all(isinstance(run, Run) and run.printed == expected.printed for run in runs), seed
