"""What the engine returns."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field
from typing import TypeAlias

from inplace._analysis.model.program import Function, Operand, Reason
from inplace._analysis.model.summary import Summary

OutOfPlace: TypeAlias = Container[Operand]  # all other operands are in place


@dataclass(slots=True)
class Decisions:
    out_of_place: dict[Operand, Reason] = field(default_factory=dict)
    proofs: dict[Operand, Reason] = field(default_factory=dict)  # for the operands that are in place by arithmetic
    summaries: dict[Function, Summary] = field(default_factory=dict)  # of the functions that have a body
    # Those that a proof has helped. A recursive one keeps a write in its summary even if a later round drops the proof.
    proved: set[Function] = field(default_factory=set)

    def in_place(self, operand: Operand) -> bool:
        return operand not in self.out_of_place

    def is_copied(self, operand: Operand) -> bool:
        return operand.needs and operand in self.out_of_place

    def reason(self, operand: Operand) -> Reason | None:
        return self.out_of_place.get(operand) or self.proofs.get(operand)

    def summary(self, function: Function) -> Summary:
        return self.summaries.get(function) or function.declared or Summary()

    def update(self, other: Decisions) -> None:
        self.out_of_place |= other.out_of_place
        self.proofs |= other.proofs
        self.summaries |= other.summaries
        self.proved |= other.proved
