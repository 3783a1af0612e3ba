"""The arithmetic on measurements: growth, and one tool against another."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Literal

from benchmarks.results import UPSTREAM, Case, Run

Cost = Callable[[Run], float]


def seconds(run: Run) -> float:
    return run.seconds


def phase_seconds(run: Run) -> float:
    """Time without start-up, which flatters the growth of a whole command."""
    return sum(run.phases.values())


def memory(run: Run) -> float:
    return run.peak_bytes


def exponent(points: Sequence[tuple[int, float]]) -> float | None:
    """The k of cost = ops^k on the steepest step between (ops, cost) points: a fit would average a bend away."""
    steps = pairwise(sorted(point for point in points if point[1] > 0))
    slopes = [math.log(high / low) / math.log(many / few) for (few, low), (many, high) in steps if many > few]
    return max(slopes, default=None)


def growth(cases: Sequence[Case], tool: str, cost: Cost) -> float | None:
    """How many times the cost rises for ten times the ops, among the runs that finished."""
    slope = exponent([(case.ops, cost(run)) for case in cases if (run := case.runs.get(tool)) and run.ok])
    return None if slope is None else 10**slope


def time_ratio(case: Case, tool: str, base: str) -> float | None:
    """`tool` over `base`. It is a lower bound if `tool` timed out."""
    above, below = case.runs.get(tool), case.runs.get(base)
    if above and below and above.status in ("ok", "timeout") and below.ok:
        return above.seconds / below.seconds
    return None


def is_upstream_faster(case: Case, mode: str) -> Literal["yes", "no", "unknown"]:
    """It is unknown if upstream was stopped sooner than we finished."""
    ours, theirs = case.runs.get(mode), case.runs.get(UPSTREAM[mode])
    if not ours or not theirs or theirs.status in ("skipped", "failed"):
        return "no"
    if ours.ok and ours.seconds <= theirs.seconds:
        return "no"
    return "yes" if theirs.ok else "unknown"
