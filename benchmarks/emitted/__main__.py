"""Run the code that comes out beside One-Shot Bufferize's, and report time, peak memory and bytes written."""

from __future__ import annotations

import argparse
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from pathlib import Path

from pydantic import TypeAdapter

from benchmarks import machine
from benchmarks.emitted import compiling, report
from benchmarks.emitted.measuring import Row, Settings, measure
from benchmarks.emitted.pipelines import OPTION_SETS, Comparison
from benchmarks.emitted.programs import NETWORKS, QUICK, SCHEDULES, STEPS, Program
from inplace import InplaceError
from tests.support.tools import CC, MLIR_OPT


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.emitted", description=__doc__)
    add = parser.add_argument
    add("programs", nargs="*", metavar="PROGRAM", help=f"a file, or one of {', '.join(STEPS + NETWORKS)}")
    add("--full", action="store_true", help="every step and network, large and not, under every schedule")
    add("--large", action="store_true", help="the steps and networks at sizes beyond a second-level cache")
    add("--schedule", action="append", choices=SCHEDULES, help="tile the programs first; may be repeated")
    add("--options", action="append", help=f"ours, as in 'optimize arena'; may be repeated (default: {OPTION_SETS})")
    add("--entry", help="the function to call (default: the first public one)")
    add("--dynamic-size", type=int, default=64, metavar="N", help="each `?` of an input (default: %(default)s)")
    add("--seconds", type=float, default=2, help="CPU seconds of runs for a row (default: %(default)s)")
    add("--no-writes", action="store_true", help="do not count the bytes written, which takes a build of its own")
    add("--cache", type=Path, default=Path(".cache/emitted"), help="for compiled code (default: %(default)s)")
    add("--json", type=Path, help="write every run's time here")
    return parser


def _programs(given: argparse.Namespace) -> list[Program]:
    found = []
    for source in given.programs or (STEPS + NETWORKS if given.full else QUICK):
        program = Program(source, dynamic_size=given.dynamic_size)
        schedules = given.schedule or (list(SCHEDULES) if given.full else ["untiled"])
        is_ours = source in STEPS + NETWORKS
        sized = program.enlarged() if given.large and is_ours else program
        found += [sized._replace(schedule=schedule) for schedule in schedules]
        found += [program.enlarged()] * (given.full and is_ours and not given.large)
    return found


def _row(program: Program, comparison: Comparison, settings: Settings) -> Row:
    """In a process of its own, so that a crash costs one row, and no heap is left from another."""
    try:
        with ProcessPoolExecutor(1, get_context("fork")) as pool:
            return pool.submit(_attempt, program, comparison, settings).result()
    except BrokenProcessPool:
        return Row(program=program.name, comparison=comparison.name, error="it crashed")


def _attempt(program: Program, comparison: Comparison, settings: Settings) -> Row:
    try:
        return measure(program, comparison, settings)
    except Exception as error:  # whichever tool refuses the input
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        return Row(program=program.name, comparison=comparison.name, error=cause[:200].replace("|", "\\|"))


def main(argv: list[str] | None = None) -> int:
    """Exits with 1 if a row failed. A missed target is only reported."""
    parser = _parser()
    given = parser.parse_args(argv)
    for tool in (MLIR_OPT, compiling.TRANSLATE, compiling.OPT, compiling.LLC, CC):
        if not shutil.which(tool):
            parser.error(f"cannot find {tool}: install mlir-22-tools, llvm-22 and a C compiler")
    try:
        comparisons = [Comparison.of(name) for name in given.options or OPTION_SETS]
    except InplaceError as error:
        parser.error(str(error).removeprefix("error: "))
    settings, rows = Settings(given.cache, given.seconds, given.entry, not given.no_writes), []
    for program in _programs(given):
        for comparison in comparisons:
            rows.append(_row(program, comparison, settings))
            print(f"{comparison.name}: {' | '.join(report.cells(rows[-1]))}", file=sys.stderr, flush=True)
            if given.json:
                given.json.write_bytes(TypeAdapter(list[Row]).dump_json(rows))
    print(machine.describe(MLIR_OPT))
    for comparison in comparisons:
        print("\n" + report.table(comparison, [row for row in rows if row.comparison == comparison.name]))
    return int(any(row.error for row in rows))


if __name__ == "__main__":
    sys.exit(main())
