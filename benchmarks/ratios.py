"""The arithmetic on measurements: growth, and one tool against another."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

from benchmarks.results import Case, Run

Cost = Callable[[Run], float]


def seconds(run: Run) -> float:
    return run.seconds


def cpu_seconds(run: Run) -> float:
    return run.cpu_seconds


def memory(run: Run) -> float:
    return run.peak_bytes


def exponent(points: Sequence[tuple[int, float]]) -> float | None:
    """The k of cost = ops^k on the steepest step between (ops, cost) points: a fit would average a bend away."""
    steps = pairwise(sorted(point for point in points if point[1] > 0))
    slopes = [math.log(high / low) / math.log(many / few) for (few, low), (many, high) in steps if many > few]
    return max(slopes, default=None)


def growth(cases: Sequence[Case], tool: str, cost: Cost = seconds) -> float | None:
    """How many times the cost rises for ten times the ops, among the runs that finished."""
    slope = exponent([(case.ops, cost(run)) for case in cases if (run := case.runs.get(tool)) and run.ok])
    return None if slope is None else 10**slope


def ratio(case: Case, tool: str, base: str, cost: Cost = seconds) -> float | None:
    """`tool` over `base`, if both finished."""
    above, below = case.runs.get(tool), case.runs.get(base)
    return cost(above) / cost(below) if above and below and above.ok and below.ok and cost(below) else None
