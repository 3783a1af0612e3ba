"""A seeded part of `python -m tests.analysis.checker mutants`."""

import pytest

from tests.analysis.checker.mutants import outcomes
from tests.fuzz.generator import generate


@pytest.mark.llvm
def test_no_mutant_that_runs_wrong_is_proved():
    counts, unsound = outcomes(
        {seed: generate(seed) for seed in range(1, 7)}, {"prove": True, "optimize": True, "arena": True}
    )
    assert not unsound
    caught = {mutation for mutation, verdict, behaviour in counts if verdict == "refuted" and behaviour != "harmless"}
    assert len(caught) >= 6
