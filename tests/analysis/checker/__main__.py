"""Long runs of the checker on random programs."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from tests.analysis.checker.campaign import flip_outcomes, unproved
from tests.fuzz.bufferizers import parse_options

_CHUNK = 50  # seeds between two reports


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.analysis.checker", description=__doc__)
    parser.add_argument("what", choices=["engine", "flips"], help="verify the engine's decisions, or flip them and run")
    parser.add_argument("--count", type=int, default=100, help="how many programs (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="the first program's seed (default: %(default)s)")
    parser.add_argument("--options", type=parse_options, default={}, help="for the engine, such as 'prove optimize'")
    parser.add_argument("--flips", type=int, default=4, help="at most so many of a program (default: %(default)s)")
    parser.add_argument("--failures", type=Path, default=Path("build/checker"), help="their folder")
    given = parser.parse_args()
    seeds, failures, counts = range(given.seed, given.seed + given.count), 0, Counter()
    for chunk in (seeds[start : start + _CHUNK] for start in range(0, len(seeds), _CHUNK)):
        if given.what == "engine":
            for seed, text in unproved(chunk, given.options).items():
                failures += 1
                print(f"seed {seed}: {text}\n", flush=True)
        else:
            found, unsound = flip_outcomes(chunk, given.flips, given.options)
            counts += found
            for program in unsound:
                failures += 1
                given.failures.mkdir(parents=True, exist_ok=True)
                path = given.failures / f"proved-but-wrong-{failures}.mlir"
                path.write_text(f"{program.text}// EXPECT: {' '.join(program.expected)}\n")
                print(path, flush=True)
    for (verdict, behaviour), count in sorted(counts.items()):
        print(f"{verdict:8} {behaviour:9} {count:6}")
    print(f"{len(seeds)} programs: {failures} {'not proved' if given.what == 'engine' else 'flips proved but wrong'}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
