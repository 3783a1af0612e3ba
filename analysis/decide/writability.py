"""Which buffers a write may reach: none that is read-only, and none that other threads share.

A buffer's *level* is the number of parallel loops around its definition: -1 if it is read-only, and -2 if it
may not be freed either. A write's *floor* is the lowest level it may reach. Levels flow forward through in-place
operands and floors backward, so an operand is refused exactly when it would join a level to a higher floor.
"""

from __future__ import annotations

from collections.abc import Callable, Set

from inplace._analysis.aliasing.shares import Shares
from inplace._analysis.model.program import Function, Operand, Storage, Value
from inplace._analysis.model.reasons import Race, ReadOnly

_STATIC, _READ_ONLY = -2, -1
_UNWRITABLE = (Storage.READ_ONLY, Storage.STATE)


class Writability:
    def __init__(self, function: Function, protecting: Set[Operand], may_race: Callable[[Operand], bool]) -> None:
        self._protecting, self._may_race = protecting, may_race
        self._levels: dict[Value, tuple[int, Value]] = {}
        self._floors: dict[Value, tuple[int, Operand]] = {}
        self._inflow: dict[Value, list[Value]] = {}
        self._outflow: dict[Value, list[Value]] = {}
        self._function = function
        self._shares = Shares()

    def at_stake(self) -> set[Operand]:
        """The writes that could be refused, and all the operands through which they could be."""
        exposed = {value for value in self._function.values if value.storage in _UNWRITABLE}
        exposed.update(target for use in self._protecting for target in use.targets)
        if not exposed and not any(op.block.parallel for op in self._function.ops):
            return set()
        pending = list(exposed)
        while pending:
            for operand in pending.pop().uses:
                fresh = [target for target in operand.targets if target not in exposed]
                exposed.update(fresh)
                pending += fresh
        stake = {
            operand
            for operand in self._function.operands
            if operand.access.writes
            and (operand.value in exposed or (operand.op.block.parallel and self._floor(operand) > 0))
        }
        behind = [operand.value for operand in stake]
        while behind:
            for source in behind.pop().sources:
                if source not in stake and (
                    source.value in exposed or source.op.block.parallel or source in self._protecting
                ):
                    stake.add(source)
                    behind.append(source.value)
        return stake

    def objection(self, operand: Operand) -> ReadOnly | Race | None:
        demand = self._demand(operand)
        level, root = self._level_after(operand)
        if demand is None or demand[0] <= level:
            return None
        floor, write = demand
        return ReadOnly(write, root) if level <= _READ_ONLY else Race(write, root, write.op.block.parallel[floor - 1])

    def grant(self, operand: Operand) -> None:
        value = operand.value
        if demand := self._demand(operand):
            pending = [value]
            while pending:
                behind = pending.pop()
                if behind not in self._floors or self._floors[behind][0] < demand[0]:
                    self._floors[behind] = demand
                    pending += self._inflow.get(behind, ())
        for target in operand.targets:
            self._inflow.setdefault(target, []).append(value)
            self._outflow.setdefault(value, []).append(target)
        level, pending = self._level_after(operand), list(operand.targets)
        while pending:
            ahead = pending.pop()
            if self._level(ahead)[0] > level[0]:
                self._levels[ahead] = level
                pending += self._outflow.get(ahead, ())

    def _demand(self, operand: Operand) -> tuple[int, Operand] | None:
        """The highest floor among the writes that would go through the operand."""
        demand = (self._floor(operand), operand) if operand.access.writes else None
        for target in operand.targets:
            floor = self._floors.get(target)
            if floor and (demand is None or floor[0] > demand[0]):
                demand = floor
        return demand

    def _level_after(self, operand: Operand) -> tuple[int, Value]:
        level = self._level(operand.value)
        return (_READ_ONLY, operand.targets[0]) if operand in self._protecting and level[0] > _READ_ONLY else level

    def _level(self, value: Value) -> tuple[int, Value]:
        if value in self._levels:
            return self._levels[value]
        if value.storage in _UNWRITABLE:
            return _READ_ONLY if value.may_be_freed else _STATIC, value
        region = value.block.region
        block = region.op.block if region.op and value in region.shares else value.allocated_in or value.block
        return len(block.parallel), value

    def _floor(self, write: Operand) -> int:
        """A write within the window that an iteration owns is, to the loops outside, a write to the shared tensor."""
        if write.value.is_memory:
            return _STATIC
        if write.access.frees:  # a second free of an outer buffer is a conflict
            return _READ_ONLY
        loops = write.op.block.parallel
        if not loops or self._may_race(write):
            return 0
        return self._shares.innermost_unowned(write.value.location.at(write.window), loops)
