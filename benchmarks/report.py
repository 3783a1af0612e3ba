"""The results as Markdown, compact enough for a page of the docs."""

from __future__ import annotations

import math
import statistics
from collections.abc import Collection, Sequence

from benchmarks.families.constants import MEGABYTE
from benchmarks.markdown import ABSENT, count, duration, number, section
from benchmarks.ratios import cpu_seconds, growth, memory, ratio, seconds
from benchmarks.results import BINDINGS, CHECKS, COMMANDS, FLOOR, IN_PROCESS, MODES, UPSTREAM, Case, Results
from benchmarks.targets import MILLION, TARGETS
from benchmarks.tools import FULL

_PHASES = ("parse", "read", "optimize", "decide", "annotate", "rewrite", "memory", "print")
_MISSES_SHOWN = 4


def report(results: Results, every_size: bool = False) -> str:
    """Unless `every_size` is set, an input has one row in a table: that of its largest size."""

    def rows(cases: Sequence[Case], tools: Collection[str]) -> list[Case]:
        chosen = [case for case in cases if not case.runs.keys().isdisjoint(tools)]
        return chosen if every_size else list({case.name: case for case in chosen}.values())

    sized = [case for case in results.of("family") if case.size < MILLION] + results.of("file")
    versus = [case for case in results.of("versus") + results.of("file", "weights") if UPSTREAM in case.runs]
    sections = [
        f"`{results.command}`\n\n{results.machine} {_method(results)}",
        _targets(results),
        _upstream(rows(versus, [UPSTREAM] if every_size else ["bufferize"]), results),
        _times(rows([case for case in sized if not _only_checks(case)], COMMANDS), results),
        _checks(rows(sized, CHECKS), results),
        _analyses(results),
        _large([case for case in results.of("family") if case.size >= MILLION]),
        _weights(results.of("weights")),
        *(_phases(mode, rows(results.of("family", "file", "weights"), [mode])) for mode in COMMANDS),
        _failures(results),
    ]
    return "\n\n".join(filter(None, sections))


def _only_checks(case: Case) -> bool:
    """Then `analyze` is there to compare them with."""
    return bool(_tools([case], CHECKS)) and _tools([case], COMMANDS) == ["analyze"]


def _method(results: Results) -> str:
    clock = "CPU" if results.clock == "cpu" else "wall"
    text = f"Times are {clock} seconds of whole commands"
    repeats = [run.samples for case in results.cases if case.kind != "start-up" for run in case.runs.values()]
    if spreads := [max(samples) / min(samples) - 1 for samples in repeats if len(samples) > 1 and min(samples)]:
        text += f", the least of {max(map(len, repeats))} interleaved runs. The slowest took"
        text += f" {statistics.median(spreads):.0%} longer in the median case, and at most {max(spreads):.0%}"
    for case in results.of("start-up"):
        times = ", ".join(f"`{mode}` takes {duration(case.runs[mode])}" for mode in _tools([case], MODES))
        text += f". Importing the bindings takes {duration(case.runs[BINDINGS])}"
        text += f"; on a file of 20 lines {times}" if times else ""
    return f"{text}."


def _targets(results: Results) -> str:
    rows = []
    for target in (target for target in TARGETS if target.samples(results)):
        shown = target.misses(results)[:_MISSES_SHOWN] or target.samples(results)[:1]
        worst = (f"{'unfinished' if value is None else number(value, target.unit)} ({name})" for name, value in shown)
        rows.append([target.what, f"≤ {target.bound:,}{target.unit}", ", ".join(worst), target.verdict(results)])
    note = f"`full` is `bufferize {' '.join(FULL)}`. The floor is `mlir-opt` parsing and printing."
    if missing := dict.fromkeys(target.group for target in TARGETS if not target.samples(results)):
        note += f" `--targets {','.join(missing)}` measures the others."
    return section("Targets", note, ["what", "target", "worst measured", "verdict"], rows)


def _tools(cases: Sequence[Case], among: Sequence[str]) -> list[str]:
    return [tool for tool in among if any(tool in case.runs for case in cases)]


def _over(case: Case, tool: str, base: str) -> str:
    factor = ratio(case, tool, base) if tool != base else None
    return duration(case.runs.get(tool)) + (f" ({factor:.1f}x)" if factor else "")


def _exponent(cases: Sequence[Case], tools: Sequence[str]) -> str:
    factors = [factor for tool in tools if (factor := growth(cases, tool))]
    return f"n^{math.log10(max(factors)):.2f}" if factors else ABSENT


