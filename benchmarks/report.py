"""The results as Markdown, compact enough for a page of the docs."""

from __future__ import annotations

import math
from collections.abc import Sequence

from benchmarks import targets
from benchmarks.families.constants import MEGABYTE
from benchmarks.markdown import ABSENT, count, duration, number, section
from benchmarks.ratios import growth, is_upstream_faster, memory, phase_seconds, seconds, time_ratio
from benchmarks.results import BINDINGS, FLOOR, IN_PROCESS, MODES, UPSTREAM, Case, Results, Run

_PHASES = ("parse", "read", "optimize", "decide", "annotate", "rewrite", "memory", "print")
_MISSES_SHOWN = 4


def report(results: Results, every_size: bool = False) -> str:
    """Unless `every_size` is set, a family has one row: that of its largest size."""
    largest = [cases[-1] for cases in results.families.values()] + results.files
    cases = results.sized_cases() if every_size else largest
    sections = [
        f"`{results.command}`\n\n{results.machine}",
        _targets(results),
        _times(cases),
        _growth(results),
        _upstream_wins(results),
        _analyses(results),
        *(_phases(mode, cases) for mode in results.modes()),
        _constants(results),
        _startup(results),
        _failures(results),
    ]
    return "\n\n".join(filter(None, sections))


def _targets(results: Results) -> str:
    def cell(sample: targets.Sample, unit: str) -> str:
        value = "unfinished" if sample.value is None else number(sample.value, unit)
        return f"{'> ' if sample.is_lower_bound else ''}{value} ({sample.where})"

    rows = []
    for target in targets.judge(results):
        misses = target.misses()
        worst = [cell(sample, target.unit) for sample in misses[:_MISSES_SHOWN] or target.ranked()[:1]]
        bound = f"{'≥' if target.is_minimum else '≤'} {target.bound:,}{target.unit}"
        verdict = f"**{target.verdict()}** in {len(misses)} of {len(target.samples)}" if misses else target.verdict()
        rows.append([target.what, bound, ", ".join(worst) or ABSENT, verdict])
    note = "`full` is `bufferize --optimize --dealloc --arena`. The floor is `mlir-opt` parsing and printing."
    return section("Targets", note, ["what", "target", "worst measured", "verdict"], rows)


def _tools(cases: Sequence[Case]) -> list[str]:
    return [tool for tool in (FLOOR, *MODES, *UPSTREAM.values()) if any(tool in case.runs for case in cases)]


def _with_floor(case: Case, tool: str) -> str:
    run = case.runs.get(tool)
    ratio = time_ratio(case, tool, FLOOR) if run and run.ok and tool in MODES else None
    return duration(run) + (f" ({ratio:.1f}x)" if ratio else "")


def _times(cases: Sequence[Case]) -> str:
    tools = _tools(cases)
    note = (
        "Seconds for the whole command, and its ratio to the floor. `> N`: stopped at the time limit."
        " `skipped`: stopped at a smaller size."
    )
    rows = ([case.name, count(case.ops), *(_with_floor(case, tool) for tool in tools)] for case in cases)
    return section("Time", note, ["input", "ops", *tools], rows)


def _with_exponent(factor: float | None) -> str:
    return ABSENT if factor is None else f"{factor:,.1f} (n^{math.log10(factor):.2f})"


def _growth(results: Results) -> str:
    def cell(cases: Sequence[Case], tool: str) -> str:
        whole = growth(cases, tool, seconds)
        if whole is None or tool not in MODES:
            return _with_exponent(whole)
        phases = _with_exponent(growth(cases, tool, phase_seconds))
        return f"{whole:.1f} / {phases} / {growth(cases, tool, memory):.1f}"

    tools = _tools(results.sized_cases())
    note = (
        "The factor for ten times the ops, on the steepest step between two sizes that finished, with its exponent."
        " For our commands: whole time / time in the phases, without start-up / peak memory."
    )
    series = {family: cases for family, cases in results.families.items() if len(cases) > 1}
    rows = ([family, *(cell(cases, tool) for tool in tools)] for family, cases in series.items())
    return section("Growth", note, ["family", *tools], rows)


