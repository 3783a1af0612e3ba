"""What the harness reads from a module, and the counting that it adds to one."""

from __future__ import annotations

import math
from typing import NamedTuple

from iree.compiler import ir

from benchmarks.emitted.data import Type
from inplace._mlir.types import DYNAMIC, element_bytes
from inplace._mlir.walk import nested_ops
from tests.support.lowering import add_to_module

_COUNTER = "func.func private @count_written(index)"
_STORES = ("memref.store", "affine.store", "vector.store", "vector.transfer_write")


class Signature(NamedTuple):
    name: str
    inputs: list[Type]  # without the out-parameters and the workspace
    returned: list[Type]
    homes: dict[int, int]  # the argument that holds each result that is not returned
    has_workspace: bool

    @classmethod
    def of(cls, buffers: str, name: str | None) -> Signature:
        """Of the function with this name, or else of the first public one."""
        module = ir.Module.parse(buffers, ir.Context())
        for function in (op for op in nested_ops(module.operation) if op.name == "func.func"):
            attributes = function.attributes
            if attributes["sym_name"].value == name if name else "sym_visibility" not in attributes:
                break
        else:
            raise ValueError(f"there is no function @{name}" if name else "there is no public function")
        type = attributes["function_type"].value
        marks = [
            {mark.name: mark.attr for mark in marks}
            for marks in (attributes["arg_attrs"] if "arg_attrs" in attributes else [()] * len(type.inputs))
        ]
        outs = {mark["inplace.result"].value: k for k, mark in enumerate(marks) if "inplace.result" in mark}
        has_workspace = any("inplace.workspace" in mark for mark in marks)
        inputs = [Type.parse(str(each)) for each in type.inputs][: len(marks) - len(outs) - has_workspace]
        donated = {m["inplace.aliases_result"].value: k for k, m in enumerate(marks) if "inplace.aliases_result" in m}
        returned = [Type.parse(str(each)) for each in type.results]
        return cls(attributes["sym_name"].value, inputs, returned, donated | outs, has_workspace)


def stack_bytes(buffers: str) -> int:
    module = ir.Module.parse(buffers, ir.Context())
    return sum(_static_bytes(op.result.type) for op in nested_ops(module.operation) if op.name == "memref.alloca")


def counting_writes(buffers: str) -> str:
    """Each op first reports the bytes that it writes. A linalg op counts each output once, reduction or not."""
    module = ir.Module.parse(add_to_module(buffers, _COUNTER), ir.Context())
    for op in nested_ops(module.operation):
        with module.context, op.location:
            for value in _written(op):
                with ir.InsertionPoint(op):
                    callee = {"callee": ir.FlatSymbolRefAttr.get("count_written")}
                    ir.Operation.create("func.call", operands=[_bytes(value)], attributes=callee)
    return str(module)


def _written(op: ir.Operation) -> list[ir.Value]:
    """Values as large as what it writes."""
    operands = list(op.operands)
    if op.name.startswith("linalg.") and "operandSegmentSizes" in op.attributes:
        return operands[op.attributes["operandSegmentSizes"][0] :]
    if op.name == "memref.copy" or (op.name.startswith("linalg.") and len(op.regions)):
        return operands[-1:]
    return operands[:1] if op.name in _STORES else []


def _static_bytes(type: ir.Type) -> int:
    """Each dynamic size counts as 1."""
    if not isinstance(type, ir.ShapedType):
        return element_bytes(type) or 0
    return math.prod(int(size) for size in type.shape if size != DYNAMIC) * _static_bytes(type.element_type)


def _bytes(value: ir.Value) -> ir.Value:
    index = ir.IndexType.get()

    def make(name: str, *operands: ir.Value, **attributes: ir.Attribute) -> ir.Value:
        return ir.Operation.create(name, [index], operands, attributes).result

    size = make("arith.constant", value=ir.IntegerAttr.get(index, _static_bytes(value.type)))
    for dim in range(value.type.rank if isinstance(value.type, ir.MemRefType) else 0):
        if value.type.is_dynamic_dim(dim):
            position = make("arith.constant", value=ir.IntegerAttr.get(index, dim))
            size = make("arith.muli", size, make("memref.dim", value, position))
    return size
