import gzip
import re
import shutil
import sys
from pathlib import Path

import pytest

from benchmarks import arguments
from benchmarks.plan import Job
from benchmarks.report import report
from benchmarks.results import Results, Run
from benchmarks.suite import Suite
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


def test_waiting_takes_wall_time_but_no_cpu_time() -> None:
    run, _ = launch([sys.executable, "-S", "-c", "import time; time.sleep(0.3)"], 60)
    assert 0 < run.cpu_seconds < run.seconds - 0.25


def measure(words: str, tmp_path: Path) -> tuple[Results, list[str]]:
    """With tools that take a second for 1,000 lines, but for `verify` and upstream, which are cubic."""
    order = []

    class Simulated(Tools):
        def run(self, tool: str, file: Path, limit: float) -> Run:
            order.append(tool)
            seconds = (file.read_text().count("\n") / 1000) ** (3 if tool in ("upstream", "verify") else 1)
            return Run(seconds=seconds, samples=[seconds]) if seconds < limit else Run(status="timeout", seconds=limit)

    given, results = arguments.parser().parse_args(words.split()), Results()
    suite = Suite(Simulated("", tmp_path), results, given.limit, given.upstream_limit, given.repeat)
    for job, modes in arguments.plan(given).jobs()[1:]:
        suite.do(job, modes)
    return results, order


def test_a_timeout_skips_the_larger_sizes_of_that_family_only(tmp_path: Path) -> None:
    results, _ = measure("--families chain,slices --sizes 4000,3000 --modes analyze,verify --limit 9", tmp_path)
    assert [case.runs["verify"].status for case in results.of("family")] == ["timeout", "skipped"] * 2
    assert all(case.runs["analyze"].ok for case in results.of("family"))


@pytest.mark.parametrize(("limit", "size"), [(1, 625), (9, 1250), (40, 2500), (2000, 10_000)])
def test_we_meet_upstream_at_the_largest_size_that_it_finishes(limit: int, size: int, tmp_path: Path) -> None:
    results, _ = measure(f"--families chain --modes bufferize --upstream-limit {limit}", tmp_path)
    (case,) = (case for case in results.of("versus") if "bufferize" in case.runs)
    assert case.size == size and case.runs["upstream"].ok
    assert re.search(r"n\^(3.0|2.9)", report(results)) and "skipped" not in report(results)


def test_repeats_take_turns(tmp_path: Path) -> None:
    results, order = measure("--families chain --sizes 100 --modes analyze,full --repeat 3", tmp_path)
    assert order == ["floor", "analyze", "full"] * 3
    assert [len(run.samples) for run in results.cases[0].runs.values()] == [3, 3, 3]


def test_an_option_that_we_lack_is_refused_before_anything_runs(capsys: pytest.CaptureFixture[str]) -> None:
    with pytest.raises(SystemExit):
        arguments.parser().parse_args(["--options", "prove optimise"])
    assert "did you mean 'optimize'" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="needs mlir-opt-22")
def test_an_unreadable_file_costs_one_row(tmp_path: Path) -> None:
    good = Path(__file__).parents[2] / "examples/accumulate.mlir"
    files = {"cut.mlir.gz": gzip.compress(b"module {}")[:-9], "junk.mlir": b"\xff(", "good.mlir.gz": gzip.compress(good.read_bytes())}  # fmt: skip
    (scratch := tmp_path / "scratch").mkdir()
    suite = Suite(Tools("mlir-opt-22", scratch, "out-params"), results := Results(), limit=60, upstream_limit=0)
    for name in ("missing.mlir", *files):
        if name in files:
            (tmp_path / name).write_bytes(files[name])
        suite.do(Job("file", str(tmp_path / name)), ["same-as"])
    assert [list(case.errors()) for case in results.cases] == [["reading"]] * 3 + [[]]
    assert results.cases[-1].runs["same-as"].ok
    assert "inplace.result" in (scratch / "full.out").read_text()
    assert report(results).count("junk |") == 1
