"""`python -m tests.analysis.simulation [COUNT [FIRST_SEED]]` lists the seeds whose decisions go wrong."""

import sys

from tests.analysis.simulation.test_simulation import failure

count, first = [*map(int, sys.argv[1:]), *(10_000, 0)[len(sys.argv) - 1 :]]
failures = [(seed, found) for seed in range(first, first + count) if (found := failure(seed))]
for seed, found in failures[:20]:
    print(f"seed {seed}: {found}")
print(f"{count} programs: {len(failures)} wrong")
sys.exit(bool(failures))
