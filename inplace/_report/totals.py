"""Sums of copies and allocations, in the words that the terminal and the page share."""

from __future__ import annotations

from collections.abc import Sequence

from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import MOST
from inplace._passes import costs
from inplace._passes.costs import Charge
from inplace._report import words


def amount(count: int, charges: Sequence[Charge]) -> str:
    return "about " * (count < MOST and any(charge.is_estimate for charge in charges)) + words.size(count)


def price(charge: Charge) -> str:
    total = amount(charge.bytes, [charge])
    return total if charge.runs == 1 else f"{total}: {charge.runs:,} times {words.size(charge.size)}"


def copies(charges: Sequence[Charge]) -> str:
    found = [charge for charge in charges if charge.copies]
    return f"{words.counted(len(found), 'copy', 'copies')} of {amount(costs.total(found)[0], found)}"


def allocations(charges: Sequence[Charge]) -> str:
    found = [charge for charge in charges if charge.allocates]
    return f"{words.counted(len(found), 'allocation')} of {amount(costs.total(found)[1], found)}"


def summary(charges: Sequence[Charge]) -> str:
    return f"{copies(charges)}, {allocations(charges)}"


def by_cause(charges: Sequence[Charge], decisions: Decisions) -> dict[str, list[Charge]]:
    """The costliest cause first."""
    causes: dict[str, list[Charge]] = {}
    for charge in charges:
        causes.setdefault(words.charge_cause(charge, decisions), []).append(charge)
    return dict(sorted(causes.items(), key=lambda item: costs.total(item[1]), reverse=True))


def scope(function: str | None, line: int | None, whole: Sequence[Charge]) -> str:
    """What the totals leave out, if anything."""
    filters = [f"@{function}"] * (function is not None) + [f"line {line}"] * (line is not None)
    return f"only {', '.join(filters)}; the whole file has {summary(whole)}" if filters else ""
