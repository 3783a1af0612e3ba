"""Long runs of the checker on random programs."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from tests.analysis.checker import mutants
from tests.analysis.checker.campaign import flip_outcomes, unproved, unproved_outputs
from tests.fuzz.bufferizers import parse_options
from tests.fuzz.generator import generate
from tests.fuzz.kinds import parse_kinds

_CHUNK = 10  # seeds between two reports
_RUNS = {
    "engine": "verify the engine's decisions",
    "outputs": "bufferize with --verify",
    "flips": "flip decisions, verify those and run",
    "mutants": "mutate the output, verify it against the input and run",
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.analysis.checker", description=__doc__)
    parser.add_argument("what", choices=_RUNS, help="; ".join(f"{name}: {text}" for name, text in _RUNS.items()))
    parser.add_argument("--count", type=int, default=100, help="how many programs (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="the first program's seed (default: %(default)s)")
    parser.add_argument("--options", type=parse_options, default={}, help="for the engine, such as 'prove optimize'")
    parser.add_argument("--kinds", type=parse_kinds, default=(), help="to mix into outputs and mutants, or all")
    parser.add_argument("--flips", type=int, default=4, help="at most so many of a program (default: %(default)s)")
    parser.add_argument("--failures", type=Path, default=Path("build/checker"), help="their folder")
    given = parser.parse_args()
    seeds, failures, counts, done = range(given.seed, given.seed + given.count), 0, Counter(), 0
    is_plain = given.what in ("engine", "outputs")
    try:
        for chunk in (seeds[start : start + _CHUNK] for start in range(0, len(seeds), _CHUNK)):
            if is_plain:
                for seed, text in _unproved(given, chunk).items():
                    failures += 1
                    print(f"seed {seed}: {text}\n", flush=True)
            else:
                found, unsound = _mutate(given, chunk)
                counts += found
                for text in unsound:
                    failures += 1
                    given.failures.mkdir(parents=True, exist_ok=True)
                    (path := given.failures / f"proved-but-wrong-{failures}.mlir").write_text(text)
                    print(path, flush=True)
            done += len(chunk)
    except KeyboardInterrupt:
        print("interrupted")
    for key, count in sorted(counts.items()):
        print(*(f"{word:17}" for word in key), f"{count:6}")
    print(f"{done} programs: {failures} {'not proved' if is_plain else f'of {counts.total()} proved but wrong'}")
    return 1 if failures or done < len(seeds) else 0


def _unproved(given: argparse.Namespace, seeds: range) -> dict[int, str]:
    if given.what == "engine":
        return unproved(seeds, given.options)
    return unproved_outputs(seeds, given.options, given.kinds)


def _mutate(given: argparse.Namespace, seeds: range) -> tuple[Counter, list[str]]:
    if given.what == "flips":
        counts, programs = flip_outcomes(seeds, given.flips, given.options)
        return counts, [f"{program.text}// EXPECT: {' '.join(program.expected)}\n" for program in programs]
    counts, found = mutants.outcomes({seed: generate(seed, given.kinds) for seed in seeds}, given.options)
    return counts, [f"// {each.mutation}\n{each.program.text}// -----\n{each.original}" for each in found]


if __name__ == "__main__":
    sys.exit(main())
