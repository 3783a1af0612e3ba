"""Closed programs. Each prints its EXPECT at every level, and keeps its MAX- limits from the level that it NEEDS."""

import re
from functools import cache
from pathlib import Path

import pytest

import inplace
from tests.support.batch import execute_batch

pytestmark = pytest.mark.llvm

CASES = {file.stem: file.read_text() for file in sorted(Path(__file__).parent.glob("*.mlir"))}
LEVELS = {"analysis": {}, "prove": {"prove": True}, "optimize": {"prove": True, "optimize": True}}


def header(name):
    return dict(re.findall(r"^// ([A-Z-]+): (.*)$", CASES[name], re.MULTILINE))


@cache
def results(level):
    """Each case's buffers and runs."""
    texts = [
        str(inplace.bufferize(text, bufferize_function_boundaries=True, **LEVELS[level])) for text in CASES.values()
    ]
    return dict(zip(CASES, zip(texts, execute_batch(texts), strict=True), strict=True))


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", CASES)
def test_the_output_is_right_at_every_level(name, level):
    _, runs = results(level)[name]
    assert [getattr(run, "printed", run) for run in runs] == [header(name)["EXPECT"].split()] * len(runs)


@pytest.mark.parametrize(
    ("name", "level"),
    [(name, level) for name in CASES for level in list(LEVELS)[list(LEVELS).index(header(name)["NEEDS"]) :]],
)
def test_the_cost_is_within_the_limits(name, level):
    buffers, (run, *_) = results(level)[name]
    costs = {
        "MAX-COPIES": buffers.count("memref.copy") + buffers.count("linalg.copy"),
        "MAX-ALLOCS": buffers.count("memref.alloc"),
        "MAX-MALLOCS": run.mallocs,
    }
    limits = header(name)
    assert not {key: cost for key, cost in costs.items() if key in limits and cost > int(limits[key])}
