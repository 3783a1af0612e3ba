import pytest

from benchmarks import arguments
from benchmarks.report import report
from benchmarks.results import Case, Results, Run
from benchmarks.targets import TARGETS


def verdict(results: Results, what: str) -> str:
    (target,) = (target for target in TARGETS if target.what.startswith(what))
    return target.verdict(results).split()[0].strip("*")


def chain(largest: Run) -> Results:
    runs = {10_000: Run(seconds=1, cpu_seconds=1, peak_bytes=100), 100_000: largest}
    floors = {ops: Run(seconds=ops / 50_000, cpu_seconds=ops / 50_000) for ops in runs}
    cases = [
        Case(kind="family", name="chain", size=ops, ops=ops, runs={"floor": floors[ops], "analyze": run})
        for ops, run in runs.items()
    ]
    return Results(cases=cases)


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
    assert verdict(chain(largest), "`analyze` over the floor") == over_floor


def test_what_did_not_run_is_never_met() -> None:
    assert {target.verdict(Results()) for target in TARGETS} == {"not measured"}
    assert "| met in the 1 of " in report(chain(Run(seconds=9, peak_bytes=900)))


def test_the_plan_for_the_targets_decides_them_all() -> None:
    results, run = Results(), Run(seconds=1, peak_bytes=1)
    for job, modes in arguments.plan(arguments.parser().parse_args(["--targets", "all"])).jobs():
        tools = ["floor", *modes, *["upstream"] * job.is_exact]
        runs = dict.fromkeys(tools, run)
        results.cases.append(Case(kind=job.kind, name=job.name, size=job.size, ops=job.size, runs=runs))
    assert {target.verdict(results) for target in TARGETS} == {"met"}


def test_the_report_shows_a_miss_with_its_ratio_by_either_clock() -> None:
    results = chain(Run(seconds=11, cpu_seconds=12, peak_bytes=900))
    assert "| ≤ 5x | 5.50x (chain) | **missed** in 1 of 1 |" in report(results)
    assert "| ≤ 5x | 6.00x (chain) | **missed** in 1 of 1 |" in report(results.by_cpu_time())
