"""The rows as tables in Markdown."""

from __future__ import annotations

import shlex
import statistics
from collections.abc import Sequence
from itertools import chain

from benchmarks.emitted.measuring import Ratio, Row
from benchmarks.emitted.pipelines import Comparison
from benchmarks.markdown import ABSENT, count, number, section
from inplace._cli.arguments import flags_for

TARGET = 1.03
_HEADER = [
    "program",
    "ms: upstream",
    "ours",
    "ratio",
    "spread",
    "peak: upstream",
    "ours",
    "written: upstream",
    "ours",
]


def table(comparison: Comparison, rows: Sequence[Row]) -> str:
    ours, theirs = shlex.join(flags_for(comparison.options)), shlex.join(comparison.upstream_passes())
    note = f"Ours: `{ours}`.\nUpstream: `{theirs}`.\n\n{_summary(rows)}"
    return section(f"Options: {comparison.name}", note, _HEADER, map(cells, rows))


def cells(row: Row) -> list[str]:
    if not (row.upstream and row.ours):
        return [row.program, f"failed: {row.error}", *[ABSENT] * (len(_HEADER) - 2)]
    sides, (median, low, high) = (row.upstream, row.ours), Ratio.of(row.ours, row.upstream)
    return [
        row.program + " (its results hold NaNs)" * row.has_nans,
        *(number(1000 * statistics.median(chain(*side.seconds))) for side in sides),
        f"{median:.2f}",
        f"{low:.2f} to {high:.2f}",
        *(count(side.peak_bytes) for side in sides),
        *(count(side.written_bytes) for side in sides),
    ]


def _summary(rows: Sequence[Row]) -> str:
    ratios = {row.program: Ratio.of(row.ours, row.upstream).median for row in rows if row.ours and row.upstream}
    if not ratios:
        return "Nothing was measured."
    worst, over = max(ratios, key=ratios.__getitem__), sum(ratio > TARGET for ratio in ratios.values())
    return (
        f"Geometric mean {statistics.geometric_mean(ratios.values()):.2f}; worst {ratios[worst]:.2f} ({worst});"
        f" {over} of {len(ratios)} above {TARGET}."
    )
