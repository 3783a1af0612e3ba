"""The table that ends a campaign."""

from collections.abc import Iterator

from tests.fuzz.campaign import Results
from tests.fuzz.checking import FAILURES

_SEEDS_SHOWN = 6


def tally(results: Results) -> Iterator[str]:
    """A row for each kind, and one for all programs. A failure counts for every kind that its program holds."""
    kinds = sorted(frozenset().union(*results.kinds.values()))
    rows = {kind: {seed for seed, held in results.kinds.items() if kind in held} for kind in kinds}
    yield _row("kind", ["programs", *FAILURES], "seeds")
    for name, seeds in (rows | {"all": set(results.kinds)}).items():
        findings = [finding for finding in results.findings if finding.seed in seeds]
        counts = [sum(finding.failure.kind == failure for finding in findings) for failure in FAILURES]
        failing = list(dict.fromkeys(str(finding.seed) for finding in findings))
        yield _row(
            name, [len(seeds), *counts], " ".join(failing[:_SEEDS_SHOWN] + ["..."] * (len(failing) > _SEEDS_SHOWN))
        )


def _row(name: str, cells: list[object], seeds: str) -> str:
    return f"{name:<14}{''.join(f'{cell:>9}' for cell in cells)}  {seeds}".rstrip()
