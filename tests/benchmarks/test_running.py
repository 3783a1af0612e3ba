import sys
from pathlib import Path

from benchmarks.results import Results, Run
from benchmarks.suite import Plan, Suite
from benchmarks.tools import Tools, launch, pass_seconds


def test_peak_memory_is_the_childs_own() -> None:
    ballast = b"x" * (200 << 20)
    small, _ = launch([sys.executable, "-S", "-c", "pass"], 60)
    large, _ = launch([sys.executable, "-S", "-c", "b'x' * (100 << 20)"], 60)
    assert small.peak_bytes < 100 << 20 < large.peak_bytes < len(ballast)


def test_a_command_that_never_ends_is_reported_as_a_timeout() -> None:
    run, _ = launch([sys.executable, "-S", "-c", "import signal; signal.pause()"], 0.05)
    assert (run.status, run.seconds) == ("timeout", 0.05)


def test_a_failure_keeps_its_diagnostic() -> None:
    run, _ = launch([sys.executable, "-S", "-c", "raise SystemExit('a:1:2: error: bad\\nnote: here')"], 60)
    assert (run.status, run.error) == ("failed", "exit 1: a:1:2: error: bad")


def test_the_wall_time_is_read_from_a_timing_report() -> None:
    report = "  0.5000 ( 20.0%)  0.5000 ( 25.0%)  Parser\n  2.0000 ( 80.0%)  1.5000 ( 75.0%)  OneShotBufferizePass\n"
    assert pass_seconds(report) == 1.5


class SlowUpstream(Tools):
    def floor(self, file: Path, limit: float) -> Run:
        return Run(seconds=1)

    def ours(self, mode: str, file: Path, limit: float) -> Run:
        return Run(seconds=2)

    def upstream(self, mode: str, file: Path, limit: float) -> Run:
        return Run(status="timeout", seconds=limit)

    def import_bindings(self, limit: float) -> Run:
        return Run(seconds=1)


def test_a_timeout_skips_the_larger_sizes_of_that_family_only(tmp_path: Path) -> None:
    plan = Plan(["loops", "blocks"], [40, 20], ["analyze", "bufferize"], [], 0, seed=0, limit=9, upstream_limit=3)
    results = Results()
    for _, step in Suite(plan, SlowUpstream("", tmp_path), results).steps():
        step()
    for tool in ("upstream-analyze", "upstream-bufferize"):
        assert [case.runs[tool].status for case in results.sized_cases()] == ["timeout", "skipped"] * 2
    assert all(case.runs["bufferize"].ok for case in results.sized_cases())
