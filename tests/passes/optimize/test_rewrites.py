"""Runs each program of `programs/` plain and optimized, alone and with the memory options.

A program starts with a line `// name: what is expected`, a list of these:

    copies 2 -> 0     memref.copy ops, plain and with `optimize`
    mallocs 5 -> 2    at run time, likewise
    peak 128          at most so many bytes are held at once, with every option on
    says refill       some decision's reason names this rewrite
    never refill      none does
"""

import functools
import re
from pathlib import Path
from typing import NamedTuple

import pytest

import inplace
from tests.passes.optimize.shorthand import expand
from tests.support.batch import execute_batch
from tests.support.execution import Run

pytestmark = pytest.mark.llvm

VARIANTS = ("", "optimize", "optimize dealloc", "optimize arena", "optimize dealloc arena")
ALIGNMENT_BYTES = 4  # that malloc is asked for beyond an arena's size


class Case(NamedTuple):
    text: str
    expectations: list[list[str]]


def read_cases(file: Path) -> dict[str, Case]:
    _, *parts = re.split(r"^// (\w+): (.*)\n", file.read_text(), flags=re.MULTILINE)
    return {
        name: Case(expand(text), [expectation.split(" ", 1) for expectation in expected.split(", ")])
        for name, expected, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    }


CASES = {file.stem: read_cases(file) for file in sorted(Path(__file__).with_name("programs").glob("*.txt"))}


@functools.cache
def bufferized(text: str, variant: str) -> str:
    options = dict.fromkeys(variant.split(), True)
    return str(inplace.bufferize(text, bufferize_function_boundaries=True, buffer_alignment=0, **options))


@functools.cache
def outcomes(rewrite: str) -> dict[str, list[object]]:
    """By the bufferized text. One batch for a file saves starting the tools again and again."""
    texts = list(
        dict.fromkeys(bufferized(case.text, variant) for case in CASES[rewrite].values() for variant in VARIANTS)
    )
    return dict(zip(texts, execute_batch(texts), strict=True))


@pytest.mark.parametrize(("rewrite", "name"), [(rewrite, name) for rewrite, cases in CASES.items() for name in cases])
def test_a_rewrite_keeps_the_output_and_has_its_effect(rewrite: str, name: str) -> None:
    text, expectations = CASES[rewrite][name]
    runs: dict[str, Run] = {}
    for variant in VARIANTS:
        for run in outcomes(rewrite)[bufferized(text, variant)]:
            assert isinstance(run, Run), (variant, run)
            runs[variant] = run
            assert run.printed == runs[""].printed != []
            assert "dealloc" not in variant or run.leaked_bytes == 0

    decisions = inplace.analyze(text, bufferize_function_boundaries=True, optimize=True, verify=True).decisions
    notes = " ".join(decision.reason.partition("--optimize:")[2] for decision in decisions)
    counts = {
        "copies": " -> ".join(str(bufferized(text, variant).count("memref.copy")) for variant in VARIANTS[:2]),
        "mallocs": " -> ".join(str(runs[variant].mallocs) for variant in VARIANTS[:2]),
    }
    for kind, expected in expectations:
        if kind == "peak":
            assert runs[VARIANTS[-1]].peak_bytes <= int(expected) + ALIGNMENT_BYTES
        elif kind in counts:
            assert (kind, counts[kind]) == (kind, expected)
        else:
            assert (f"{expected}:" in notes) == {"says": True, "never": False}[kind], notes
