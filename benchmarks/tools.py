"""The commands that are measured, each in a fresh process."""

from __future__ import annotations

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.results import BINDINGS, FLOOR, IN_PROCESS, UPSTREAM, Run, Statistics

_HERE = Path(__file__).parent
FULL = ("--optimize", "--dealloc", "--arena")
# Without the second option upstream refuses a loop that swaps its iter_args.
UPSTREAM_OPTIONS = "bufferize-function-boundaries allow-return-allocs-from-loops"

Command = list[str | Path]


class Unreadable(Exception):
    """An input cannot be measured."""


def launch(command: Command, limit: float) -> tuple[Run, str]:
    """Measure one command. Also gives what it printed."""
    launcher: Command = [sys.executable, "-I", "-S", _HERE / "launcher.py", str(limit)]
    done = subprocess.run([*launcher, *command], capture_output=True, text=True, errors="replace", check=True)
    seconds, cpu, peak, code = done.stdout.split()
    if code == "timeout":
        return Run(status="timeout", seconds=limit, cpu_seconds=float(cpu), peak_bytes=int(peak)), done.stderr
    if code != "0":
        return Run(status="failed", error=f"exit {code}: {cause(done.stderr)}"), done.stderr
    run = Run(seconds=float(seconds), cpu_seconds=float(cpu), peak_bytes=int(peak), samples=[float(seconds)])
    return run, done.stderr


def cause(printed: str) -> str:
    """A diagnostic's first error or verdict, or a traceback's last line."""
    lines = printed.strip().splitlines() or ["no message"]
    return next((line for line in lines if re.search("(error|refuted|unknown): ", line)), lines[-1])[:200]


@dataclass(frozen=True)
class Tools:
    mlir_opt: str
    scratch: Path
    options: str = ""  # ours, as `--options` takes them
    upstream_options: str = UPSTREAM_OPTIONS

    def run(self, tool: str, file: Path, limit: float) -> Run:
        if tool in ("same-as", "memory") and not self._output("full").exists():
            made = self.run("full", file, limit)
            if not made.ok:
                return made
        self._output(tool).unlink(missing_ok=True)  # freeing a large old output is no part of the next command
        return launch(self._command(tool, file), limit)[0]

    def forget_outputs(self) -> None:
        for path in self.scratch.glob("*.out"):
            path.unlink()

    def statistics(self, mode: str, file: Path, limit: float) -> Statistics | None:
        """Counting copies may rewrite a twin of the module, so the timed runs do without."""
        path = self.scratch / "statistics.json"
        run, _ = launch([*self._command(mode, file), "--statistics", path], limit)
        return Statistics.model_validate_json(path.read_text()) if run.ok else None

    def analysis(self, tool: str, file: Path, limit: float) -> Run:
        """The time of `inplace.analyze` on a live module, or of upstream's analysis by its own clock."""
        if tool == IN_PROCESS:
            run, printed = launch(self._probe("analyze", file), limit)
            wall, cpu = map(float, printed.split()[-2:]) if run.ok else (0, 0)
        else:
            command = [*self._one_shot(file, "test-analysis-only"), "--mlir-timing", "-o", self._output(tool)]
            run, printed = launch(command, limit)
            wall = cpu = pass_seconds(printed) if run.ok else 0
        return Run(seconds=wall, cpu_seconds=cpu, samples=[wall]) if run.ok else run

    def count_ops(self, file: Path, limit: float) -> int:
        run, printed = launch(self._probe("count", file), limit)
        if not run.ok:
            raise Unreadable(run.error or run.status)
        return int(printed.split()[-1])

    def to_bytecode(self, file: Path, limit: float) -> Path:
        # Written by the older MLIR of the two, so that both can read it.
        bytecode = file.with_suffix(".mlirbc")
        run, _ = launch([*self._mlir_opt(file), "--emit-bytecode", "-o", bytecode], limit)
        if not run.ok:
            raise Unreadable(run.error or run.status)
        return bytecode

    def _output(self, tool: str) -> Path:
        return self.scratch / f"{tool}.out"

    def _command(self, tool: str, file: Path) -> Command:
        ours: Command = [sys.executable, "-m", "inplace"]
        options, out, final = ["--options", self._options], ["-o", str(self._output(tool))], self._output("full")
        commands: dict[str, Command] = {
            BINDINGS: [sys.executable, "-c", "from iree.compiler import ir"],
            FLOOR: [*self._mlir_opt(file), *out],
            UPSTREAM: [*self._one_shot(file), *out],
            "analyze": [*ours, "analyze", file, *options, *out],
            "bufferize": [*ours, "bufferize", file, *options, *out],
            "full": [*ours, "bufferize", file, *options, *FULL, *out],
            "verify": [*ours, "verify", file, *options],
            "same-as": [*ours, "verify", final, "--same-as", file, *options],
            "memory": [*ours, "verify", final, "--memory", *options],
            "full-verify": [*ours, "bufferize", file, *options, *FULL, "--verify", *out],
            "explain": [*ours, "explain", file, *options, *out],
        }
        return commands[tool]

    @property
    def _options(self) -> str:
        return f"bufferize-function-boundaries {self.options}"

    def _mlir_opt(self, file: Path) -> Command:
        return [self.mlir_opt, file, "--allow-unregistered-dialect"]

    def _one_shot(self, file: Path, more: str = "") -> Command:
        return [*self._mlir_opt(file), f"--one-shot-bufferize={self.upstream_options} {more}".rstrip()]

    def _probe(self, task: str, file: Path) -> Command:
        return [sys.executable, "-P", _HERE / "probe.py", task, file, self._options]


def pass_seconds(report: str) -> float:
    """The wall time of One-Shot Bufferize in a `--mlir-timing` report; user time, if shown, stands before it."""
    match = re.search(r"([\d.]+) \( *[\d.]+%\) +OneShotBufferize", report)
    if not match:
        raise ValueError(f"no One-Shot Bufferize in the timing report:\n{report}")
    return float(match[1])
