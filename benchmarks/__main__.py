"""`python -m benchmarks`: measure, then report."""

from __future__ import annotations

import argparse
import compileall
import shlex
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError
from tqdm import tqdm

import inplace._analysis
from benchmarks import arguments, machine
from benchmarks.report import report
from benchmarks.results import FLOOR, UPSTREAM, Results
from benchmarks.suite import Suite
from benchmarks.tools import Tools


def main() -> int:
    """Exits with 1 if the run was interrupted or one of our commands failed. A missed target is only reported."""
    parser = arguments.parser()
    options = parser.parse_args()
    is_complete = True
    if options.from_json:
        try:
            results = Results.model_validate_json(options.from_json.read_bytes())
        except (OSError, ValidationError):
            parser.error(f"cannot read {options.from_json} as what --json writes")
    else:
        if not shutil.which(options.mlir_opt):
            parser.error(f"cannot find {options.mlir_opt}: install mlir-22-tools, or name another with --mlir-opt")
        command = f"{parser.prog} {shlex.join(sys.argv[1:])}".strip()
        results = Results(command=command, machine=machine.describe(options.mlir_opt))
        is_complete = _measure(options, results)
    results = results.by_cpu_time() if options.cpu else results
    print(report(results, options.every_size))
    if options.plot and results.of("family"):
        from benchmarks.plot import plot

        plot(results, options.plot)
    elif options.plot:
        print("no plot: no family was measured", file=sys.stderr)
    return int(any(case.errors().keys() - {FLOOR, UPSTREAM} for case in results.cases) or not is_complete)


def _measure(options: argparse.Namespace, results: Results) -> bool:
    """Fill in the results. After Ctrl-C, what was measured is kept, and the answer is False."""
    for folder in (*inplace.__path__, *inplace._analysis.__path__):
        compileall.compile_dir(folder, quiet=2)  # as an install does; a checkout may never cache its bytecode
    with TemporaryDirectory(prefix="inplace-benchmarks-") as scratch:
        tools = Tools(options.mlir_opt, Path(scratch), options.options, options.upstream_options)
        suite = Suite(
            tools, results, options.limit, options.upstream_limit, options.repeat, options.seed, options.phases
        )
        try:
            with tqdm(arguments.plan(options).jobs(), unit="input", disable=None) as progress:
                for job, modes in progress:
                    progress.set_description(f"{job.name} {job.size or ''}")
                    suite.do(job, modes)
                    if options.json:
                        options.json.write_text(results.model_dump_json(indent=1, exclude_none=True) + "\n")
        except KeyboardInterrupt:
            return False
    return True


if __name__ == "__main__":
    sys.exit(main())
