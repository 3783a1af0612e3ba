"""What decisions cost: the bytes that are copied, and then those that are allocated, times the trips of the loops.

s = extract_slice t[w]
u = fill(s)                     // out of place it copies nothing itself, but the insert then does
insert u into t[w]
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from operator import le
from typing import NamedTuple

from inplace._analysis.aliasing.equivalence import equivalence_sets, is_self_copy
from inplace._analysis.liveness.needed_windows import copied_bytes
from inplace._analysis.model.decisions import OutOfPlace
from inplace._analysis.model.program import Function, Link, Operand, Value

_MAX_STEPS = 8  # back to the tensors that a value is a part of


class ByteCost(NamedTuple):
    copied: int = 0
    allocated: int = 0
    bounded: int = 0  # the bytes copied, if a part of unknown size is taken to be smaller than its whole

    def is_within(self, other: ByteCost) -> bool:
        return all(map(le, self, other))


class Costs:
    def __init__(self, function: Function, settled: Collection[Operand]) -> None:
        """The operands in `settled` are out of place whatever the others are."""
        self._function, self._settled = function, settled
        self._known: dict[Operand, ByteCost] = {}

    @cached_property
    def _elided(self) -> list[Operand]:
        """The copies that move nothing if all else is in place."""
        copies = _copies_in(self._function)
        real = dict(_real_copies(self._function, copies, self._settled))
        return [copy for copy in copies if copy not in real]

    @cached_property
    def _at_stake(self) -> dict[Operand, int]:
        """The bytes of the self-copies that depend on each operand between a slice and its insert."""
        stakes: dict[Operand, int] = {}
        values: dict[Value, int] = defaultdict(int)
        for copy in self._elided:
            assert copy.copy_source is not None
            values[copy.copy_source.value] += _moved(copy).copied
        for operand in reversed(self._function.operands) if values else ():
            if stake := max((values.get(target, 0) for target in operand.targets), default=0):
                stakes[operand] = stake
                if operand.access.link is not Link.WINDOW:
                    values[operand.value] = max(values[operand.value], stake)
        return stakes

    def own(self, operand: Operand) -> ByteCost:
        return self._known.get(operand) or self._known.setdefault(operand, own_cost(operand))

    def of(self, operand: Operand) -> ByteCost:
        """If this operand alone goes out of place."""
        cost = self.own(operand)
        return cost._replace(copied=cost.copied + stake) if (stake := self._at_stake.get(operand)) else cost

    def charges(self, out_of_place: Collection[Operand]) -> Iterator[tuple[Operand, ByteCost]]:
        """What these cost beyond the settled ones, including the self-copies that they turn into real ones."""
        yield from ((operand, self.own(operand)) for operand in out_of_place)
        if out_of_place:
            yield from _real_copies(self._function, self._elided, {*self._settled, *out_of_place})


def total(function: Function, out_of_place: Collection[Operand]) -> ByteCost:
    copies = (cost for _, cost in _real_copies(function, _copies_in(function), out_of_place))
    return added((*map(own_cost, out_of_place), *copies))


def added(costs: Iterable[ByteCost]) -> ByteCost:
    return ByteCost(*map(sum, zip(*costs, strict=True)))


def _copies_in(function: Function) -> list[Operand]:
    """The destinations of the ops that copy something of use."""
    copies = (operand for operand in function.operands if operand.access.copies is not None)
    return [copy for copy in copies if (source := copy.copy_source) and source.needs]


def _real_copies(function: Function, copies: list[Operand], out_of_place: OutOfPlace) -> list[tuple[Operand, ByteCost]]:
    if not copies:
        return []
    sets = equivalence_sets(function, out_of_place)
    return [(copy, _moved(copy)) for copy in copies if not is_self_copy(copy, sets, out_of_place)]


def own_cost(operand: Operand) -> ByteCost:
    runs = operand.op.block.weight
    if not operand.needs:
        return ByteCost(0, operand.size * runs + 1)
    size, is_view = copied_bytes(operand), operand.access.link is Link.WINDOW
    return ByteCost(
        size * runs + 1,
        operand.size * runs + 1,
        min(size, _bound(operand.targets[0] if is_view else operand.value)) * runs + 1,
    )


def _moved(copy: Operand) -> ByteCost:
    assert copy.copy_source is not None
    value, runs = copy.copy_source.value, copy.op.block.weight
    return ByteCost(value.size * runs + 1, 0, min(_bound(value), copy.value.size) * runs + 1)


def _bound(value: Value) -> int:
    size = value.size
    for _ in range(_MAX_STEPS):
        if len(value.sources) != 1 or value.sources[0].access.link is Link.ANY or value.sources[0].value.is_memory:
            break
        is_part, value = value.sources[0].access.link is Link.WINDOW, value.sources[0].value
        size = min(size, max(value.size - is_part, 0))
    return size
