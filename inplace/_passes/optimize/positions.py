"""The order of ops in the text, kept exact while ops are made and moved.

MLIR's own order would be computed anew after every few edits, which is quadratic.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from typing import TypeAlias

from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.identity import address
from inplace._mlir.walk import nested_ops

Position: TypeAlias = tuple[float, ...]
MAX_MOVED = 32  # ops, for one rewrite

_LAST = float("inf")  # an op comes after all that were put just before it
_PURE = ("tensor.", "linalg.", "arith.", "math.", "index.", "complex.", "affine.apply", "affine.min", "affine.max")
_PURE_VECTOR = ("transfer_read", "transfer_write", "gather", "broadcast", "create_mask", "constant_mask")


class Positions:
    def __init__(self, root: ir.Operation) -> None:
        self._known: dict[int, Position] = {address(op): (number, _LAST) for number, op in enumerate(nested_ops(root))}
        self._serials = itertools.count()

    def __getitem__(self, handle: ir.Operation) -> Position:
        """A new op takes its position from the next that has one."""
        new = []
        while (position := self._known.get(key := address(handle))) is None:
            new.append(key)
            handle = next_op(handle)
        for key in new:
            self._known[key] = self._just_before(position)
        return self._known[new[0]] if new else position

    def _just_before(self, position: Position) -> Position:
        return (*position[:-1], next(self._serials), _LAST)

    def move(self, handle: ir.Operation, successor: ir.Operation) -> None:
        handle.move_before(successor)
        self._known[address(handle)] = self._just_before(self[successor])

    def late_definer(self, value: ir.Value, limit: ir.Operation) -> ir.Operation | None:
        """For a value that a later op of the same block uses: its definition, unless that comes before `limit`."""
        if isinstance(value, ir.BlockArgument):
            return None
        definer: ir.Operation = value.owner.operation
        return definer if definer.block == limit.block and self[definer] >= self[limit] else None

    def with_dependencies(
        self, handles: Iterable[ir.Operation], limit: ir.Operation, may_move: Callable[[str], bool] = bool
    ) -> list[ir.Operation] | None:
        """What must move, in order, for these ops to come before `limit`. None if that cannot be."""
        pending = list(found := dict.fromkeys(handles))
        while pending:
            handle = pending.pop()
            if handle == limit or len(found) > MAX_MOVED or not may_move(handle.name):
                return None
            if (used := values_if_pure(handle)) is None:
                return None
            for value in used:
                definer = self.late_definer(value, limit)
                if definer is not None and definer not in found:
                    found[definer] = None
                    pending.append(definer)
        return sorted(found, key=self.__getitem__)


def next_op(handle: ir.Operation) -> ir.Operation | None:
    successor = ir.InsertionPoint.after(handle).ref_operation
    return None if successor is None else successor.operation


def values_if_pure(handle: ir.Operation) -> list[ir.Value] | None:
    """What the op and its payload use, if they have no effect but their results."""
    if not _is_pure(handle.name) or not len(handle.results):
        return None
    ops = nested_ops(handle)
    values = [value for op in ops for value in operands_of(op)]
    has_memrefs = any(isinstance(value.type, ir.MemRefType | ir.UnrankedMemRefType) for value in values)
    return values if all(_is_pure(op.name) for op in ops) and not has_memrefs else None


def _is_pure(name: str) -> bool:
    return name.startswith(_PURE) or name.removeprefix("vector.") in _PURE_VECTOR
