"""The one code mover. It keeps definitions before their uses; its caller says which ops may move.

It numbers the ops itself: MLIR would compute their order anew after every few edits, which is quadratic.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.identity import address
from inplace._mlir.walk import nested_ops

Position: TypeAlias = tuple[float, ...]  # in the text. A moved op's is exact, but not those of the ops that it holds
MayMove: TypeAlias = Callable[["ir.Operation"], bool]
MAX_MOVED = 32  # ops, in one plan
_MAX_SUNK = 128  # ops, into one arm

_LAST = float("inf")  # an op comes after all that were put just before it


class Mover:
    """Ops may be created while it is in use, but none erased: a new op could take the address."""

    def __init__(self, ops: Sequence[ir.Operation]) -> None:
        """`ops` are all those of a module, in the order of the text."""
        self._known: dict[int, Position] = {address(op): (number, _LAST) for number, op in enumerate(ops)}
        self._serials = itertools.count()

    def position(self, op: ir.Operation) -> Position:
        """A new op takes its position from the next that has one."""
        new = []
        while (position := self._known.get(key := address(op))) is None:
            new.append(key)
            op = next_op(op)
        for key in new:
            self._known[key] = self._just_before(position)
        return self._known[new[0]] if new else position

    def _just_before(self, position: Position) -> Position:
        return (*position[:-1], next(self._serials), _LAST)

    def move(self, op: ir.Operation, successor: ir.Operation) -> None:
        op.move_before(successor)
        self._known[address(op)] = self._just_before(self.position(successor))

    def adopt(self, ops: Iterable[ir.Operation], successor: ir.Operation) -> None:
        """Number new ops, in order, before another. One that ends its block cannot take a position by itself."""
        for op in ops:
            self._known[address(op)] = self._just_before(self.position(successor))

    def late_definers(self, values: Iterable[ir.Value], limit: ir.Operation) -> list[ir.Operation]:
        """The ops of `limit`'s block that define any of the values, and do not come before `limit`."""
        definers = (value.owner.operation for value in values if not isinstance(value, ir.BlockArgument))
        return [op for op in definers if op.block == limit.block and self.position(op) >= self.position(limit)]

    def plan_hoist(
        self, ops: Iterable[ir.Operation], limit: ir.Operation, may_move: MayMove
    ) -> list[ir.Operation] | None:
        """What must move, in order, for these ops of its block to come before `limit`. None if that cannot be."""
        pending = list(found := dict.fromkeys(ops))
        while pending:
            op = pending.pop()
            if op == limit or len(found) > MAX_MOVED or not may_move(op):
                return None
            for definer in self.late_definers(used_values(op), limit):
                if definer not in found:
                    found[definer] = None
                    pending.append(definer)
        return sorted(found, key=self.position)

    def plan_sink(self, first: ir.Operation, limit: ir.Operation, may_move: MayMove) -> list[ir.Operation] | None:
        """What must move, in order, for an op of its block to come after `limit`. None if that cannot be."""
        found, pending, visited = {first: None}, [first], 0
        while pending:
            op = pending.pop()
            if op == limit or not may_move(op):
                return None
            for use in (use for result in op.results for use in result.uses):
                if (visited := visited + 1) > MAX_MOVED:
                    return None
                user = use.owner.operation
                while user.block != first.block and user.parent != first.parent:
                    user = user.parent
                if user.block == first.block and self.position(user) <= self.position(limit) and user not in found:
                    found[user] = None
                    pending.append(user)
        return sorted(found, key=self.position)

    def plan_into(
        self, values: Iterable[ir.Value], is_inside: Callable[[ir.OpOperand], bool], op: ir.Operation, may_move: MayMove
    ) -> list[ir.Operation]:
        """The earlier ops of `op`'s block, in order, that are needed only for these values, inside a part of it."""
        found: list[ir.Operation] = []
        moved: set[int] = set()
        pending = dict(self._definers(values, op))
        while pending and len(found) < _MAX_SUNK:
            definer = pending.pop(max(pending))  # the last, so that all its users have been seen
            uses = (use for result in definer.results for use in result.uses)
            if all(address(use.owner.operation) in moved or is_inside(use) for use in uses) and may_move(definer):
                found.append(definer)
                moved.update(map(address, nested_ops(definer)))
                pending.update(self._definers(used_values(definer), op))
        return found[::-1]

    def _definers(self, values: Iterable[ir.Value], op: ir.Operation) -> Iterator[tuple[Position, ir.Operation]]:
        definers = (value.owner.operation for value in values if not isinstance(value, ir.BlockArgument))
        return ((self.position(definer), definer) for definer in definers if definer.block == op.block)


def next_op(op: ir.Operation) -> ir.Operation | None:
    successor = ir.InsertionPoint.after(op).ref_operation
    return None if successor is None else successor.operation


def used_values(op: ir.Operation) -> list[ir.Value]:
    """The operands of the op and of all that it holds."""
    return [value for inner in nested_ops(op) for value in operands_of(inner)]
