"""The one walk over the IR."""

from __future__ import annotations

from collections.abc import Callable

from inplace._mlir import ir


def nested_ops(root: ir.Operation, skips: Callable[[ir.Operation], bool] | None = None) -> list[ir.Operation]:
    """`root` and all the ops in it, in the order of the text. The regions of an op that it `skips` are left out.

    Iterating `block.operations` would import each dialect's Python module, which is slow and can fail.
    """
    found: list[ir.Operation] = []
    advance, skip = ir.WalkResult.ADVANCE, ir.WalkResult.SKIP

    def collect(op: ir.Operation) -> ir.WalkResult:
        found.append(op)
        return skip if skips and skips(op) else advance

    root.walk(collect, ir.WalkOrder.PRE_ORDER)
    return found


def children(root: ir.Operation) -> list[ir.Operation]:
    """The ops directly in its regions."""
    return nested_ops(root, skips=root.__ne__)[1:]


def terminator(block: ir.Block) -> ir.Operation:
    try:
        return ir.InsertionPoint.at_block_terminator(block).ref_operation
    except ValueError:  # MLIR cannot tell that an unregistered op is one
        return block.operations[-1].operation