def _upstream(cases: Sequence[Case], results: Results) -> str:
    def row(case: Case) -> list[str]:
        times = [duration(case.runs.get(tool)) for tool in (UPSTREAM, "bufferize")]
        factors = [ratio(case, "bufferize", UPSTREAM, cost) for cost in costs.values()]
        rungs = [each for each in results.series("versus").get(case.name, ()) if each.size <= case.size]
        return [case.name, count(case.ops), *times, *map(number, factors), _exponent(rungs[-2:], [UPSTREAM])]

    costs = {"ours over upstream": seconds, "in CPU time": cpu_seconds, "in memory": memory}
    if results.clock == "cpu":
        del costs["in CPU time"]
    note = (
        "`bufferize` beside `--one-shot-bufferize`. A family is doubled until upstream nears its time limit, and its"
        " growth is that of the last step. `> N`: stopped at the limit."
    )
    header = ["input", "ops", "upstream", "ours", *costs, "upstream's growth"]
    return section("Against upstream", note, header, map(row, cases))


def _table(title: str, note: str, cases: Sequence[Case], results: Results, base: str, modes: Sequence[str]) -> str:
    def row(case: Case) -> list[str]:
        series = results.series("family").get(case.name, []) if case.kind == "family" else []
        return [case.name, count(case.ops), *(_over(case, tool, base) for tool in tools), _exponent(series, modes)]

    tools = _tools(cases, [base, *modes])
    return section(title, note, ["input", "ops", *tools, "growth"], map(row, cases))


def _times(cases: Sequence[Case], results: Results) -> str:
    note = "Seconds, and the ratio to the floor. Growth is the steepest of any command between two sizes."
    return _table("Whole commands", note, cases, results, FLOOR, COMMANDS)


def _checks(cases: Sequence[Case], results: Results) -> str:
    note = "Seconds, and the ratio to `analyze`."
    if _tools(cases, ("same-as", "memory", "full-verify")):
        note += " `same-as` and `memory` check the output of `full`, and `full-verify` is `full` with `--verify`."
    return _table("Checks and explanations", note, cases, results, "analyze", CHECKS)


def _analyses(results: Results) -> str:
    def row(case: Case) -> list[str]:
        ours, theirs = case.runs[IN_PROCESS], case.runs[UPSTREAM]
        factor = number(theirs.seconds / ours.seconds, "x") if ours.ok and not theirs.error else ABSENT
        bound = "> " if ours.ok and theirs.status == "timeout" else ""
        return [case.name, count(case.ops), duration(ours), duration(theirs), bound + factor]

    note = "Seconds for `inplace.analyze` on a live module, and for upstream's pass by `--mlir-timing`."
    header = ["input", "ops", "ours", "upstream", "speed-up"]
    return section("The analysis alone", note, header, map(row, results.of("analysis")))


def _with_memory(title: str, unit: str, cases: Sequence[Case], divisors: Sequence[int]) -> str:
    def cell(case: Case, tool: str, divisor: int) -> str:
        run = case.runs.get(tool)
        return _over(case, tool, FLOOR) + (f" / {run.peak_bytes // divisor:,}" if run and run.ok else "")

    tools = _tools(cases, (FLOOR, *MODES, UPSTREAM))
    rows = ([case.label, *(cell(case, tool, by) for tool in tools)] for case, by in zip(cases, divisors, strict=True))
    return section(title, f"Seconds (ratio to the floor) / peak {unit}.", ["input", *tools], rows)


def _large(cases: Sequence[Case]) -> str:
    return _with_memory("A million ops", "bytes an op", cases, [case.ops for case in cases])


def _weights(cases: Sequence[Case]) -> str:
    return _with_memory("Weights", "MB", cases, [MEGABYTE] * len(cases))


def _phases(mode: str, cases: Sequence[Case]) -> str:
    cases = [case for case in cases if mode in case.statistics]
    seen = dict.fromkeys(phase for case in cases for phase in case.statistics[mode].seconds)
    phases = [phase for phase in _PHASES if phase in seen] + [phase for phase in seen if phase not in _PHASES]

    def row(case: Case) -> list[str]:
        found = case.statistics[mode]
        times = [f"{found.seconds.get(phase, 0) / case.ops * 1e6:.1f}" for phase in phases]
        counts = [case.runs[mode].peak_bytes // MEGABYTE, found.in_place, found.out_of_place, found.copies]
        return [case.name, count(case.ops), *times, *map(count, counts)]

    header = ["input", "ops", *phases, "peak MB", "in place", "out of place", "copies"]
    return section(f"`{mode}` by phase", "Phases in µs an op.", header, map(row, cases))


def _failures(results: Results) -> str:
    failed = ((case, errors) for case in results.cases if (errors := case.errors()))
    rows = ([case.label, ", ".join(errors), next(iter(errors.values())).replace("|", r"\|")] for case, errors in failed)
    return section("Failures", "With the message of the first.", ["input", "what failed", "message"], rows)
