"""Tensor ops on elements at given indices, or on the shape alone."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from inplace._analysis.model.index import Index
from inplace._analysis.model.program import Op, Storage, Value
from inplace._mlir import ir
from inplace._mlir.builder import Builder, Size, attributes_of, constant_of, operands_of
from inplace._mlir.types import Layout, is_tensor
from inplace._ops.models import integers, op
from inplace._passes.layouts import Layouts
from inplace._passes.read.merge_sizes import identify
from inplace._passes.read.reader import MODIFY, READ, SHAPE_ONLY, UPDATE, Reader
from inplace._registry import Hints, Purity, ReadInteger, Role, Traits, describe, hint

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter

describe(Traits(Role.MENTION, Purity.MAY_TRAP), "tensor.*")  # an index or a size may be out of range
describe(Traits(Role.MENTION, Purity.PURE), "tensor.rank")
describe(Traits(Role.MENTION, Purity.PURE, never_on_tensors=True), "tensor.yield")


@op("tensor.empty")
def empty(reader: Reader, op: Op) -> None:
    sizes = reader.inputs(op)
    reader.result(op, storage=Storage.EMPTY, shape=reader.mixed(op.handle.result.type.shape, sizes) if sizes else None)


def allocate_if_used(rewriter: Rewriter, op: Op, sizes: int | None = None) -> None:
    """If every use is out of place, each allocates for itself and needs only the sizes."""
    (result,) = op.results
    rewriter.sizes[result] = operands_of(op.handle, 0, sizes)
    if any(rewriter.in_place(operand) for operand in result.uses):
        rewriter.alloc(result, rewriter.sizes[result])
    rewriter.replace(op)


empty.buffer_form(allocate_if_used)


@op("tensor.extract", form=lambda rewriter, op: rewriter.replace_scalar(op, "memref.load"))
def extract(reader: Reader, op: Op) -> None:
    reader.operand(op, 0, READ, reader.element(op, 1))


@op("tensor.insert")
def insert(reader: Reader, op: Op) -> None:
    reader.tie(op, 1, UPDATE, reader.element(op, 2))


@insert.buffer_form
def _insert(rewriter: Rewriter, op: Op) -> None:
    operands = rewriter.operands(op)
    rewriter.build.create("memref.store", operands, attributes=attributes_of(op.handle))
    rewriter.replace(op, operands[1])


@op("tensor.dim", "tensor.rank")
def dim(reader: Reader, op: Op) -> None:
    reader.indices.definers[op.handle.result] = op.handle
    reader.operand(op, 0, SHAPE_ONLY)


@integers("tensor.dim")
def _size(reader: Reader, op: ir.Operation, result: ir.Value, read: ReadInteger) -> Index | None:
    source, dim = reader.tensor(op.operands[0]), read(op.operands[1])
    if not (source and source.shape and isinstance(dim, int) and 0 <= dim < len(source.shape)):
        return None
    reader.afterwards.append(partial(identify, reader.values, reader.memo(_hopeless_merges), source.shape[dim], dim))
    return source.shape[dim]


def _hopeless_merges() -> set[tuple[Value, int]]:
    return set()


@dim.buffer_form
def _dim(rewriter: Rewriter, op: Op) -> None:
    rewriter.replace_scalar(op, op.name.replace("tensor.", "memref."))


def in_space_of_operand(layouts: Layouts, result: Value) -> Layout:
    assert result.op is not None
    return Layout(space=layouts.of[result.op.operands[0].value].space)


@op("tensor.gather")
def gather(reader: Reader, op: Op) -> None:
    """`result[b..., s...] = source[s...]`, with the coordinates `indices[b..., :]` in the gathered dimensions."""
    reader.operands(op, READ)
    reader.result(op, storage=Storage.FRESH)


gather.result_layout(in_space_of_operand)


@gather.buffer_form
def _gather(rewriter: Rewriter, op: Op) -> None:
    (source, indices), (result,), build = rewriter.operands(op), op.results, rewriter.build
    dims, batch = list(op.handle.attributes["gather_dims"]), build.shape(indices)[:-1]
    keeps_rank = len(result.type.dims) == len(batch) + source.type.rank
    sizes = [
        1 if dim in dims else size for dim, size in enumerate(build.shape(source)) if keeps_rank or dim not in dims
    ]
    _, position = build.for_each_element(rewriter.alloc_with_shape(result, [*batch, *sizes]))
    build.create("linalg.yield", [build.load(source, _indexed_position(build, indices, dims, position, source))])
    rewriter.replace(op)


@op("tensor.scatter")
def scatter(reader: Reader, op: Op) -> None:
    """The inverse of a gather. Which elements it writes is known only at run time."""
    reader.operand(op, 0, READ)
    reader.tie(op, 1, MODIFY)
    reader.operand(op, 2, READ)


@scatter.buffer_form
def _scatter(rewriter: Rewriter, op: Op) -> None:
    (source, target, indices), build = rewriter.operands(op), rewriter.build
    dims = list(op.handle.attributes["scatter_dims"])
    body, position = build.loops(build.shape(source))
    body.store(body.load(source, position), target, _indexed_position(body, indices, dims, position, target))
    rewriter.replace(op, target)


def _indexed_position(
    build: Builder, indices: ir.Value, dims: list[int], position: Sequence[ir.Value], whole: ir.Value
) -> list[Size]:
    """Where the element at `position` of a gather's result, or of a scatter's source, lies in `whole`."""
    batch = indices.type.rank - 1
    found: list[Size] = list(position[batch:])
    if len(found) == whole.type.rank:
        found = [index for dim, index in enumerate(found) if dim not in dims]
    for column, dim in enumerate(dims):  # the dimensions are sorted
        coordinate = build.load(indices, [*position[:batch], column])
        if coordinate.type != build.index_type:
            coordinate = build.value("arith.index_castui", [coordinate], build.index_type)
        found.insert(dim, coordinate)
    return found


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