def _upstream_wins(results: Results) -> str:
    def cell(cases: Sequence[Case], mode: str) -> str:
        answers = [(case.size, is_upstream_faster(case, mode)) for case in cases]
        sizes = [f"{size:,}{'?' if answer == 'unknown' else ''}" for size, answer in answers if answer != "no"]
        return "; ".join(sizes) or "none"

    modes = [mode for mode, tool in UPSTREAM.items() if tool in _tools(results.sized_cases())]
    series = [*results.families.values(), *([case] for case in results.files)] if modes else []
    # Inputs with the same answer share a row.
    names: dict[tuple[str, ...], list[str]] = {}
    for cases in series:
        names.setdefault(tuple(cell(cases, mode) for mode in modes), []).append(cases[0].name)
    note = "Sizes in ops, by the whole command. `?`: upstream was stopped before we had finished."
    rows = ([", ".join(inputs), *cells] for cells, inputs in names.items())
    return section("Where upstream is faster", note, ["inputs", *modes], rows)


def _analyses(results: Results) -> str:
    rows = []
    for case in results.analyses:
        theirs = case.runs.get(UPSTREAM["analyze"])
        bound = "> " if theirs and theirs.status == "timeout" else ""
        ratio = bound + number(time_ratio(case, UPSTREAM["analyze"], IN_PROCESS), "x")
        rows.append([case.name, count(case.ops), duration(case.runs[IN_PROCESS]), duration(theirs), ratio])
    note = "Seconds for `inplace.analyze` on a live module, and for upstream's pass by `--mlir-timing`."
    return section("The analysis alone", note, ["input", "ops", "ours", "upstream", "speed-up"], rows)


def _phases(mode: str, cases: Sequence[Case]) -> str:
    finished = [(case, run) for case in cases if (run := case.runs.get(mode)) and run.ok]
    seen = dict.fromkeys(phase for _, run in finished for phase in run.phases)
    phases = [phase for phase in _PHASES if phase in seen] + [phase for phase in seen if phase not in _PHASES]

    def row(case: Case, run: Run) -> list[str]:
        times = [f"{run.phases.get(phase, 0) / case.ops * 1e6:.1f}" for phase in phases]
        counts = [run.peak_bytes // MEGABYTE, run.peak_bytes // case.ops, run.in_place, run.out_of_place, run.copies]
        return [case.name, count(case.ops), *times, *map(count, counts)]

    header = ["input", "ops", *phases, "peak MB", "B an op", "in place", "out of place", "copies"]
    return section(f"`{mode}` by phase", "Phases in µs an op.", header, (row(*each) for each in finished))


def _constants(results: Results) -> str:
    def cell(case: Case, tool: str) -> str:
        run = case.runs[tool]
        return _with_floor(case, tool) + (f" / {run.peak_bytes // MEGABYTE:,}" if run.ok else "")

    tools = _tools(results.constants)
    rows = ([case.name, count(case.size), *(cell(case, tool) for tool in tools)] for case in results.constants)
    return section("Constants", "Seconds (ratio to the floor) / peak MB.", ["input", "MB", *tools], rows)


def _startup(results: Results) -> str:
    if not results.startup:
        return ""
    tools = [BINDINGS, *results.modes()]
    row = [duration(results.startup.runs[tool]) for tool in tools]
    return section("Start-up", "Seconds on a file of 20 lines.", tools, [row])


def _failures(results: Results) -> str:
    failed: dict[str, list[str]] = {}
    for case in results.cases():
        for tool, run in case.runs.items():
            if run.error:
                failed.setdefault(run.error.replace("|", r"\|"), []).append(f"{tool} on {case.name} {case.size:,}")
    rows = ([runs[0], count(len(runs)), error] for error, runs in failed.items())
    return section("Failures", "Runs with the same message share a row.", ["first run", "runs", "message"], rows)
