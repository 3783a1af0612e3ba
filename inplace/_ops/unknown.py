"""An op with no model, or one that is filtered out, stays on tensors.

It may read all that it is given, at any time while it runs, and its results and block arguments may
alias any of it. Nobody knows where they live, so they are read-only. A result that is no
tensor and no number, such as a token or a handle, may keep any of it to be read later.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from inplace._analysis.model.program import Access, Control, Link, Op, Pin, Storage, Value, use
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.identity import address
from inplace._mlir.retired import RETIRED
from inplace._mlir.types import is_scalar, is_tensor
from inplace._ops.registry import Model, Role, find_model, hints_of, traits_of

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter
    from inplace._passes.read.reader import Reader

_ANYTHING = Access(reads=True, link=Link.ANY, pin=Pin.ALWAYS)
_KEPT = Access(pin=Pin.ALWAYS, escapes=True)
_CONTROL = {
    **dict.fromkeys(("affine.for", "scf.for", "scf.while"), Control.LOOP),
    **dict.fromkeys(("affine.if", "memref.alloca_scope", "scf.if", "scf.index_switch"), Control.BRANCH),
}


def touches_tensors(handle: ir.Operation) -> bool:
    operands, regions = handle.operands, handle.regions
    types = [*handle.results.types, *(operands[k].type for k in range(len(operands)))]
    for k in range(len(regions)):
        for block in regions[k].blocks:
            types += block.arguments.types
    return any(is_tensor(type_) for type_ in types)


def _effects(reader: Reader, op: Op) -> None:
    parent = op.block.region.op
    if not (reader.options.allow_unknown_ops or _is_left_on_purpose(reader, op)):
        raise InplaceError.at(op.handle, _refusal(op.name))
    targets = reader.results(op, Storage.READ_ONLY)
    reader.afterwards.append(partial(keep_tensors, reader, op))
    if len(op.handle.regions):
        for region in reader.regions(op):
            for argument in region.blocks[0].arguments if region.blocks else ():
                argument.storage = Storage.READ_ONLY
        targets += _entry_arguments(op)
    if len(op.handle.successors):
        targets += [argument for block in dict.fromkeys(op.block.successors) for argument in block.arguments]
        for argument in targets:
            argument.storage = Storage.READ_ONLY
    elif not targets and parent is not None and parent.model is MODEL:  # it may be what yields the parent's results
        targets = [*parent.results, *_entry_arguments(parent)]
    for target in targets:
        target.may_be_freed = find_model(op.name) is None  # one that is filtered out may be a constant
    reader.leaves_materializations |= hints_of(op.name).materializes
    access = _ANYTHING._replace(writes=True, frees=True) if traits_of(op.name).role is Role.FREE else _ANYTHING
    for index in range(len(op.handle.operands)):
        reader.operand(op, index, access, targets=tuple(targets))


def keep_tensors(reader: Reader, op: Op) -> None:
    """If the op gives a handle, then all the tensors that it is given or that its regions name escape."""
    traits = traits_of(op.name)
    handles = [result for result in op.handle.results if not (is_scalar(result.type) or is_tensor(result.type))]
    if not handles or traits.role not in (Role.OPAQUE, Role.CALL):
        return
    inner, blocks = list(op.operands), [block for region in op.regions for block in region.blocks]
    for block in blocks:
        inner += [operand for nested in block.ops for operand in nested.operands]
        blocks += [deeper for nested in block.ops for region in nested.regions for deeper in region.blocks]
    inside, until = set(blocks), _wait_for(reader, op, handles) if traits.is_async else None
    for value in dict.fromkeys(operand.value for operand in inner):
        if value.block not in inside and not value.is_memory:
            use(op, -1, value, _KEPT).until = until


def _wait_for(reader: Reader, op: Op, tokens: list[ir.Value]) -> Op | None:
    """An op of the same block after which the task is over, if the task cannot have handed a tensor on."""
    if any("tensor<" in str(token.type) or "memref<" in str(token.type) for token in tokens):
        return None
    users = (user.owner.operation for token in tokens for user in token.uses)
    waits = (reader.cache.get(("wait", address(user))) for user in users)
    return next((wait for wait in waits if wait and wait.block is op.block), None)


def _is_left_on_purpose(reader: Reader, op: Op) -> bool:
    """Is it filtered out, or a part of an op that stays on tensors, which has been accepted?"""
    if not reader.options._allows(op.name):
        return True
    model, parent = reader.model(op.name), op.block.region.op
    if model is None or model is _WAIT:
        return False
    if op.name.startswith(("cf.", "func.")):  # one that is filtered out keeps the others on tensors
        return True
    if op.name == "vector.mask":
        return not reader.options._allows(op.handle.regions[0].blocks[0].operations[0].name)
    return parent is not None and parent.model is MODEL and (model.follows_parent or parent.name == "vector.mask")


def _entry_arguments(op: Op) -> list[Value]:
    return [argument for region in op.regions if region.blocks for argument in region.blocks[0].arguments]


def _refusal(name: str) -> str:
    if name in RETIRED:
        return f"'{name}' is retired; write '{RETIRED[name]}'"
    ways = "describe it with --ops FILE, or keep it on tensors with --allow-unknown-ops"
    return f"'{name}' works on tensors but has no model; {ways}"


def _form(rewriter: Rewriter, op: Op) -> None:
    for operand in op.operands:
        if operand.index >= 0:
            op.handle.operands[operand.index] = rewriter.tensor(operand.value)
    for result in op.results:
        rewriter.keep_as_tensor(result)


MODEL = Model(_effects, _form)


def stand_in(name: str) -> Model | None:
    """For an op that matters even with no tensor in sight.

    A wait ends a task's use of its tensors. Regions that are known to run one at a time
    spare the ops in them the buffers that threads would need.
    """
    return _WAIT if traits_of(name).role is Role.WAIT else _SEQUENTIAL if name in _CONTROL else None


def _wait(reader: Reader, op: Op) -> None:
    op.model = MODEL
    if touches_tensors(op.handle):
        _effects(reader, op)
    elif all(map(is_scalar, op.handle.results.types)):  # one that gives a token only puts the wait off
        reader.cache["wait", address(op.handle)] = op


def _sequential(reader: Reader, op: Op) -> None:
    op.control = _CONTROL[op.name]
    reader.regions(op)


_WAIT = Model(_wait)
_SEQUENTIAL = Model(
    _sequential, lambda rewriter, op: rewriter.regions(op), applies=lambda reader, handle: not touches_tensors(handle)
)
