"""The parts of a module that are somebody else's to bufferize: sparse tensors, and nested modules of unknown ops."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from inplace._mlir import ir
from inplace._mlir.types import is_sparse, types_of
from inplace._mlir.walk import children, nested_ops
from inplace._registry import Role, traits_of

_PASS_ON = (Role.FUNCTION, Role.CALL, Role.RETURN, Role.BRANCH, Role.LOOP, Role.YIELD, Role.JUMP)


def ops_on_sparse_tensors(ops: Sequence[ir.Operation], names: Collection[str]) -> set[ir.Operation] | None:
    """Those that do more than pass one on. None if sparsification has not run, which always leaves ops of its own."""
    if not any(traits_of(name).is_sparse for name in names):
        return None
    return {op for op in ops if traits_of(op.name).role not in _PASS_ON and any(map(is_sparse, types_of(op)))}


def held_modules(
    ops: Sequence[ir.Operation], names: Collection[str], is_refused: Callable[[ir.Operation], bool]
) -> dict[ir.Operation, ir.Operation]:
    """The nested modules that cannot be bufferized, each with an op that is why. `names` leaves out the root's."""
    tables = {name for name in names if traits_of(name).role is Role.MODULE and traits_of(name).never_on_tensors}
    held = {}
    for module in (op for op in ops[1:] if op.name in tables) if tables else ():
        own = (op for child in children(module) for op in nested_ops(child, skips=lambda op: op.name in tables))
        if (refused := next(filter(is_refused, own), None)) is not None:
            held[module] = refused
    return held
