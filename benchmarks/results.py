"""What a benchmark run records. Every table, verdict and plot is derived from it."""

from __future__ import annotations

from typing import Literal, TypeAlias

from pydantic import BaseModel

COMMANDS = ("analyze", "bufferize", "full")
CHECKS = ("verify", "same-as", "memory", "full-verify", "explain")  # shown as multiples of `analyze`
MODES = COMMANDS + CHECKS
FLOOR = "floor"
UPSTREAM = "upstream"
BINDINGS = "import-bindings"
IN_PROCESS = "in-process"

# A `versus` case is a family beside upstream; an `analysis` is without start-up, parsing or printing.
Kind: TypeAlias = Literal["start-up", "file", "analysis", "family", "versus", "weights"]


class Run(BaseModel):
    """One tool on one input: the least time of its repeats, since noise only ever adds some.

    After a timeout, the times are lower bounds. "skipped" follows a timeout on a smaller input.
    """

    status: Literal["ok", "timeout", "skipped", "failed"] = "ok"
    seconds: float = 0
    cpu_seconds: float = 0
    peak_bytes: int = 0
    samples: list[float] = []  # the wall seconds of each repeat
    error: str | None = None

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    def joined(self, later: Run) -> Run:
        if not later.ok:
            return later if later.status == "failed" else self
        return Run(
            seconds=min(self.seconds, later.seconds),
            cpu_seconds=min(self.cpu_seconds, later.cpu_seconds),
            peak_bytes=max(self.peak_bytes, later.peak_bytes),
            samples=self.samples + later.samples,
        )


class Statistics(BaseModel):
    """What `--statistics` writes, in a run that is not timed."""

    seconds: dict[str, float]
    in_place: int
    out_of_place: int
    copies: int


class Case(BaseModel):
    """One input, and the run of each tool on it. `size` is what was asked for: ops, or megabytes of constants."""

    kind: Kind
    name: str
    size: int = 0
    ops: int = 0
    runs: dict[str, Run] = {}
    statistics: dict[str, Statistics] = {}
    error: str | None = None  # why the input could not be read

    @property
    def label(self) -> str:
        return f"{self.name} {self.size:,}" if self.size else self.name

    def errors(self) -> dict[str, str]:
        found = {"reading": self.error} | {tool: run.error for tool, run in self.runs.items()}
        return {tool: error for tool, error in found.items() if error}


class Results(BaseModel, extra="forbid"):
    command: str = ""
    machine: str = ""
    clock: Literal["wall", "cpu"] = "wall"  # of `Run.seconds`
    cases: list[Case] = []

    def series(self, *kinds: Kind) -> dict[str, list[Case]]:
        """The cases of each input, by rising size."""
        found: dict[str, list[Case]] = {}
        for case in self.cases:
            if case.kind in kinds:
                found.setdefault(case.name, []).append(case)
        return {name: sorted(cases, key=lambda case: case.size) for name, cases in found.items()}

    def of(self, *kinds: Kind) -> list[Case]:
        return [case for cases in self.series(*kinds).values() for case in cases]

    def by_cpu_time(self) -> Results:
        results = self.model_copy(update={"clock": "cpu"}, deep=True)
        for run in (run for case in results.cases for run in case.runs.values()):
            run.seconds = run.cpu_seconds
        return results
