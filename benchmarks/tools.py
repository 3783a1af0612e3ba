"""The commands that are measured, each in a fresh process."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.results import Run

_HERE = Path(__file__).parent
_OUR_ARGUMENTS = {
    "analyze": ["analyze"],
    "bufferize": ["bufferize"],
    "full": ["bufferize", "--optimize", "--dealloc", "--arena"],
}
# Without the second option upstream refuses a loop that swaps its iter_args.
_ONE_SHOT = "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops"
_UPSTREAM_PASS = {"analyze": f"{_ONE_SHOT} test-analysis-only", "bufferize": _ONE_SHOT}


def launch(command: list[str | Path], limit: float) -> tuple[Run, str]:
    """Measure one command. Also gives its standard error."""
    launcher: list[str | Path] = [sys.executable, "-I", "-S", _HERE / "launcher.py", str(limit)]
    done = subprocess.run([*launcher, *command], capture_output=True, text=True, errors="replace", check=True)
    seconds, peak, code = done.stdout.split()
    if code == "timeout":
        return Run(status="timeout", seconds=limit, peak_bytes=int(peak)), done.stderr
    if code != "0":
        return Run(status="failed", error=f"exit {code}: {_cause(done.stderr)}"), done.stderr
    return Run(seconds=float(seconds), peak_bytes=int(peak)), done.stderr


def _cause(stderr: str) -> str:
    """A diagnostic's first error, or a traceback's last line."""
    lines = stderr.strip().splitlines() or ["no message"]
    return next((line for line in lines if "error: " in line), lines[-1])[:300]


@dataclass(frozen=True)
class Tools:
    mlir_opt: str
    scratch: Path
    repeat: int = 1

    def ours(self, mode: str, file: Path, limit: float) -> Run:
        statistics = self.scratch / "statistics.json"
        command: list[str | Path] = [sys.executable, "-m", "inplace", *_OUR_ARGUMENTS[mode]]
        command += ["--bufferize-function-boundaries", file, "-o", self._out, "--statistics", statistics]

        def once() -> Run:
            run, _ = launch(command, limit)
            if not run.ok:
                return run
            counts = json.loads(statistics.read_text())
            return Run(seconds=run.seconds, peak_bytes=run.peak_bytes, phases=counts.pop("seconds"), **counts)

        return self._best(once)

    def floor(self, file: Path, limit: float) -> Run:
        return self._command([self.mlir_opt, file, "-o", self._out], limit)

    def upstream(self, mode: str, file: Path, limit: float) -> Run:
        return self._command([self.mlir_opt, file, _UPSTREAM_PASS[mode], "-o", self._out], limit)

    def import_bindings(self, limit: float) -> Run:
        return self._command([sys.executable, "-c", "from iree.compiler import ir"], limit)

    def our_analysis(self, file: Path, limit: float) -> Run:
        """The time of `inplace.analyze` on a live module."""

        def once() -> Run:
            run = self._probe("analyze", file, limit)
            return Run(seconds=float(self._out.read_text())) if run.ok else run

        return self._best(once)

    def upstream_analysis(self, file: Path, limit: float, floor: float) -> Run:
        """The time of upstream's pass alone, which gets `limit` seconds on top of parsing and printing."""
        command: list[str | Path] = [self.mlir_opt, file, _UPSTREAM_PASS["analyze"], "--mlir-timing", "-o", self._out]

        def once() -> Run:
            run, report = launch(command, limit + floor)
            if run.status == "timeout":
                return Run(status="timeout", seconds=limit)
            return Run(seconds=pass_seconds(report)) if run.ok else run

        return self._best(once)

    def count_ops(self, file: Path, limit: float) -> int:
        run = self._probe("count", file, limit)
        if not run.ok:
            raise SystemExit(f"error: cannot read {file}: {run.error or run.status}")
        return int(self._out.read_text())

    def to_bytecode(self, file: Path) -> Path:
        # Written by the older MLIR of the two, so that both can read it.
        bytecode = file.with_suffix(".mlirbc")
        subprocess.run([self.mlir_opt, file, "--emit-bytecode", "-o", bytecode], check=True)
        return bytecode

    @property
    def _out(self) -> Path:
        return self.scratch / "out"

    def _probe(self, task: str, file: Path, limit: float) -> Run:
        return launch([sys.executable, "-P", _HERE / "probe.py", task, file, self._out], limit)[0]

    def _command(self, command: list[str | Path], limit: float) -> Run:
        return self._best(lambda: launch(command, limit)[0])

    def _best(self, once: Callable[[], Run]) -> Run:
        """The fastest of the repeats: noise only ever adds time."""
        runs: list[Run] = []
        for _ in range(self.repeat):
            self._out.unlink(missing_ok=True)  # freeing a large old output is no part of the next command
            run = once()
            if run.status == "failed" or not (run.ok or runs):
                return run
            runs.append(run)
        return min(runs, key=lambda run: (not run.ok, run.seconds))


def pass_seconds(report: str) -> float:
    """The wall time of One-Shot Bufferize in a `--mlir-timing` report; user time, if shown, stands before it."""
    match = re.search(r"([\d.]+) \( *[\d.]+%\) +OneShotBufferize", report)
    if not match:
        raise ValueError(f"no One-Shot Bufferize in the timing report:\n{report}")
    return float(match[1])
