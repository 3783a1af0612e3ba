"""Decides what runs on what, and fills in the results."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks import families, targets
from benchmarks.results import BINDINGS, FLOOR, IN_PROCESS, UPSTREAM, Case, Results, Run
from benchmarks.tools import Tools

# With the lines around them, this many ops of a chain of slices make a file of 20 lines.
_STARTUP_OPS = 17
_STARTUP_REPEAT = 5
_LONGEST_ANALYSIS = 600


@dataclass(frozen=True)
class Plan:
    families: list[str]
    sizes: list[int]
    modes: list[str]
    files: list[Path]
    megabytes: int
    seed: int
    limit: float
    upstream_limit: float


class Suite:
    def __init__(self, plan: Plan, tools: Tools, results: Results) -> None:
        self.plan, self.tools, self.results = plan, tools, results
        self._timed_out: set[tuple[str, str]] = set()

    def steps(self) -> Iterator[tuple[str, Callable[[], None]]]:
        """Each step with its label. Small sizes go first, so that an interrupted run covers every family."""
        plan = self.plan
        yield "start-up", self._startup
        for file in plan.files:
            yield file.name, partial(self._file, file)
        for size in sorted(set(plan.sizes)):
            for family in plan.families:
                yield f"{family} {size:,}", partial(self._family, family, size)
        for family in targets.ANALYSIS_FAMILIES:
            if family in plan.families and self._compares_analyses:
                yield f"{family} in process", partial(self._family_analyses, family)
        for family in families.CONSTANTS if plan.megabytes else ():
            yield family, partial(self._constants, family)

    @property
    def _compares_analyses(self) -> bool:
        return self.plan.upstream_limit > 0 and "analyze" in self.plan.modes

    def _startup(self) -> None:
        case, file = self._generate("slices", _STARTUP_OPS)
        tools = replace(self.tools, repeat=max(self.tools.repeat, _STARTUP_REPEAT))
        case.name = "start-up"
        case.runs[BINDINGS] = tools.import_bindings(self.plan.limit)
        for mode in self.plan.modes:
            case.runs[mode] = tools.ours(mode, file, self.plan.limit)
        self.results.startup = case

    def _family(self, family: str, size: int) -> None:
        case, file = self._generate(family, size)
        self._measure(case, file, family)
        self.results.families.setdefault(family, []).append(case)

    def _file(self, file: Path) -> None:
        ops = self.tools.count_ops(file, self.plan.limit)
        case = Case(name=file.name, size=ops, ops=ops)
        self._measure(case, file, str(file.resolve()))
        self.results.files.append(case)
        if self._compares_analyses:
            self._analyses(Case(name=file.name, size=ops, ops=ops), file)

    def _constants(self, family: str) -> None:
        blank, text = self._generate(family, self.plan.megabytes)
        for form, file in (("text", text), ("bytecode", self.tools.to_bytecode(text))):
            case = Case(name=f"{family}, {form}", size=blank.size, ops=blank.ops)
            self._measure(case, file, case.name)
            self.results.constants.append(case)

    def _family_analyses(self, family: str) -> None:
        self._analyses(*self._generate(family, targets.ANALYSIS_OPS))

    def _analyses(self, case: Case, file: Path) -> None:
        ours = case.runs[IN_PROCESS] = self.tools.our_analysis(file, self.plan.limit)
        if ours.ok:
            limit = self.plan.upstream_limit
            if targets.has_speedup_target(case):
                # Stopped any sooner, upstream would leave the target undecided.
                limit = max(limit, min(1.05 * targets.SPEEDUP * ours.seconds, _LONGEST_ANALYSIS))
            floor = self.tools.floor(file, self.plan.limit).seconds
            case.runs[UPSTREAM["analyze"]] = self.tools.upstream_analysis(file, limit, floor)
        self.results.analyses.append(case)

    def _generate(self, family: str, size: int) -> tuple[Case, Path]:
        file = self.tools.scratch / "input.mlir"
        with file.open("w") as out:
            ops = families.write(family, size, self.plan.seed, out)
        return Case(name=family, size=size, ops=ops), file

    def _measure(self, case: Case, file: Path, series: str) -> None:
        """Run every tool, except those that timed out on a smaller input of the same series."""
        plan, tools = self.plan, self.tools

        def attempt(tool: str, measure: Callable[[], Run]) -> None:
            case.runs[tool] = Run(status="skipped") if (series, tool) in self._timed_out else measure()
            if case.runs[tool].status == "timeout":
                self._timed_out.add((series, tool))

        attempt(FLOOR, partial(tools.floor, file, plan.limit))
        for mode in plan.modes:
            attempt(mode, partial(tools.ours, mode, file, plan.limit))
        for mode, tool in UPSTREAM.items():
            if mode not in plan.modes or not plan.upstream_limit:
                continue
            analysis = case.runs.get(UPSTREAM["analyze"])
            if analysis and analysis.status == "timeout":
                attempt(tool, analysis.model_copy)  # its bufferization starts with that same analysis
            else:
                attempt(tool, partial(tools.upstream, mode, file, plan.upstream_limit))
