"""A result that is no tensor and no number, such as a token, may keep tensors to be read later."""

from __future__ import annotations

from collections.abc import Mapping

from inplace._analysis.model.program import Access, Op, Pin, use
from inplace._mlir import ir
from inplace._mlir.identity import address
from inplace._mlir.types import is_scalar, is_tensor
from inplace._registry import Role, traits_of

_KEPT = Access(pin=Pin.ALWAYS, escapes=True)


def handles_of(op: ir.Operation) -> list[ir.Value]:
    if traits_of(op.name).role not in (Role.OPAQUE, Role.CALL):
        return []
    return [result for result in op.results if not (is_scalar(result.type) or is_tensor(result.type))]


def keep_tensors(op: Op, waits: Mapping[int, Op]) -> None:
    """If the op gives a handle, then all the tensors that it is given or that its regions name escape."""
    traits, handles = traits_of(op.name), handles_of(op.handle)
    if not handles:
        return
    inner, blocks = list(op.operands), [block for region in op.regions for block in region.blocks]
    for block in blocks:
        inner += [operand for nested in block.ops for operand in nested.operands]
        blocks += [deeper for nested in block.ops for region in nested.regions for deeper in region.blocks]
    inside, until = set(blocks), _wait_for(op, handles, waits) if traits.is_async else None
    for value in dict.fromkeys(operand.value for operand in inner):
        if value.block not in inside and not value.is_memory:
            use(op, -1, value, _KEPT).until = until


def _wait_for(op: Op, tokens: list[ir.Value], waits: Mapping[int, Op]) -> Op | None:
    """An op of the same block after which the task is over, if the task cannot have handed a tensor on."""
    if any("tensor<" in str(token.type) or "memref<" in str(token.type) for token in tokens):
        return None
    users = (user.owner.operation for token in tokens for user in token.uses)
    found = (waits.get(address(user)) for user in users)
    return next((wait for wait in found if wait and wait.block is op.block), None)
