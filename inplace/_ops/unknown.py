"""An op with no model, or one that is filtered out, stays on tensors.

It may read all that it is given, at any time while it runs, and its results and block arguments may
alias any of it. Nobody knows where they live, so they are read-only.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from inplace._analysis.model.program import Access, Control, Link, Op, Pin, Storage, Value
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.retired import RETIRED
from inplace._mlir.types import is_tensor
from inplace._ops.registry import Model

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter
    from inplace._passes.read.reader import Reader

_ANYTHING = Access(reads=True, link=Link.ANY, pin=Pin.ALWAYS)
LEAVING = ("func.call", "func.call_indirect", "func.return")  # control goes to another function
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
    for index in range(len(op.handle.operands)):
        reader.operand(op, index, _ANYTHING, targets=tuple(targets))


def _is_left_on_purpose(reader: Reader, op: Op) -> bool:
    """Is it filtered out, or a part of an op that stays on tensors, which has been accepted?"""
    if not reader.options._allows(op.name):
        return True
    model, parent = reader.model(op.name), op.block.region.op
    if model is None or model is _LEAVES:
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

    Once control leaves the function, another may store to a global. Regions that are known to run one at a time
    spare the ops in them the buffers that threads would need.
    """
    return _LEAVES if name in LEAVING else _SEQUENTIAL if name in _CONTROL else None


def _leaves(reader: Reader, op: Op) -> None:
    op.model = MODEL
    if touches_tensors(op.handle):
        _effects(reader, op)


def _sequential(reader: Reader, op: Op) -> None:
    op.control = _CONTROL[op.name]
    reader.regions(op)


_LEAVES = Model(_leaves)
_SEQUENTIAL = Model(
    _sequential, lambda rewriter, op: rewriter.regions(op), applies=lambda reader, handle: not touches_tensors(handle)
)
