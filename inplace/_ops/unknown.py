"""An op with no model, or one that is filtered out, stays on tensors.

It may read all that it is given, at any time while it runs, and its results and block arguments may
alias any of it. Nobody knows where they live, so they are read-only. A result that is no
tensor and no number, such as a token or a handle, may keep any of it to be read later.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from inplace._analysis.model.program import Access, Control, Link, Op, Pin, Storage, Value
from inplace._errors import InplaceError
from inplace._mlir.identity import address
from inplace._mlir.types import is_scalar, touches_tensors
from inplace._mlir.versions import RETIRED
from inplace._ops.models import OpModel
from inplace._passes.read.handles import keep_tensors
from inplace._registry import Role, add_stand_in, find_model, hints_of, traits_of

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter
    from inplace._passes.read.reader import Reader

_ANYTHING = Access(reads=True, link=Link.ANY, pin=Pin.ALWAYS)
_CONTROL = {
    **dict.fromkeys(("affine.for", "scf.for", "scf.while"), Control.LOOP),
    **dict.fromkeys(("affine.if", "memref.alloca_scope", "scf.if", "scf.index_switch"), Control.BRANCH),
}


def _effects(reader: Reader, op: Op) -> None:
    parent = op.block.region.op
    if not (reader.options.allow_unknown_ops or _is_left_on_purpose(reader, op)):
        raise InplaceError.at(op.handle, _refusal(op.name))
    targets = reader.results(op, Storage.READ_ONLY)
    reader.afterwards.append(partial(keep_tensors, op, reader.waits))
    if len(op.handle.regions):
        for region in reader.regions(op):
            for argument in region.blocks[0].arguments if region.blocks else ():
                argument.storage = Storage.READ_ONLY
        targets += _entry_arguments(op)
    if len(op.handle.successors):
        targets += [argument for block in dict.fromkeys(op.block.successors) for argument in block.arguments]
        for argument in targets:
            argument.storage = Storage.READ_ONLY
    elif not targets and parent is not None and parent.model.stays_on_tensors:  # it may yield the parent's results
        targets = [*parent.results, *_entry_arguments(parent)]
    for target in targets:
        target.may_be_freed = find_model(op.name) is None  # one that is filtered out may be a constant
        target.is_temporary = not target.may_be_freed and traits_of(op.name).role is not Role.CALL
    reader.leaves_materializations |= hints_of(op.name).materializes
    access = _ANYTHING._replace(writes=True, frees=True) if traits_of(op.name).role is Role.FREE else _ANYTHING
    for index in range(len(op.handle.operands)):
        reader.operand(op, index, access, targets=tuple(targets))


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
    if parent is None or not parent.model.stays_on_tensors:
        return False
    return model.follows_parent or parent.name == "vector.mask"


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


def _wait(reader: Reader, op: Op) -> None:
    """A wait ends a task's use of its tensors."""
    op.model = _UNKNOWN
    if touches_tensors(op.handle):
        _effects(reader, op)
    elif all(map(is_scalar, op.handle.results.types)):  # one that gives a token only puts the wait off
        reader.waits[address(op.handle)] = op


def _sequential(reader: Reader, op: Op) -> None:
    """Regions that are known to run one at a time spare the ops in them the buffers that threads would need."""
    op.control = _CONTROL[op.name]
    reader.regions(op)


_UNKNOWN = OpModel(_effects, _form, stays_on_tensors=True)
_WAIT = OpModel(_wait)
_SEQUENTIAL = OpModel(
    _sequential, lambda rewriter, op: rewriter.regions(op), applies=lambda reader, handle: not touches_tensors(handle)
)
add_stand_in(_UNKNOWN, "*")
add_stand_in(_WAIT, Role.WAIT)
add_stand_in(_SEQUENTIAL, *_CONTROL)
