"""The performance targets: what each needs measured, and its worst case in one run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from benchmarks.families import FAMILIES
from benchmarks.plan import RESNET, Job, model
from benchmarks.ratios import Cost, growth, memory, ratio, seconds
from benchmarks.results import COMMANDS, FLOOR, UPSTREAM, Case, Results

MILLION = 1_000_000
_LINEAR_UPSTREAM = ("loops", "call-chain", "recursion", "tiled")
_MILLION_FAMILIES = ("chain", "tiled", "iter-args")


class Sample(NamedTuple):
    where: str
    value: float | None  # None if a run that it needs did not finish


class Target(NamedTuple):
    group: str
    what: str
    bound: float
    jobs: list[Job]
    tools: tuple[str, ...]  # whose runs it compares
    measure: Callable[[list[Case]], float | None]  # from the cases of one input
    unit: str = "x"
    is_growth: bool = False  # then any two sizes will do

    @property
    def inputs(self) -> dict[str, Job]:
        return {job.name: job for job in self.jobs}

    def samples(self, results: Results) -> list[Sample]:
        """Worst first."""
        found = []
        for name, job in self.inputs.items():
            cases = [case for case in results.series(job.kind).get(name, ()) if set(self.tools) <= case.runs.keys()]
            cases = [case for case in cases if self.is_growth or case.size == job.size]
            if len(cases) > self.is_growth:
                is_finished = all(case.runs[tool].ok for case in cases for tool in self.tools)
                found.append(Sample(name, self.measure(cases) if is_finished else None))
        return sorted(found, key=lambda sample: (sample.value is not None, -(sample.value or 0)))

    def misses(self, results: Results) -> list[Sample]:
        return [sample for sample in self.samples(results) if sample.value is None or sample.value > self.bound]

    def verdict(self, results: Results) -> str:
        count, misses = len(self.samples(results)), len(self.misses(results))
        if misses:
            return f"**missed** in {misses} of {count}"
        if count == len(self.inputs):
            return "met"
        return f"met in the {count} of {len(self.inputs)} measured" if count else "not measured"


def _families(*sizes: int, names: Sequence[str] = tuple(FAMILIES)) -> list[Job]:
    return [Job("family", name, size) for size in sizes for name in names]


def _ratio(group: str, what: str, bound: float, jobs: list[Job], tool: str, base: str, cost: Cost = seconds) -> Target:
    return Target(group, what, bound, jobs, (tool, base), lambda cases: ratio(cases[0], tool, base, cost))


def _bytes_per_op(cases: list[Case]) -> float:
    return max(run.peak_bytes for tool, run in cases[0].runs.items() if tool in ("analyze", "bufferize")) / cases[0].ops


def _targets() -> Iterator[Target]:
    linear = [Job("versus", name, 50_000, is_exact=True) for name in _LINEAR_UPSTREAM]
    network, llama = [Job("weights", RESNET, is_exact=True)], [model("llama126")]
    against = partial(_ratio, "upstream", tool="bufferize", base=UPSTREAM)
    yield against("`bufferize` over upstream, where that is linear, at 50,000 ops", 1.2, linear)
    yield against("`bufferize` over upstream, with 200 MB of weights", 1.2, network)
    yield against("the same, in peak memory", 1.1, network, cost=memory)
    for mode, bound in (("analyze", 5), ("full", 10)):
        yield _ratio("floor", f"`{mode}` over the floor, at 100,000 ops", bound, _families(100_000), mode, FLOOR)
    what = "`verify` over `analyze`, at 10,000 ops and on Llama"
    yield _ratio("verify", what, 10, _families(10_000) + llama, "verify", "analyze")
    yield _ratio("explain", "`explain` over `analyze`, on Llama", 4, llama, "explain", "analyze")
    what, jobs = "`bufferize`: peak memory an op, at a million ops", _families(MILLION, names=_MILLION_FAMILIES)
    yield Target("million", what, 4096, jobs, ("bufferize",), _bytes_per_op, unit=" B")
    for mode in (*COMMANDS, "verify"):
        group, jobs = "growth" if mode in COMMANDS else "verify-growth", _families(10_000, 100_000)
        for name, cost in (("time", seconds), ("memory", memory)):
            measure = partial(growth, tool=mode, cost=cost)
            yield Target(group, f"`{mode}`: {name} for ten times the ops", 12, jobs, (mode,), measure, is_growth=True)


TARGETS = list(_targets())
GROUPS = list(dict.fromkeys(target.group for target in TARGETS))
