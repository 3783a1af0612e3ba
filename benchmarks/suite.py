"""Does the jobs of a plan, and fills in the results."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import inputs
from benchmarks.plan import RESNET, Job
from benchmarks.results import BINDINGS, COMMANDS, FLOOR, IN_PROCESS, UPSTREAM, Case, Results, Run
from benchmarks.tools import Tools, Unreadable

# With the lines around them, this many ops of a chain of slices make a file of 20 lines.
_STARTUP_OPS = 17
_STARTUP_REPEAT = 3
_FEWEST_OPS = 50  # that upstream is tried on
_FLOORS = 2  # upstream's limit is on top of this many times its parsing and printing


@dataclass
class Suite:
    tools: Tools
    results: Results
    limit: float
    upstream_limit: float
    repeat: int = 1
    seed: int = 0
    has_phases: bool = False
    _timed_out: set[tuple[str, str]] = field(default_factory=set)

    def do(self, job: Job, modes: list[str]) -> None:
        """An input that cannot be read becomes a case with an error."""
        steps = {
            "start-up": self._startup,
            "file": self._file,
            "family": self._family,
            "versus": self._versus,
            "weights": self._weights,
        }
        try:
            steps[job.kind](job, modes)
        except Unreadable as error:
            self.results.cases.append(Case(kind=job.kind, name=job.name, size=job.size, error=str(error)))

    def _startup(self, job: Job, modes: list[str]) -> None:
        file, ops = inputs.generate("slices", _STARTUP_OPS, self.seed, self.tools.scratch)
        case = Case(kind=job.kind, name=job.name, ops=ops)
        self._repeat(case, file, dict.fromkeys([BINDINGS, *modes], self.limit), max(self.repeat, _STARTUP_REPEAT))
        self.results.cases.append(case)

    def _family(self, job: Job, modes: list[str]) -> None:
        """A tool that timed out on a smaller size of the family is not run."""
        case, file = self._generate(job, job.size)
        case.runs = {tool: Run(status="skipped") for tool in (FLOOR, *modes) if (job.name, tool) in self._timed_out}
        self._measure(case, file, modes)
        self._timed_out.update((job.name, tool) for tool, run in case.runs.items() if run.status == "timeout")

    def _versus(self, job: Job, modes: list[str]) -> None:
        """Upstream alone climbs through the sizes. We join it at the last one that it finished."""
        halvings = 0 if job.is_exact else max(0, (job.size // _FEWEST_OPS).bit_length() - 1)
        limit, rungs = self.limit if job.is_exact else self.upstream_limit, []
        for size in (job.size >> k for k in range(halvings, -1, -1)):
            case, file = self._generate(job, size)
            run = case.runs[UPSTREAM] = self.tools.run(UPSTREAM, file, limit)
            rungs.append(case)
            before = rungs[-2:][0].runs[UPSTREAM]
            if not run.ok or run.seconds * max(2, run.seconds / before.seconds) > limit:  # as the next one would be
                break
        last = next((case for case in reversed(rungs) if case.runs[UPSTREAM].ok), rungs[0])
        self.results.cases += (case for case in rungs if case is not last)
        self._measure(last, self._generate(job, last.size)[1], modes, limit)

    def _file(self, job: Job, modes: list[str]) -> None:
        file = inputs.unpack(Path(job.input), self.tools.scratch)
        known = self.results.series("file")
        name = job.input if job.name in known else job.name
        case = Case(kind=job.kind, name=name, ops=self.tools.count_ops(file, self.limit))
        self._measure(case, file, modes, self._upstream_limit(job, modes))
        if self.upstream_limit and "analyze" in modes and case.runs["analyze"].ok:
            self._analyses(Case(kind="analysis", name=name, ops=case.ops), file, case.runs[FLOOR].seconds)
        file.unlink()

    def _analyses(self, case: Case, file: Path, floor: float) -> None:
        limits = {IN_PROCESS: self.limit, UPSTREAM: self.upstream_limit + floor}
        self._repeat(case, file, limits, self.repeat, self.tools.analysis)
        if case.runs[UPSTREAM].status == "timeout":
            case.runs[UPSTREAM].seconds -= floor
            case.runs[UPSTREAM].cpu_seconds -= floor
        self.results.cases.append(case)

    def _weights(self, job: Job, modes: list[str]) -> None:
        case, text = self._generate(job, job.size)
        limit, other = self._upstream_limit(job, modes), case.model_copy(deep=True)
        self._measure(case, text, modes, limit)
        if job.input != RESNET:
            other.name += ", bytecode"
            self._measure(other, self.tools.to_bytecode(text, self.limit), modes, limit)

    def _upstream_limit(self, job: Job, modes: list[str]) -> float:
        return 0 if "bufferize" not in modes else self.limit if job.is_exact else self.upstream_limit

    def _generate(self, job: Job, size: int) -> tuple[Case, Path]:
        file, ops = inputs.generate(job.input, size, self.seed, self.tools.scratch)
        return Case(kind=job.kind, name=job.name, size=size, ops=ops), file

    def _measure(self, case: Case, file: Path, modes: list[str], upstream_limit: float = 0) -> None:
        limits = dict.fromkeys([FLOOR, *modes], self.limit)
        self._repeat(case, file, {FLOOR: self.limit}, 1)
        if upstream_limit:
            limits[UPSTREAM] = upstream_limit + _FLOORS * case.runs[FLOOR].seconds
        self._repeat(case, file, limits, self.repeat)
        for mode in (mode for mode in modes if self.has_phases and mode in COMMANDS and case.runs[mode].ok):
            if statistics := self.tools.statistics(mode, file, self.limit):
                case.statistics[mode] = statistics
        self.results.cases.append(case)

    def _repeat(
        self,
        case: Case,
        file: Path,
        limits: Mapping[str, float],
        rounds: int,
        measure: Callable[[str, Path, float], Run] | None = None,
    ) -> None:
        """The tools take turns, so that a busy minute slows them all alike. Earlier runs count as rounds."""
        self.tools.forget_outputs()
        for done in range(rounds):
            for tool, limit in limits.items():
                before = case.runs.get(tool)
                if before is None or (before.ok and len(before.samples) <= done):
                    run = (measure or self.tools.run)(tool, file, limit)
                    case.runs[tool] = before.joined(run) if before else run
