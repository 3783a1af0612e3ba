"""The performance targets, each judged by its worst case in one run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from benchmarks.ratios import Cost, growth, memory, seconds, time_ratio
from benchmarks.results import BINDINGS, FLOOR, IN_PROCESS, MODES, UPSTREAM, Case, Results

GROWTH = 12
SPEEDUP = 100
ANALYSIS_FAMILIES = ("chain", "slices", "shared-empty")
ANALYSIS_OPS = 2_000
LARGE_MODEL_OPS = 20_000
OVER_FLOOR = {"analyze": 5, "bufferize": 12}
OVER_FLOOR_OPS = 100_000
MILLION = 1_000_000
BYTES_PER_OP = 4096
STARTUP_SECONDS = 0.3


@dataclass(frozen=True)
class Sample:
    where: str
    value: float | None  # None if a run that it needs did not finish
    is_lower_bound: bool = False


@dataclass(frozen=True)
class Target:
    what: str
    bound: float
    unit: str
    samples: list[Sample]
    is_minimum: bool = False

    def ranked(self) -> list[Sample]:
        """Worst first."""
        sign = 1 if self.is_minimum else -1
        return sorted(self.samples, key=lambda sample: (sample.value is not None, sign * (sample.value or 0)))

    def misses(self) -> list[Sample]:
        return [sample for sample in self.ranked() if not self._is_met_by(sample.value)]

    def verdict(self) -> Literal["met", "missed", "undecided", "not measured"]:
        if not self.samples:
            return "not measured"
        if misses := self.misses():
            return "undecided" if all(sample.is_lower_bound for sample in misses) else "missed"
        return "met"

    def _is_met_by(self, value: float | None) -> bool:
        return value is not None and (value >= self.bound if self.is_minimum else value <= self.bound)


def has_speedup_target(case: Case) -> bool:
    return case.name in ANALYSIS_FAMILIES or case.ops >= LARGE_MODEL_OPS


def judge(results: Results) -> Iterator[Target]:
    for mode in MODES:
        for name, cost in (("time", seconds), ("memory", memory)):
            yield Target(f"`{mode}`: {name} for ten times the ops", GROWTH, "x", list(_growths(results, mode, cost)))
    yield Target("analysis: speed over upstream's", SPEEDUP, "x", list(_speedups(results)), is_minimum=True)
    for mode, bound in OVER_FLOOR.items():
        what = f"`{mode}`: time over the floor, from {OVER_FLOOR_OPS:,} ops"
        yield Target(what, bound, "x", list(_over_floor(results, mode)))
    yield Target("a million ops: peak memory an op", BYTES_PER_OP, " B", list(_bytes_per_op(results)))
    yield Target("20 lines: time beyond importing the bindings", STARTUP_SECONDS, " s", list(_startups(results)))


def _growths(results: Results, mode: str, cost: Cost) -> Iterator[Sample]:
    for family, cases in results.families.items():
        if any(not case.runs[mode].ok for case in cases if mode in case.runs):
            yield Sample(family, None)
        elif (ratio := growth(cases, mode, cost)) is not None:
            yield Sample(family, ratio)


def _speedups(results: Results) -> Iterator[Sample]:
    tool = UPSTREAM["analyze"]
    for case in filter(has_speedup_target, results.analyses):
        if not case.runs[IN_PROCESS].ok:
            yield Sample(case.name, None)
        elif (ratio := time_ratio(case, tool, IN_PROCESS)) is not None:
            yield Sample(case.name, ratio, is_lower_bound=not case.runs[tool].ok)


def _over_floor(results: Results, mode: str) -> Iterator[Sample]:
    for case in results.sized_cases():
        if case.size >= OVER_FLOOR_OPS and mode in case.runs and case.runs[FLOOR].ok:
            yield Sample(f"{case.name} {case.size:,}", time_ratio(case, mode, FLOOR) if case.runs[mode].ok else None)


def _bytes_per_op(results: Results) -> Iterator[Sample]:
    for case in results.sized_cases():
        for mode in MODES:
            if case.size >= MILLION and (run := case.runs.get(mode)):
                yield Sample(f"{case.name} {mode}", run.peak_bytes / case.ops if run.ok else None)


def _startups(results: Results) -> Iterator[Sample]:
    runs = results.startup.runs if results.startup else {}
    for mode in MODES:
        if run := runs.get(mode):
            yield Sample(mode, run.seconds - runs[BINDINGS].seconds if run.ok else None)
