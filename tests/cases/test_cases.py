"""Closed programs, run at every level. The parts between `// =====` lines are bufferized apart, and linked.

| header     | says                                                                    |
|------------|-------------------------------------------------------------------------|
| EXPECT     | What the program prints.                                                |
| ALWAYS     | Options for every level.                                                |
| THEN       | Passes of mlir-opt that run after ours.                                 |
| FREES      | The program frees all that it allocates, so it leaks at no level.       |
| MAY-REFUSE | A word of the error that may stand in for the output.                   |
| MAX-...    | Limits on cost, which hold from the level that the program NEEDS.       |
"""

import re
from functools import cache
from pathlib import Path

import pytest

import inplace
from tests.fuzz.bufferizers import parse_options
from tests.support.batch import execute_batch
from tests.support.execution import execute
from tests.support.levels import LEVELS, frees_everything
from tests.support.linking import SEPARATOR, link
from tests.support.tools import mlir_opt

pytestmark = [pytest.mark.llvm, pytest.mark.filterwarnings("ignore:.*the program must free this buffer")]

CASES = {file.stem: file.read_text() for file in sorted(Path(__file__).parent.glob("*.mlir"))}
OPTIONS = LEVELS | {"prove-optimize": {"prove": True, "optimize": True}}
COST_LEVELS = {
    "analysis": ["none", "prove", "prove-optimize"],
    "prove": ["prove", "prove-optimize"],
    "optimize": ["prove-optimize"],
    "memory": ["all"],
}


def header(name):
    return dict(re.findall(r"^// ([A-Z-]+): (.*)$", CASES[name], re.MULTILINE))


def limits(name):
    return {key: int(limit) for key, limit in header(name).items() if key.startswith("MAX-")}


def exits(name):
    return "call @exit" in CASES[name]


def has_tasks(name):
    return "async." in CASES[name]


@cache
def bufferized(name, level):
    """The case on buffers, or the error that it was refused with."""
    text, options = CASES[name], OPTIONS[level] | parse_options(header(name).get("ALWAYS", ""))
    if has_tasks(name):  # the bindings lack the dialect
        text, options = mlir_opt(text, "--mlir-print-op-generic"), options | {"allow_unregistered_dialect": True}
    try:
        parts = [
            inplace.bufferize(part, bufferize_function_boundaries=True, **options) for part in text.split(SEPARATOR)
        ]
    except inplace.InplaceError as error:
        return error
    buffers = link([str(part) for part in parts])
    return mlir_opt(buffers, *header(name)["THEN"].split()) if "THEN" in header(name) else buffers


@cache
def batch(level):
    """The runs of the cases that can share a process."""
    texts = {name: bufferized(name, level) for name in CASES if not exits(name) and not has_tasks(name)}
    texts = {name: text for name, text in texts.items() if isinstance(text, str)}
    return dict(zip(texts, execute_batch(list(texts.values())), strict=True))


def runs(name, level):
    return batch(level).get(name) or [execute(bufferized(name, level))]


@pytest.mark.parametrize("level", OPTIONS)
@pytest.mark.parametrize("name", CASES)
def test_the_output_is_right_and_nothing_leaks(name, level):
    if isinstance(error := bufferized(name, level), inplace.InplaceError):
        assert "MAY-REFUSE" in header(name), error
        assert re.search(rf":\d+:\d+: error: .*{header(name)['MAY-REFUSE']}", str(error))
        return
    for run in runs(name, level):
        assert getattr(run, "printed", run) == header(name)["EXPECT"].split()
        if (frees_everything(OPTIONS[level]) or "FREES" in header(name)) and not exits(name):
            assert run.leaked_bytes == 0


@pytest.mark.parametrize(
    ("name", "level"), [(name, level) for name in CASES if limits(name) for level in COST_LEVELS[header(name)["NEEDS"]]]
)
def test_the_cost_is_within_the_limits(name, level):
    buffers, (run, *_) = bufferized(name, level), runs(name, level)
    costs = {
        "MAX-COPIES": buffers.count("memref.copy") + buffers.count("linalg.copy"),
        "MAX-ALLOCS": buffers.count("memref.alloc"),
        "MAX-MALLOCS": run.mallocs,
    }
    assert not {key: cost for key, cost in costs.items() if cost > limits(name).get(key, cost)}
