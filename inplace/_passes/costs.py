"""The copies and allocations that the decisions lead to, found without rewriting anything."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from inplace._analysis.aliasing.equivalence import equivalence_sets, is_self_copy
from inplace._analysis.liveness.needed_windows import copied_bytes
from inplace._analysis.model.decisions import OutOfPlace
from inplace._analysis.model.program import MOST, Block, Control, Function, Link, Op, Operand, Program, Storage, Value
from inplace._registry import Role, hints_of, traits_of


class Measure(NamedTuple):
    """Of an op of the final IR."""

    size: int
    runs: int
    is_estimate: bool
    malloc_cause: str | None = None  # why an allocation is not in the workspace


class Charge(NamedTuple):
    op: Op
    value: Value  # it has the size of what is copied or allocated
    operand: Operand | None  # None for a result that the op allocates
    copies: bool
    allocates: bool
    is_decided: bool = False  # it is the price of a decision, rather than what the op is for
    allocation: Measure | None = None  # in the final IR, where it may have left its loops
    found: Measure | None = None  # if only the final IR shows it

    @property
    def size(self) -> int:
        """The bytes of one run. A copy may fill only a part of its buffer."""
        if self.found:
            return min(self.found.size, MOST)
        size = copied_bytes(self.operand) if self.operand and self.copies and self.is_decided else self.value.size
        return min(size, MOST)

    @property
    def runs(self) -> int:
        """In one call of the function."""
        measure = self.found if self.copies else self.allocation
        return min(measure.runs if measure else self.op.block.weight, MOST)

    @property
    def bytes(self) -> int:
        return min(self.size * self.runs, MOST)

    @property
    def allocated_bytes(self) -> int:
        if self.allocation:
            return min(self.allocation.size * self.allocation.runs, MOST)
        return min(self.value.size * self.op.block.weight * self.allocates, MOST)

    @property
    def is_estimate(self) -> bool:
        if measure := self.found if self.copies else self.allocation:
            return measure.is_estimate
        return not (self.value.type.is_static and has_known_runs(self.op.block))


def charges(program: Program, out_of_place: OutOfPlace) -> list[Charge]:
    """Copies before mere allocations, and the costliest first."""
    found: list[Charge] = []
    for function in program.functions:
        found += _out_of_place(function, out_of_place)
        found += _own_copies(function, out_of_place)
        for value in function.values:
            if value.op is not None and _is_allocated(value, value.op, out_of_place):
                found.append(Charge(value.op, value, None, copies=False, allocates=True))
    return sorted(found, key=lambda charge: (not charge.copies, -charge.bytes))


def total(found: Sequence[Charge]) -> tuple[int, int]:
    """The bytes copied, and the bytes allocated."""
    return sum(charge.bytes for charge in found if charge.copies), sum(charge.allocated_bytes for charge in found)


def _out_of_place(function: Function, out_of_place: OutOfPlace) -> Iterator[Charge]:
    for operand in function.operands:
        if operand in out_of_place and traits_of(operand.op.name).role is not Role.FREE:
            sized = operand.targets[0] if operand.access.link is Link.WINDOW else operand.value
            yield Charge(operand.op, sized, operand, copies=operand.needs, allocates=True, is_decided=True)


def _own_copies(function: Function, out_of_place: OutOfPlace) -> Iterator[Charge]:
    equivalents = cache(partial(equivalence_sets, function, out_of_place))
    for operand in function.operands:
        op, source = operand.op, None
        if operand.access.copies is not None:
            source = None if is_self_copy(operand, equivalents(), out_of_place) else operand.copy_source
        elif hints_of(op.name).copies_operands and op.results[0].needed and operand.value.size:
            source = operand
        if source is not None and source.needs:
            yield Charge(op, source.value, source, copies=True, allocates=False)


def _is_allocated(value: Value, op: Op, out_of_place: OutOfPlace) -> bool:
    if value.storage is Storage.EMPTY:
        return any(operand not in out_of_place for operand in value.uses)
    return value.storage is Storage.FRESH and op.control is not Control.CALL


def has_known_runs(block: Block) -> bool:
    cycles, counted = len(block.loops), 0
    while (op := block.region.op) is not None:
        counted += op.trips is not None
        block = op.block
    return counted == cycles
