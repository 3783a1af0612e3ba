"""Quick batches. `python -m tests.analysis.checker` runs long ones."""

import pytest

from tests.analysis.checker.campaign import flip_outcomes, unproved
from tests.fuzz.bufferizers import parse_options


@pytest.mark.parametrize(
    ("options", "seeds"), [("", range(30)), ("prove", range(30, 80)), ("prove optimize", range(80, 100))]
)
def test_the_engines_decisions_are_proved(options, seeds):
    assert unproved(seeds, parse_options(options)) == {}


@pytest.mark.llvm
def test_no_flip_that_goes_wrong_is_proved():
    counts, unsound = flip_outcomes(range(20), 2, {})
    assert not unsound, unsound[0].text
    assert counts["refuted", "wrong"] and counts["proved", "harmless"]
