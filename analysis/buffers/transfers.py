"""What becomes of the buffers whose owners die on an edge: a slot takes each over, or it is freed."""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from inplace._analysis.buffers.aliases import Aliases
from inplace._analysis.buffers.borrows import Loans
from inplace._analysis.buffers.graphs import reachable
from inplace._analysis.buffers.program import LACKS, OWNS, Edge


@dataclass(slots=True)
class Move:
    """How one slot comes by its ownership."""

    index: int  # among the edge's values
    slot: int
    heir_of: int | None = None  # the value passed, if it dies here: the slot owns whatever that did
    claims: list[int] = field(default_factory=list)  # dropped values that may be the same buffer: addresses tell
    assured_by: list[int] | None = None  # the slot owns its buffer if all of these own theirs


@dataclass(slots=True)
class Handover:
    moves: list[Move]
    dropped: list[int]  # freed, unless a move's claim holds


def hand_over(edge: Edge, dying: Iterable[int], aliases: Aliases, loans: Loans) -> tuple[Handover, bool]:
    """Plan an edge on which some groups die. Also returns whether that taught us anything about its slots."""
    group_of = loans.group
    dropped = {group: dict.fromkeys(filter(aliases.keeps, loans.members(group))) for group in dying}
    moves = [Move(index, slot) for index, slot in enumerate(edge.target.defines) if aliases.keeps(slot)]
    passed = [aliases.resolve(edge.values[move.index]) for move in moves]
    heirs: dict[int, Move] = {}
    for move, value in zip(moves, passed, strict=True):
        if value in dropped.get(group_of[value], ()):
            del dropped[group_of[value]][value]
            move.heir_of, move.assured_by = value, [value]
            heirs[value] = move

    # The slots may be among the dying, so their groups change only when the tracing is done.
    sharing: list[tuple[int, int]] = []
    borrowing: list[tuple[int, list[int]]] = []
    first_to_reach: dict[int, int] = {}
    for move, value in zip(moves, passed, strict=True):
        if heirs.get(value, move) is not move:
            sharing.append((move.slot, heirs[value].slot))
            continue
        groups, survivors = _trace(value, dropped, loans)
        borrowing.append((move.slot, survivors))
        unrivalled = not survivors
        for group in filter(aliases.keeps, groups):
            move.claims += dropped[group]
            rival = first_to_reach.setdefault(group, move.slot)
            sharing.append((move.slot, rival))
            unrivalled &= rival == move.slot and len(dropped[group]) == len(loans.members(group))
        if unrivalled and move.heir_of is None:
            move.assured_by = move.claims
    news = [loans.unite(*pair) for pair in sharing] + [loans.lend(*loan) for loan in borrowing]
    return Handover(moves, [value for values in dropped.values() for value in values]), any(news)


def _trace(value: int, dying: Container[int], loans: Loans) -> tuple[list[int], list[int]]:
    """The dying groups, and the surviving values, whose buffer this value may be."""
    groups: dict[int, None] = {}
    survivors = []
    pending = [value]
    for holder in pending:
        group = loans.group[holder]
        if group not in dying:
            survivors.append(holder)
        elif group not in groups:
            groups[group] = None
            pending += loans.lenders(group)
    return list(groups), survivors


def infer_ownership(ownership: list[int], moves: Iterable[Move]) -> None:
    """Complete `ownership` for the slots, from what it says of the fresh values."""
    owning: dict[int, list[int]] = {}
    lacking: dict[int, list[int]] = {}
    for move in moves:
        for value in move.claims if move.heir_of is None else (move.heir_of, *move.claims):
            owning.setdefault(value, []).append(move.slot)
        if move.assured_by is None:
            ownership[move.slot] |= LACKS
        for value in move.assured_by or ():
            lacking.setdefault(value, []).append(move.slot)
    for bit, graph in ((OWNS, owning), (LACKS, lacking)):
        for value in reachable((value for value in graph if ownership[value] & bit), graph):
            ownership[value] |= bit
