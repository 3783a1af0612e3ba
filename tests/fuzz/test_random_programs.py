"""A quick batch of random programs. `python -m tests.fuzz` runs long ones, and shrinks what fails."""

import pytest

from tests.fuzz.bufferizers import parse_options
from tests.fuzz.campaign import Campaign, check_seeds, report
from tests.fuzz.costs import COST_LEVELS
from tests.fuzz.kinds import KINDS
from tests.support.levels import LEVELS

pytestmark = pytest.mark.llvm


def assert_all_right(seeds, campaign):
    findings = check_seeds(seeds, campaign).findings
    assert not findings, f"seeds {[f.seed for f in findings]} fail:\n{report(findings[0], campaign, shrunk=False)}"


@pytest.mark.parametrize(
    ("options", "seeds"),
    [("", range(100)), ("prove", range(100, 150)), ("prove optimize dealloc arena", range(150, 200))],
    ids=["plain", "prove", "every-option"],
)
def test_bufferized_programs_print_what_value_semantics_promises(options, seeds):
    assert_all_right(seeds, Campaign([parse_options(options)]))


@pytest.mark.parametrize("level", LEVELS)
def test_programs_of_every_kind_are_right_and_leak_nothing(level):
    first = 50 * list(LEVELS).index(level)
    assert_all_right(range(first, first + 50), Campaign([LEVELS[level]], KINDS, every_order=False))


@pytest.mark.parametrize(
    "options",
    [
        "donate dealloc",
        "out-params",
        "donate out-params optimize arena",
        "stack-limit=256",
        "workspace",
        "workspace out-params stack-limit=64",
    ],
)
def test_programs_are_right_under_each_calling_convention(options):
    assert_all_right(range(300, 320), Campaign([parse_options(options)], KINDS, every_order=False))


def test_tiled_programs_are_right_at_every_level():
    assert_all_right(range(10), Campaign(list(LEVELS.values()), every_order=False, tiled=True))


def test_tiled_programs_copy_no_more_than_upstream_and_no_more_with_prove_or_optimize():
    assert_all_right(range(20), Campaign(COST_LEVELS, tiled=True, costs=True))
