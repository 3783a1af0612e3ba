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


def holds_any(root: ir.Operation, is_sought: Callable[[str], bool]) -> bool:
    """Is there an op inside whose name is sought? The walk ends at the first."""
    seen, found = set[str](), list[str]()
    advance, interrupt = ir.WalkResult.ADVANCE, ir.WalkResult.INTERRUPT

    def look(op: ir.Operation) -> ir.WalkResult:
        if (name := op.name) in seen or op == root:
            return advance
        seen.add(name)
        found.extend(filter(is_sought, [name]))
        return interrupt if found else advance

    root.walk(look, ir.WalkOrder.PRE_ORDER)
    return bool(found)


def children(root: ir.Operation) -> list[ir.Operation]:
    """The ops directly in its regions."""
    return nested_ops(root, skips=root.__ne__)[1:]


def terminator(block: ir.Block) -> ir.Operation:
    try:
        return ir.InsertionPoint.at_block_terminator(block).ref_operation
    except ValueError:  # MLIR cannot tell that an unregistered op is one
        return block.operations[-1].operation
