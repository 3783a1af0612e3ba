"""Bufferizes random programs under several options and analysis orders, runs them and checks what they print."""

import argparse
import functools
import multiprocessing
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.fuzz.bufferizers import ours, parse_options, upstream
from tests.fuzz.campaign import BATCH, Campaign, Finding, Results, check_seeds, report
from tests.fuzz.costs import COST_LEVELS
from tests.fuzz.kinds import KINDS, parse_kinds
from tests.fuzz.tally import tally
from tests.support.levels import LEVELS


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="how many programs (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="the first program's seed (default: %(default)s)")
    parser.add_argument("--kinds", type=parse_kinds, default=(), help=f"to mix in: all, or some of {','.join(KINDS)}")
    parser.add_argument("--options", type=parse_options, action="append", help="such as 'prove arena'; may be repeated")
    parser.add_argument("--levels", action="store_true", help="no option, each of the four alone, and all")
    parser.add_argument("--one-order", action="store_true", help="give a program one analysis order, not all four")
    parser.add_argument("--tiled", action="store_true", help="tile, fuse, vectorize and CSE each program first")
    parser.add_argument("--costs", action="store_true", help="compare the bytes copied with upstream's and by level")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes (default: %(default)s)")
    parser.add_argument("--failures", type=Path, default=Path("build/fuzz"), help="their folder (default: %(default)s)")
    parser.add_argument("--shrink", type=int, default=5, metavar="N", help="shrink N failures (default: %(default)s)")
    parser.add_argument("--upstream", action="store_true", help="test mlir-opt's One-Shot Bufferize instead")
    return parser.parse_args()


def _varied_first(findings: list[Finding]) -> list[Finding]:
    """One failure of each symptom comes before any second, so that shrinking the first few shows the most."""
    seen: Counter[tuple[str, str]] = Counter()

    def repeats(finding: Finding) -> int:
        seen[finding.failure.symptom] += 1
        return seen[finding.failure.symptom]

    return sorted(findings, key=repeats)


def main() -> int:
    arguments = _parse_arguments()
    option_sets = [*(arguments.options or []), *(LEVELS.values() if arguments.levels else [])]
    option_sets = option_sets or (COST_LEVELS if arguments.costs else [{}])
    bufferize = upstream if arguments.upstream else ours
    campaign = Campaign(
        option_sets, arguments.kinds, not arguments.one_order, bufferize, arguments.tiled, arguments.costs
    )
    seeds = range(arguments.seed, arguments.seed + arguments.count)
    batches = [seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH)]
    results = Results()
    # Unlike a forked worker, a spawned one runs its exit handlers, which remove its temporary files.
    with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn")) as pool:
        for found in pool.map(functools.partial(check_seeds, campaign=campaign), batches):
            results.kinds |= found.kinds
            results.findings += found.findings
            for finding in found.findings:
                print(f"seed {finding.seed}: {': '.join(finding.failure.symptom)}", flush=True)
        reports = {
            f"{finding.failure.sort}-{finding.seed}.mlir": pool.submit(
                report, finding, campaign, shrunk=rank < arguments.shrink
            )
            for rank, finding in enumerate(_varied_first(results.findings))
        }
        for rank, (name, text) in enumerate(reports.items()):
            arguments.failures.mkdir(parents=True, exist_ok=True)
            (arguments.failures / name).write_text(text.result())
            if rank < arguments.shrink:
                print(f"shrunk: {arguments.failures / name}", flush=True)
    print(*tally(results), sep="\n")
    return 1 if results.findings else 0


if __name__ == "__main__":
    sys.exit(main())
