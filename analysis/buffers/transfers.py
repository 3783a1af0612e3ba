"""What becomes of the buffers whose owners die on an edge: a slot takes each over, or it is freed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from inplace._analysis.buffers.aliases import BufferAliases
from inplace._analysis.buffers.borrows import Borrows
from inplace._analysis.buffers.program import LACKS, OWNS, StepEdge
from inplace._analysis.graph.graphs import spread


@dataclass(slots=True)
class SlotMove:
    """How one slot comes by its ownership."""

    index: int  # among the edge's values
    slot: int
    moved_from: int | None = None  # the value passed, if it dies here: the slot owns whatever that did
    claims: list[int] = field(default_factory=list)  # dropped values that may be the same buffer: addresses tell
    assured_by: list[int] | None = None  # the slot owns its buffer if all of these own theirs


@dataclass(slots=True, eq=False)
class Unwinding:
    """A stack of values to free. Edges that share a part of it share the code, as with `goto cleanup` in C."""

    value: int
    rest: Unwinding | None


def unwind(stack: Unwinding | None, values: Iterable[int]) -> tuple[list[int], Unwinding | None]:
    """Pop until all these values are off the stack. Gives what was popped, and the rest."""
    popped, wanted = [], set(values)
    while stack and wanted:
        popped.append(stack.value)
        wanted.discard(stack.value)
        stack = stack.rest
    return popped, stack


@dataclass(slots=True)
class OwnershipTransfer:
    moves: list[SlotMove]
    dropped: list[int]  # freed, unless a move's claim holds
    unwinding: Unwinding | None = None  # freed last


def plan_transfer(
    edge: StepEdge, dying: Iterable[int], aliases: BufferAliases, borrows: Borrows
) -> tuple[OwnershipTransfer, bool]:
    """Plan an edge on which some groups die. Also returns whether the groups or owners of its slots changed."""
    group_of = borrows.group
    dropped = {group: dict.fromkeys(filter(aliases.may_own, borrows.members(group))) for group in dying}
    moves = [SlotMove(index, slot) for index, slot in enumerate(edge.target.defines) if aliases.may_own(slot)]
    passed = [aliases.resolve(edge.values[move.index]) for move in moves]
    moved: dict[int, SlotMove] = {}
    for move, value in zip(moves, passed, strict=True):
        if value in dropped.get(group_of(value), ()):
            del dropped[group_of(value)][value]
            move.moved_from, move.assured_by = value, [value]
            moved[value] = move

    # The slots may be among the dying, so their groups change only when the tracing is done.
    sharing: list[tuple[int, int]] = []
    borrowing: list[tuple[int, int]] = []
    traces: dict[int, tuple[list[int], list[int]]] = {}
    first_to_reach: dict[int, int] = {}
    for move, value in zip(moves, passed, strict=True):
        if moved.get(value, move) is not move:
            sharing.append((move.slot, moved[value].slot))
            continue
        start = group_of(value) if group_of(value) in dropped else value
        groups, survivors = traces.get(start) or traces.setdefault(start, borrows.trace([start], dropped.__contains__))
        borrowing.append((move.slot, start))
        is_sole_claim = not survivors
        for group in filter(aliases.may_own, groups):
            move.claims += dropped[group]
            first = first_to_reach.setdefault(group, move.slot)
            sharing.append((move.slot, first))
            is_sole_claim &= first == move.slot and len(dropped[group]) == len(borrows.members(group))
        if is_sole_claim and move.moved_from is None:
            move.assured_by = move.claims
    changes = [borrows.unite(*pair) for pair in sharing]
    for group, start in dict.fromkeys((group_of(slot), start) for slot, start in borrowing):
        changes.append(borrows.borrow(group, traces[start][1]))
    return OwnershipTransfer(moves, [value for values in dropped.values() for value in values]), any(changes)


def infer_ownership(ownership: list[int], moves: Iterable[SlotMove]) -> None:
    """Complete `ownership` for the slots, from what it says of the fresh values."""
    owning: dict[int, list[int]] = {}
    lacking: dict[int, list[int]] = {}
    for move in moves:
        for value in move.claims if move.moved_from is None else (move.moved_from, *move.claims):
            owning.setdefault(value, []).append(move.slot)
        if move.assured_by is None:
            ownership[move.slot] |= LACKS
        for value in move.assured_by or ():
            lacking.setdefault(value, []).append(move.slot)
    for bit, graph in ((OWNS, owning), (LACKS, lacking)):
        for value in spread({value: bit for value in graph if ownership[value] & bit}, graph):
            ownership[value] |= bit
