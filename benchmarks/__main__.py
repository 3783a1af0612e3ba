"""`python -m benchmarks`: measure, then report."""

from __future__ import annotations

import argparse
import shlex
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from benchmarks import arguments, machine
from benchmarks.report import report
from benchmarks.results import Results
from benchmarks.suite import Suite
from benchmarks.tools import Tools


def main() -> int:
    """Exits with 1 if the run was interrupted or one of our commands failed. A missed target is only reported."""
    parser = arguments.parser()
    options = parser.parse_args()
    is_complete = True
    if options.from_json:
        results = Results.model_validate_json(options.from_json.read_text())
    else:
        if not shutil.which(options.mlir_opt):
            parser.error(f"cannot find {options.mlir_opt}: install mlir-22-tools, or name another with --mlir-opt")
        command = f"{parser.prog} {shlex.join(sys.argv[1:])}".strip()
        results = Results(command=command, machine=machine.describe(options.mlir_opt))
        is_complete = _measure(options, results)
    print(report(results, options.every_size))
    if options.plot and results.sized_cases():
        from benchmarks.plot import plot

        plot(results, options.plot)
    elif options.plot:
        print("no plot: no family or file was measured", file=sys.stderr)
    has_failed = any(case.runs[mode].error for case in results.cases() for mode in results.modes() if mode in case.runs)
    return int(has_failed or not is_complete)


def _measure(options: argparse.Namespace, results: Results) -> bool:
    """Fill in the results. After Ctrl-C, what was measured is kept, and the answer is False."""
    with TemporaryDirectory(prefix="inplace-benchmarks-") as scratch:
        suite = Suite(arguments.plan(options), Tools(options.mlir_opt, Path(scratch), options.repeat), results)
        try:
            with tqdm(list(suite.steps()), unit="input", disable=None) as progress:
                for label, step in progress:
                    progress.set_description(label)
                    step()
                    if options.json:
                        options.json.write_text(results.model_dump_json(indent=1, exclude_none=True) + "\n")
        except KeyboardInterrupt:
            return False
    return True


if __name__ == "__main__":
    sys.exit(main())
