"""The orders in which operands are tried in place. Every order is safe; they differ in cost."""

from __future__ import annotations

import random
from collections.abc import Callable, Collection, Container, Iterator
from functools import partial
from typing import TypeAlias

from inplace._analysis.aliasing.placement import Placement
from inplace._analysis.decide.costs import Costs
from inplace._analysis.decide.settings import Heuristic, Settings
from inplace._analysis.model.program import Control, Operand, Pin, viewed_root

_Sort: TypeAlias = Callable[[list[Operand]], list[Operand]]
_FREE, _PASSING = Pin.FREE, (Control.JUMP, Control.LOOP)  # an enum's members are slow to look up


class Orders:
    """Each is far worse than another on some programs. The first is the nearest to One-Shot Bufferize's."""

    def __init__(self, ways: Collection[Operand], placement: Placement, costs: Costs, settings: Settings) -> None:
        """`ways` lead from materializations to the memory that they must reach."""
        self._ways, self._carried, self._cost, self._settings = ways, placement.loop_carried, costs.of, settings
        self.losers: Container[Operand] = ()  # those that the best order so far has out of place

    def __iter__(self) -> Iterator[_Sort]:
        if self._settings.shuffle_seed:
            yield partial(self._arrange, None)
            return
        yield partial(self._arrange, self._bodies_first)
        yield partial(self._arrange, self._costliest_first)
        if self._carried:
            yield partial(self._arrange, self._back_edges_last)
        yield partial(self._arrange, self._losers_first)

    def _arrange(self, sort: _Sort | None, operands: list[Operand]) -> list[Operand]:
        bound, first = self._fixed(operands)
        taken = {*bound, *first}
        rest = [operand for operand in operands if operand not in taken] if taken else operands
        if sort is None:
            return [*bound, *first, *random.Random(self._settings.shuffle_seed).sample(rest, len(rest))]
        merges: list[Operand] = []
        others: list[Operand] = []
        for operand in _traverse(rest, self._settings.heuristic):
            is_passed = operand.op.control in _PASSING and operand not in self._carried
            # One copy after a merge is cheaper than one in each arm.
            (merges if is_passed and _is_branch_merge(operand) else others).append(operand)
        return [*bound, *first, *merges, *sort(others)]

    def _fixed(self, operands: list[Operand]) -> tuple[list[Operand], list[Operand]]:
        """Those that are always in place, and those that every order starts with."""
        if not self._ways and all(operand.access.pin is _FREE for operand in operands):
            return [], []
        bound = [operand for operand in operands if operand.access.pin is Pin.ALWAYS]
        among = set(operands)
        pinned = _leading_to(_with_exports(operands), among)
        among.difference_update(bound)
        return bound, list(dict.fromkeys(operand for operand in (*self._ways, *pinned) if operand in among))

    def _costliest_first(self, operands: list[Operand]) -> list[Operand]:
        """A back edge copies on each trip, so it goes before the loop's init. A tile goes before a whole as large."""

        def key(operand: Operand) -> tuple[int, int, bool, int]:
            copied, allocated, _ = self._cost(operand)
            return copied, len(operand.op.block.loops) if copied else 0, operand not in self._carried, allocated

        return sorted(operands, key=key, reverse=True)

    def _bodies_first(self, operands: list[Operand]) -> list[Operand]:
        """The heuristic's own order, but each back edge follows the body of its loop."""
        if self._settings.heuristic != "bottom-up":
            return operands
        return sorted(operands, key=lambda o: -(o.targets[0].time if o in self._carried else o.op.time))

    def _back_edges_last(self, operands: list[Operand]) -> list[Operand]:
        """A back edge joins the two ends of a loop's body, which is a loss if the body moves to another buffer."""
        return sorted(self._costliest_first(operands), key=self._carried.__contains__)

    def _losers_first(self, operands: list[Operand]) -> list[Operand]:
        """Together they may outweigh the operand that they lost to."""
        return sorted(self._costliest_first(operands), key=lambda o: o not in self.losers and o not in self._carried)


def _is_branch_merge(operand: Operand) -> bool:
    """Is it passed to a value that is not a loop's own to write?"""
    target = operand.targets[0]
    starts_loop = target.op is None and bool(target.block.loops) and target.block.loops[-1].start == target.time
    return target.location.is_anywhere or not starts_loop


def _with_exports(operands: list[Operand]) -> list[Operand]:
    """Those that are pinned first; then the memrefs that were taken of a destination, which are to see its data."""
    pinned = [operand for operand in operands if operand.access.pin is Pin.FIRST]
    roots = {viewed_root(operand.value) for operand in pinned if operand.access.materializes}
    exports = (operand for operand in operands if operand.access.exports) if roots else ()
    return [*pinned, *(operand for operand in exports if viewed_root(operand.value) in roots)]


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
