import pytest

from benchmarks.report import report
from benchmarks.results import Case, Results, Run
from benchmarks.targets import judge


def verdict(results: Results, what: str) -> str:
    (target,) = (target for target in judge(results) if target.what.startswith(what))
    return target.verdict()


def chain(largest: Run) -> Results:
    runs = {10_000: Run(seconds=1, peak_bytes=100), 100_000: largest}
    cases = [
        Case(name="chain", size=ops, ops=ops, runs={"floor": Run(seconds=ops / 50_000), "analyze": run})
        for ops, run in runs.items()
    ]
    return Results(families={"chain": cases})


@pytest.mark.parametrize(
    ("largest", "growth", "over_floor"),
    [
        (Run(seconds=9, peak_bytes=900), "met", "met"),
        (Run(seconds=11, peak_bytes=900), "met", "missed"),
        (Run(seconds=13, peak_bytes=900), "missed", "missed"),
        (Run(status="timeout", seconds=2), "missed", "missed"),
        (Run(status="failed", error="exit 1"), "missed", "missed"),
    ],
)
def test_time_targets(largest: Run, growth: str, over_floor: str) -> None:
    assert verdict(chain(largest), "`analyze`: time for ten") == growth
    assert verdict(chain(largest), "`analyze`: time over the floor") == over_floor


@pytest.mark.parametrize(
    ("theirs", "expected"),
    [
        (Run(seconds=20), "met"),
        (Run(seconds=5), "missed"),
        (Run(status="timeout", seconds=20), "met"),
        (Run(status="timeout", seconds=5), "undecided"),
    ],
)
def test_a_timeout_bounds_the_speedup_from_below(theirs: Run, expected: str) -> None:
    case = Case(name="chain", size=2000, ops=2000, runs={"in-process": Run(seconds=0.1), "upstream-analyze": theirs})
    assert verdict(Results(analyses=[case]), "analysis") == expected


def test_what_did_not_run_is_never_met() -> None:
    assert {target.verdict() for target in judge(Results())} == {"not measured"}


def test_the_report_shows_a_miss_with_its_ratio() -> None:
    text = report(chain(Run(seconds=11, peak_bytes=900)))
    assert "| ≤ 5x | 5.50x (chain 100,000) | **missed** in 1 of 1 |" in text
