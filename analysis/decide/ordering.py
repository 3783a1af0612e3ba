"""The orders in which operands are tried in place. Every order is safe; they differ in cost."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator

from inplace._analysis.aliasing.placement import Placement
from inplace._analysis.decide.settings import Heuristic, Settings
from inplace._analysis.model.program import Control, Operand, Pin


def orders(
    operands: list[Operand],
    ways: Iterable[Operand],
    placement: Placement,
    settings: Settings,
    copied: Callable[[], set[Operand]],
) -> Iterator[list[Operand]]:
    """Each is far worse than another on some programs. `copied` gives the copies of the best order so far.

    `ways` lead from materializations to the memory that they must reach.
    """
    bound = [operand for operand in operands if operand.access.pin is Pin.ALWAYS]
    among = {operand for operand in operands if operand.access.pin is not Pin.ALWAYS}
    pinned = _leading_to([operand for operand in operands if operand.access.pin is Pin.FIRST], set(operands))
    first = list(dict.fromkeys(operand for operand in (*ways, *pinned) if operand in among))
    taken = {*bound, *first}
    rest = [operand for operand in operands if operand not in taken] if taken else operands
    if settings.shuffle_seed:
        yield [*bound, *first, *random.Random(settings.shuffle_seed).sample(rest, len(rest))]
        return
    merges, others, loop_carried = [], [], []
    for operand in _traverse(rest, settings.heuristic):
        if operand.op.control not in (Control.JUMP, Control.LOOP):
            others.append(operand)
        elif operand in placement.loop_carried:
            loop_carried.append(operand)  # free once the loop's body is in place
        elif _is_branch_merge(operand):
            merges.append(operand)  # one copy after a merge is cheaper than one in each arm
        else:
            others.append(operand)
    costliest = sorted(others, key=cost, reverse=True)
    yield [*bound, *first, *merges, *costliest, *loop_carried]
    yield [*bound, *first, *merges, *others, *loop_carried]
    if len(losers := copied()) > 1:  # together they may outweigh the operand that they lost to
        yield [*bound, *first, *merges, *sorted(costliest, key=lambda operand: operand not in losers), *loop_carried]


def cost(operand: Operand) -> tuple[int, int]:
    """The bytes copied and allocated if the operand goes out of place."""
    size = operand.size * operand.op.block.weight + 1
    return size if operand.needs else 0, size


def _is_branch_merge(operand: Operand) -> bool:
    """Is it passed to a value that is not a loop's own to write?"""
    target = operand.targets[0]
    starts_loop = target.op is None and bool(target.block.loops) and target.block.loops[-1].start == target.time
    return target.location.is_anywhere or not starts_loop


def _leading_to(operands: list[Operand], among: set[Operand]) -> list[Operand]:
    """The operands, and those that must be in place for them to reach the buffer that their value came from."""
    found = dict.fromkeys(operands)
    for operand in operands:
        while len(sources := operand.value.sources) == 1 and sources[0] in among and sources[0] not in found:
            (operand,) = sources
            if operand.access.pin is not Pin.ALWAYS:
                found[operand] = None
    return list(found)


def _traverse(operands: list[Operand], heuristic: Heuristic) -> list[Operand]:
    if heuristic == "top-down":
        return operands
    backward = sorted(operands, key=lambda operand: -operand.op.time)
    if heuristic == "bottom-up":
        return backward
    found: dict[Operand, None] = {}
    ends = dict.fromkeys(operand.op.block.ops[-1] for operand in operands)
    pending = [operand for op in ends if op.control in (Control.JUMP, Control.RETURN) for operand in op.operands]
    while pending:
        operand = pending.pop()
        if operand not in found:
            found[operand] = None
            pending += operand.value.sources
    wanted = set(operands)
    return [operand for operand in dict.fromkeys((*found, *backward)) if operand in wanted]
