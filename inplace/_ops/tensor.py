"""Tensor ops on one element, or on the shape alone."""

from __future__ import annotations

from functools import partial

from inplace._analysis.model.program import Op, Storage
from inplace._analysis.model.windows import element
from inplace._mlir import ir
from inplace._mlir.builder import constant_of, operands_of
from inplace._mlir.types import is_tensor
from inplace._ops.registry import Hints, Purity, Role, Traits, describe, hint, op
from inplace._passes.bufferize.rewriter import Rewriter
from inplace._passes.read.reader import READ, SHAPE_ONLY, UPDATE, Reader

describe(Traits(Role.MENTION, Purity.MAY_TRAP), "tensor.*")  # an index or a size may be out of range
describe(Traits(Role.MENTION, Purity.PURE), "tensor.rank", "tensor.yield")


@op("tensor.empty")
def empty(reader: Reader, op: Op) -> None:
    sizes = operands_of(op.handle)
    reader.result(op, storage=Storage.EMPTY, shape=reader.mixed(op.handle.result.type.shape, sizes) if sizes else None)


def allocate_if_used(rewriter: Rewriter, op: Op, sizes: int | None = None) -> None:
    """Users that are all out of place want only the sizes."""
    (result,) = op.results
    rewriter.sizes[result] = operands_of(op.handle, 0, sizes)
    if any(operand.in_place for operand in result.uses):
        rewriter.alloc(result, rewriter.sizes[result])
    rewriter.replace(op)


empty.buffer_form(allocate_if_used)


@op("tensor.extract", form=lambda rewriter, op: rewriter.replace_scalar(op, "memref.load"))
def extract(reader: Reader, op: Op) -> None:
    reader.operand(op, 0, READ, element(tuple(map(reader.index, operands_of(op.handle, 1)))))


@op("tensor.insert")
def insert(reader: Reader, op: Op) -> None:
    reader.tie(op, 1, UPDATE, element(tuple(map(reader.index, operands_of(op.handle, 2)))))


@insert.buffer_form
def _insert(rewriter: Rewriter, op: Op) -> None:
    operands = rewriter.operands(op)
    rewriter.build.create("memref.store", operands)
    rewriter.replace(op, operands[1])


@op("tensor.dim", "tensor.rank")
def dim(reader: Reader, op: Op) -> None:
    reader.indices.definers[op.handle.result] = op.handle
    reader.operand(op, 0, SHAPE_ONLY)


@dim.buffer_form
def _dim(rewriter: Rewriter, op: Op) -> None:
    rewriter.replace_scalar(op, op.name.replace("tensor.", "memref."))


def has_run_time_shapes(handle: ir.Operation) -> bool:
    """The verifier checks static shapes and windows against each other, so those cannot trap."""
    given = [operand.type for operand in operands_of(handle)]
    is_dynamic = any(is_tensor(type_) and not type_.has_static_shape for type_ in (*given, *handle.results.types))
    return is_dynamic or any(isinstance(type_, ir.IndexType) for type_ in given)


def _may_be_out_of_range(indices: list[ir.Value], extents: list[int]) -> bool:
    numbers = map(constant_of, indices)
    return any(number is None or not 0 <= number < extent for number, extent in zip(numbers, extents, strict=True))


def _may_miss_element(position: int, handle: ir.Operation) -> bool:
    tensor, *indices = operands_of(handle, position)
    return _may_be_out_of_range(indices, tensor.type.shape)


def _may_miss_dimension(handle: ir.Operation) -> bool:
    tensor, dim = operands_of(handle)
    return not tensor.type.has_rank or _may_be_out_of_range([dim], [tensor.type.rank])


hint(Hints(has_run_time_shapes, is_cheap=True, is_empty=True), "tensor.empty")
hint(Hints(partial(_may_miss_element, 0)), "tensor.extract")
hint(Hints(partial(_may_miss_element, 1)), "tensor.insert")
hint(Hints(_may_miss_dimension, is_cheap=True), "tensor.dim")
