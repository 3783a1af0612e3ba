"""Each case costs what its header says, and prints what it says by every route from tensors to buffers."""

from functools import cache, partial

import pytest

import inplace
from tests.ops.cases import read_cases
from tests.support.batch import execute_batch
from tests.support.donations import donate

CASES = read_cases()
DIALECTS = ("arith", "tensor", "linalg", "vector", "math", "affine", "scf", "cf", "bufferization", "ml_program", "func")
each_case = pytest.mark.parametrize("case", CASES, ids=[f"{case.file}-{case.name}" for case in CASES])
bufferize = partial(inplace.bufferize, bufferize_function_boundaries=True)


def dialect_by_dialect(module, dialects, **options):
    for dialect in dialects:
        module = bufferize(module, dialect_filter=dialect, **options)
    return inplace.finalize(module)


ROUTES = {
    "plain": bufferize,
    "identity layouts": partial(bufferize, function_boundary_type_conversion="identity-layout-map"),
    "top-down": partial(bufferize, analysis_heuristic="top-down"),
    "shuffled": partial(bufferize, analysis_fuzzer_seed=1),
    "copy before write": partial(bufferize, copy_before_write=True),
    "every option": partial(bufferize, prove=True, optimize=True, verify=True, dealloc=True, arena=True),
    "out-parameters": partial(bufferize, out_params=True, verify=True, dealloc=True),
    "donations": lambda text: bufferize(donate(text), verify=True, dealloc=True),
    "both conventions": lambda text: bufferize(donate(text, 1), out_params=True, optimize=True),
    "through alloc_tensor": lambda text: bufferize(bufferize(text, emit="tensor")),
    "functions last": partial(dialect_by_dialect, dialects=DIALECTS),
    "functions first": partial(
        dialect_by_dialect, dialects=DIALECTS[::-1], unknown_type_conversion="identity-layout-map"
    ),
}


def attempt(route, text):
    """A failure is kept for its own case, so that the others of the batch still run."""
    try:
        return str(route(text))
    except Exception as error:
        return error


@cache
def outcomes(file):
    """By case and route: what each run printed, or what went wrong."""
    cases = [case for case in CASES if case.file == file]
    outputs = {
        case.name: {
            name: attempt(route, case.program) for name, route in ROUTES.items() if f"NOT: {name}" not in case.text
        }
        for case in cases
    }
    texts = list(dict.fromkeys(text for found in outputs.values() for text in found.values() if isinstance(text, str)))
    runs = dict(zip(texts, execute_batch(texts), strict=True))
    return {
        case: {name: [getattr(run, "printed", run) for run in runs.get(text, [text])] for name, text in found.items()}
        for case, found in outputs.items()
    }


@each_case
def test_copies_and_allocations_are_as_stated(case):
    buffers = str(bufferize(case.text))
    assert "tensor<" not in buffers
    assert (buffers.count("memref.copy"), buffers.count("memref.alloc")) == case.counts, buffers


@each_case
def test_following_the_annotations_gives_the_same_buffers(case):
    annotated = str(bufferize(case.text, test_analysis_only=True))
    followed, direct = str(bufferize(annotated, from_annotations=True)), str(bufferize(case.text))
    assert body_lines(followed) == body_lines(direct)


def body_lines(text):
    """Signatures keep the `bufferization.access` that the annotator gave them."""
    return [line for line in text.splitlines() if "func.func" not in line]


@pytest.mark.llvm
@each_case
def test_every_route_prints_what_value_semantics_promises(case):
    found = outcomes(case.file)[case.name]
    assert not {route: runs for route, runs in found.items() if any(run != case.prints for run in runs)}
