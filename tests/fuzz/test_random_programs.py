"""A quick batch of random programs. `python -m tests.fuzz` runs long ones, and shrinks what fails."""

import pytest

from tests.fuzz.bufferizers import parse_options
from tests.fuzz.campaign import Campaign, check_seeds, report

pytestmark = pytest.mark.llvm


@pytest.mark.parametrize(
    ("options", "seeds"),
    [("", range(100)), ("prove", range(100, 150)), ("prove optimize dealloc arena", range(150, 200))],
    ids=["plain", "prove", "every-option"],
)
def test_bufferized_programs_print_what_value_semantics_promises(options, seeds):
    campaign = Campaign([parse_options(options)])
    findings = check_seeds(seeds, campaign).findings
    assert not findings, (
        f"seeds {[finding.seed for finding in findings]} fail:\n{report(findings[0], campaign, shrunk=False)}"
    )
