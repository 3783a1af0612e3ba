"""Runs each program of `programs/` plain and optimized, alone and with the memory options.

A program starts with a line `// name: what is expected`, a list of these:

    prints 4 5        the output; if it is not given, the output under One-Shot Bufferize
    copies 2 -> 0     memref.copy ops, plain and with `optimize`
    mallocs 5 -> 2    at run time, likewise
    peak 128          at most so many bytes are held at once, with every option on
    says refill       some decision's reason names this rewrite
    never refill      none does

After a line `// =====` comes a caller from outside the module, on memrefs.
"""

import functools
import re
from pathlib import Path
from typing import Any, NamedTuple

import pytest

import inplace
from tests.fuzz.bufferizers import upstream
from tests.passes.optimize.shorthand import expand
from tests.support.batch import Outcome, execute_batch
from tests.support.execution import Run, mlir_opt
from tests.support.linking import SEPARATOR, link

pytestmark = pytest.mark.llvm

VARIANTS = ("", "optimize", "optimize dealloc", "optimize arena", "optimize dealloc arena")
UPSTREAM = "upstream"
ALIGNMENT_BYTES = 4  # that malloc is asked for beyond an arena's size


class Case(NamedTuple):
    text: str
    expectations: list[list[str]]

    @property
    def written_output(self) -> list[str] | None:
        return next((words.split() for kind, words in self.expectations if kind == "prints"), None)


def read_cases(file: Path) -> dict[str, Case]:
    _, *parts = re.split(r"^// (\w+): (.*)\n", file.read_text(), flags=re.MULTILINE)
    return {
        name: Case(expand(text), [expectation.split(" ", 1) for expectation in expected.split(", ")])
        for name, expected, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    }


CASES = {file.stem: read_cases(file) for file in sorted(Path(__file__).with_name("programs").glob("*.txt"))}


@functools.cache
def bufferized(text: str, variant: str) -> str:
    module, *callers = text.split(SEPARATOR)
    options: dict[str, Any] = {"function_boundary_type_conversion": "identity-layout-map"} if callers else {}
    if variant == UPSTREAM:
        return upstream(module, options)
    options |= dict.fromkeys(variant.split(), True)
    buffers = inplace.bufferize(module, bufferize_function_boundaries=True, buffer_alignment=0, **options)
    return link([str(buffers), *map(mlir_opt, callers)])


@functools.cache
def outcomes(rewrite: str) -> dict[str, list[Outcome]]:
    """By the bufferized text. One batch for a file saves starting the tools again and again."""
    cases = CASES[rewrite].values()
    texts = [bufferized(case.text, variant) for case in cases for variant in VARIANTS]
    texts += [bufferized(case.text, UPSTREAM) for case in cases if case.written_output is None]
    texts = list(dict.fromkeys(texts))
    return dict(zip(texts, execute_batch(texts), strict=True))


def true_output(rewrite: str, case: Case) -> list[str]:
    if case.written_output is not None:
        return case.written_output
    run = outcomes(rewrite)[bufferized(case.text, UPSTREAM)][0]
    assert isinstance(run, Run), run
    return run.printed


@pytest.mark.parametrize(("rewrite", "name"), [(rewrite, name) for rewrite, cases in CASES.items() for name in cases])
def test_a_rewrite_keeps_the_output_and_has_its_effect(rewrite: str, name: str) -> None:
    text, expectations = CASES[rewrite][name]
    output, runs = true_output(rewrite, CASES[rewrite][name]), dict[str, Run]()
    for variant in VARIANTS:
        for run in outcomes(rewrite)[bufferized(text, variant)]:
            assert isinstance(run, Run), (variant, run)
            runs[variant] = run
            assert run.printed == output != [], variant
            assert "dealloc" not in variant or run.leaked_bytes == 0

    module = text.partition(SEPARATOR)[0]
    decisions = inplace.analyze(module, bufferize_function_boundaries=True, optimize=True, verify=True).decisions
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
        elif kind != "prints":
            assert (f"{expected}:" in notes) == {"says": True, "never": False}[kind], notes


@pytest.mark.parametrize(("statement", "is_reused"), [("", True), ('"my.register"() {handler = @f} : () -> ()', False)])
def test_a_private_function_that_unknown_code_may_call_keeps_its_argument(statement: str, is_reused: bool) -> None:
    text = CASES["reuse_inputs"]["argument_that_every_caller_is_done_with"].text.replace(
        "return\n", f"{statement}\nreturn\n"
    )
    options = {"bufferize_function_boundaries": True, "allow_unregistered_dialect": True, "optimize": True}
    assert any("reuse input" in decision.reason for decision in inplace.analyze(text, **options).decisions) == is_reused
