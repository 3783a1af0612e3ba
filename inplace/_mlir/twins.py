"""Pair the ops and values of a module with those of its twin: the same module, printed and parsed again."""

from __future__ import annotations

from inplace._mlir import bindings_of, ir
from inplace._mlir.walk import nested_ops


class Twins:
    """The two may come from different bindings. Parsing puts a module around a lone function."""

    def __init__(self, root: ir.Operation, twin: ir.Module) -> None:
        self.twin = twin  # owns the ops
        self._ops: dict[ir.Operation, ir.Operation] = {}
        self._arguments: dict[ir.Value, ir.Value] = {}
        mine, theirs = _children(root), _children(twin.operation)
        pending = [(root, twin.operation if root.name == twin.operation.name else theirs[twin.operation][0])]
        while pending:
            op, other = pending.pop()
            self._ops[op] = other
            inner, others = mine.get(op, []), theirs.get(other, [])
            # The parser builds the regions that a custom form leaves out, and may build them differently.
            if inner and [child.name for child in inner] == [child.name for child in others]:
                pending += zip(inner, others, strict=True)
                self._arguments.update(zip(_arguments(op), _arguments(other), strict=False))

    def op(self, op: ir.Operation) -> ir.Operation | None:
        return self._ops.get(op)

    def value(self, value: ir.Value) -> ir.Value | None:
        if value in self._arguments or not hasattr(value.owner, "results"):
            return self._arguments.get(value)
        op = self.op(value.owner.operation)
        return None if op is None else op.results[list(value.owner.results).index(value)]


def _children(root: ir.Operation) -> dict[ir.Operation, list[ir.Operation]]:
    children: dict[ir.Operation, list[ir.Operation]] = {}
    with bindings_of(root):
        for op in nested_ops(root)[1:]:
            children.setdefault(op.parent, []).append(op)
    return children


def _arguments(op: ir.Operation) -> list[ir.Value]:
    return [argument for region in op.regions for block in region.blocks for argument in block.arguments]
