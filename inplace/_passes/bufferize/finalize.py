"""Close a partial bufferization: fold each to_buffer of a to_tensor, and refuse what is left on tensors."""

from __future__ import annotations

from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.builder import Builder
from inplace._mlir.types import Layout, fits, is_tensor, layout_of, memref_type, statics, touches_tensors
from inplace._mlir.walk import nested_ops
from inplace._registry import Conversion, Role, find_model, traits_of


def finalize(module: ir.Module, alignment: int) -> None:
    ops = nested_ops(module.operation)
    to_tensors = {op.result: op for op in ops if _conversion(op) is Conversion.TO_TENSOR}
    to_buffers = [op for op in ops if _conversion(op) is Conversion.TO_BUFFER]
    for op in ops:
        if _conversion(op) is None and _is_on_tensors(op):
            is_boundary = traits_of(op.name).role in (Role.FUNCTION, Role.CALL, Role.RETURN)
            way = "with --bufferize-function-boundaries" if is_boundary else "that allows it"
            raise InplaceError.at(op, f"'{op.name}' was not bufferized; run `inplace bufferize` {way}")
    build = Builder(alignment)
    for op in to_buffers:
        build.move_to(op, op.location)
        op.result.replace_all_uses_with(_converted(build, to_tensors[op.operands[0]].operands[0], op.result.type))
        op.erase()
    for op in to_tensors.values():
        op.erase()


def _conversion(op: ir.Operation) -> Conversion | None:
    model = find_model(op.name)
    return model.converts if model else None


def _is_on_tensors(op: ir.Operation) -> bool:
    if traits_of(op.name).role is Role.FUNCTION and "function_type" in op.attributes:
        signature = op.attributes["function_type"].value
        if isinstance(signature, ir.FunctionType) and any(map(is_tensor, (*signature.inputs, *signature.results))):
            return True
    return touches_tensors(op)


def _converted(build: Builder, buffer: ir.Value, wanted: ir.Type) -> ir.Value:
    """A cast where it cannot fail, and a copy otherwise."""
    if buffer.type == wanted:
        return buffer
    shape = statics(wanted.shape) if wanted.has_rank else None
    have, want = layout_of(buffer.type), layout_of(wanted)
    if fits(have, want, shape):
        return build.cast(buffer, wanted)
    if shape is None:
        fresh = build.alloc_unranked(buffer, wanted)
    else:
        plain = Layout(space=want.space)
        type_ = memref_type(shape, wanted.element_type, plain) if fits(plain, want, shape) else wanted
        fresh = build.alloc(type_, [build.dim(buffer, dim) for dim, size in enumerate(shape) if size is None])
    build.copy(buffer, fresh)
    return build.cast(fresh, wanted)
