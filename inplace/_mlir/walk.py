"""The one walk over the IR."""

from __future__ import annotations

from inplace._mlir import ir


def nested_ops(root: ir.Operation) -> list[ir.Operation]:
    """`root` and all the ops in it, in the order of the text.

    Iterating `block.operations` would import each dialect's Python module, which is slow and can fail.
    """
    found: list[ir.Operation] = []
    advance = ir.WalkResult.ADVANCE

    def collect(op: ir.Operation) -> ir.WalkResult:
        found.append(op)
        return advance

    root.walk(collect, ir.WalkOrder.PRE_ORDER)
    return found
