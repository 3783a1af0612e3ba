"""Group the copies and allocations by their cause."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Op, Value
from inplace._passes.costs import Charge
from inplace._report import words
from inplace._report.listing import Listing

_MIN_REPEATS = 4  # causes of one shape are one finding from this many on, as in the layers of a network


@dataclass(eq=False)
class CostFinding:
    charges: list[Charge]  # the costliest first, which stands for them all
    causes: int = 1
    remedies: list[str] | None = None  # None until they have been tried

    @property
    def bytes(self) -> int:
        return sum(charge.bytes for charge in self.charges)


def select(listing: Listing, function: str | None = None, line: int | None = None) -> list[Charge]:
    """The charges in a function, or those in which a line takes part."""
    return [
        charge
        for charge in listing.charges
        if function in (None, listing.function_of(charge.value).name)
        and (line is None or line in _lines(charge, listing))
    ]


def _lines(charge: Charge, listing: Listing) -> set[int]:
    operands = [charge.operand] if charge.operand else []
    if charge.operand and charge.is_decided and (subject := words.subject(charge.operand, listing.decisions)):
        operands += [subject[0], *([subject[2]] if subject[2] else [])]
    offsets = [listing.offset(charge.op)]
    for operand in operands:
        offsets += listing.offset(operand.op), listing.use(operand).start
    return {listing.position(offset)[0] for offset in offsets}


def group(charges: list[Charge], decisions: Decisions) -> list[CostFinding]:
    """Keeps the order: copies first, and the costliest first."""
    shapes: dict[Hashable, dict[Value | Op, list[Charge]]] = {}
    for charge in charges:
        subject = words.subject(charge.operand, decisions) if charge.operand and charge.is_decided else None
        definer = subject and subject[1].op and subject[1].op.name
        malloc_cause = charge.allocation and charge.allocation.malloc_cause
        shape = (charge.copies, words.charge_cause(charge, decisions), charge.op.name, definer, malloc_cause)
        shapes.setdefault(shape, {}).setdefault(subject[1] if subject else charge.op, []).append(charge)
    findings: list[CostFinding] = []
    for causes in shapes.values():
        if len(causes) < _MIN_REPEATS:
            findings += map(CostFinding, causes.values())
        else:
            findings.append(CostFinding([charge for same in causes.values() for charge in same], len(causes)))
    return sorted(findings, key=lambda finding: (not finding.charges[0].copies, -finding.bytes))
