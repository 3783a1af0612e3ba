"""Pair ops and values with those of their twin: a copy, or the same printed and parsed again."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

from inplace._mlir import bindings_of, ir
from inplace._mlir.walk import nested_ops


class Twins:
    """The two may come from different bindings. Ops that are no module have a module around their twins."""

    def __init__(self, roots: Sequence[ir.Operation], twin: ir.Module) -> None:
        self.twin = twin  # owns the ops
        self._ops: dict[ir.Operation, ir.Operation] = {}
        self._arguments: dict[ir.Value, ir.Value] = {}
        mine, theirs = _children(roots), _children([twin.operation])
        is_module = roots[0].name == twin.operation.name
        pending = list(zip(roots, [twin.operation] if is_module else theirs[twin.operation], strict=True))
        while pending:
            op, other = pending.pop()
            self._ops[op] = other
            inner, others = mine.get(op, []), theirs.get(other, [])
            # The parser builds the regions that a custom form leaves out, and may build them differently.
            if inner and [child.name for child in inner] == [child.name for child in others]:
                pending += zip(inner, others, strict=True)
                self._arguments.update(zip(_arguments(op), _arguments(other), strict=False))

    def inverse(self) -> Twins:
        other = copy(self)
        other._ops = {twin: op for op, twin in self._ops.items()}
        other._arguments = {twin: argument for argument, twin in self._arguments.items()}
        return other

    def take_locations(self) -> None:
        for op, twin in self._ops.items():
            op.location = twin.location
        for argument, twin in self._arguments.items():
            argument.set_location(twin.location)

    def op(self, op: ir.Operation) -> ir.Operation | None:
        return self._ops.get(op)

    def value(self, value: ir.Value) -> ir.Value | None:
        if value in self._arguments or not hasattr(value.owner, "results"):
            return self._arguments.get(value)
        op = self.op(value.owner.operation)
        return None if op is None else op.results[list(value.owner.results).index(value)]


def _children(roots: Sequence[ir.Operation]) -> dict[ir.Operation, list[ir.Operation]]:
    children: dict[ir.Operation, list[ir.Operation]] = {}
    with bindings_of(roots[0]):
        for op in (op for root in roots for op in nested_ops(root)[1:]):
            children.setdefault(op.parent, []).append(op)
    return children


def _arguments(op: ir.Operation) -> list[ir.Value]:
    return [argument for region in op.regions for block in region.blocks for argument in block.arguments]
