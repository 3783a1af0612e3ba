"""Work is counted in calls, which no machine's speed changes."""

import cProfile
import io
import pstats

import pytest

import inplace
from benchmarks.families import WIDE_AND_DEEP, write

SIZES = (300, 1200)
EVERY_OPTION = {"prove": True, "optimize": True, "arena": True}


def module(family: str, size: int) -> str:
    write(family, size, 0, out := io.StringIO())
    return out.getvalue()


def calls(text: str, options: dict[str, bool]) -> int:
    profile = cProfile.Profile()
    profile.runcall(inplace.bufferize, text, bufferize_function_boundaries=True, **options)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("family", WIDE_AND_DEEP)
def test_four_times_the_size_takes_at_most_six_times_the_work(family: str) -> None:
    calls(module(family, 40), EVERY_OPTION)  # imports
    small, large = (calls(module(family, size), EVERY_OPTION) for size in SIZES)
    assert large < 6 * small  # quadratic growth would be 16 times


@pytest.mark.parametrize("family", [family for family in WIDE_AND_DEEP if family != "globals"])
def test_size_causes_no_copy(family: str) -> None:
    decisions = inplace.analyze(module(family, SIZES[1]), bufferize_function_boundaries=True).decisions
    assert decisions
    assert [decision.reason for decision in decisions if decision.is_copied or decision.cause == "limit"] == []
