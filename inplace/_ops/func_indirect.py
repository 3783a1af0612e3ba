"""Function values. Any function may be behind one, so its buffer types follow from its tensor types alone."""

from __future__ import annotations

from functools import partial

from inplace._analysis.model.program import Function, Op
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.types import is_tensor
from inplace._mlir.walk import nested_ops
from inplace._ops import func
from inplace._ops.models import op
from inplace._passes.bufferize.rewriter import Rewriter
from inplace._passes.read.reader import Reader


def _holds_tensors(type_: ir.Type) -> bool:
    is_function = isinstance(type_, ir.FunctionType)
    return is_function and any(is_tensor(part) or _holds_tensors(part) for part in (*type_.inputs, *type_.results))


@op("func.constant")
def constant(reader: Reader, op: Op) -> None:
    reader.address_taken.add(op.handle.attributes["value"].value)
    reader.afterwards.append(partial(_require_plain_layouts, reader, op))


def _require_plain_layouts(reader: Reader, op: Op) -> None:
    callee = func.find(reader, op, op.handle.attributes["value"].value)
    if any("bufferization.buffer_layout" in given for given in callee.handle.attributes.get("arg_attrs") or ()):
        raise InplaceError.at(op.handle, "a function value has no bufferization.buffer_layout; call it by name")


@constant.only_if
def _is_on_tensors(reader: Reader, handle: ir.Operation) -> bool:
    return func.has_boundaries(reader) and _holds_tensors(handle.result.type)


@constant.buffer_form
def _retype_function_values(rewriter: Rewriter, op: Op) -> None:
    """They pass through any op that takes any type, so the whole module is searched, once."""
    if "function values" not in rewriter.shared:
        rewriter.shared["function values"] = True
        rewriter.afterwards.append(partial(_retype_all, rewriter))


def _retype_all(rewriter: Rewriter) -> None:
    def converted(type_: ir.Type, owner: ir.Operation) -> ir.Type:
        if is_tensor(type_):
            tensor = rewriter.reader.type(type_, owner)
            return tensor.memref(rewriter.layouts.at_boundary(tensor))
        if not _holds_tensors(type_):
            return type_
        return ir.FunctionType.get(
            *([converted(part, owner) for part in side] for side in (type_.inputs, type_.results))
        )

    for handle in nested_ops(rewriter.reader.root):
        arguments = (argument for region in handle.regions for block in region.blocks for argument in block.arguments)
        for value in (value for value in (*handle.results, *arguments) if _holds_tensors(value.type)):
            value.set_type(converted(value.type, handle))
        if handle.name == "func.func":
            signature = converted(handle.attributes["function_type"].value, handle)
            handle.attributes["function_type"] = ir.TypeAttr.get(signature)


@op("func.call_indirect")
def call_indirect(reader: Reader, op: Op) -> None:
    """It is a call of an external function about which nothing is declared."""
    types = [operand.type for operand in op.handle.operands]
    op.callee = Function("<indirect>", op.handle)
    op.callee.declared = func.worst_summary(reader, types, op.handle.results.types)
    func.read_call(reader, op)


@call_indirect.only_if
def _passes_tensors(reader: Reader, handle: ir.Operation) -> bool:
    return func.has_boundaries(reader) and _holds_tensors(handle.operands[0].type)


@call_indirect.buffer_form
def _call_indirect(rewriter: Rewriter, op: Op) -> None:
    func.pass_buffers(rewriter, op)
    _retype_function_values(rewriter, op)


call_indirect.accepts, call_indirect.layout = func.call.accepts, func.call.layout
