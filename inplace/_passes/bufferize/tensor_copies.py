"""Make the decisions explicit and stay on tensors: each out-of-place operand gets an alloc_tensor."""

from __future__ import annotations

from inplace._analysis.model.decisions import OutOfPlace
from inplace._analysis.model.program import Link, Operand, Value
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.builder import Builder, anchor_of
from inplace._passes.read.reader import Reader


def insert(reader: Reader, out_of_place: OutOfPlace) -> None:
    build = Builder(0)
    operands = [operand for function in reader.program.functions for operand in function.operands]
    for operand in operands:
        if operand.index >= 0:
            # The model may read a parallel loop's init where the IR names its shared tensor.
            operand.op.handle.operands[operand.index] = operand.value.handle
    for operand in reversed(operands):
        if operand in out_of_place:
            _copy(build, operand)


def _copy(build: Builder, operand: Operand) -> None:
    handle = operand.op.handle
    if operand.index >= 0 and operand.access.link is not Link.WINDOW:
        build.move_to(anchor_of(handle), handle.location)
        handle.operands[operand.index] = _alloc_tensor(build, operand.value, operand.needs)
    else:  # only what the view shows is copied
        (view,) = operand.targets
        uses = [(use.owner, use.operand_number) for use in view.handle.uses]
        build.move_to_point(ir.InsertionPoint.after(handle), handle.location)
        fresh = _alloc_tensor(build, view, operand.needs)
        for user, index in uses:
            user.operands[index] = fresh


def _alloc_tensor(build: Builder, like: Value, is_copy: bool) -> ir.Value:
    if like.shape is None:
        raise InplaceError.at(build.location, "alloc_tensor cannot copy an unranked tensor; use --emit memref")
    return build.alloc_tensor(like.handle, is_copy)
