"""Tensor ops that show all the elements of another tensor, in the same order: casts and reshapes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from itertools import pairwise
from math import prod
from typing import TYPE_CHECKING, Any

from inplace._analysis.model.index import Index, scale
from inplace._analysis.model.program import Op, Operand, Value
from inplace._mlir import ir
from inplace._mlir.builder import Builder, attributes_of, operands_of
from inplace._mlir.properties import is_registered
from inplace._mlir.types import (
    DYNAMIC,
    Layout,
    Static,
    fits,
    strides_of,
    times,
)
from inplace._ops.models import op
from inplace._ops.tensor import has_run_time_shapes
from inplace._passes.layouts import Layouts
from inplace._passes.read.reader import PASS, READ, RESHAPE, Reader
from inplace._registry import Hints, hint

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter


@op("tensor.cast")
def cast(reader: Reader, op: Op) -> None:
    reader.tie(op, 0, PASS)


@cast.result_layout
def _cast_layout(layouts: Layouts, result: Value) -> Layout:
    (source,) = result.sources
    layout = layouts.given(source)
    if source.value.shape is None or result.shape is None:
        layout = result.type.dynamic_layout(layout.space)
    return layout


@cast.buffer_form
def _cast(rewriter: Rewriter, op: Op) -> None:
    rewriter.replace(op, rewriter.build.cast(rewriter.buffer(op.operands[0]), rewriter.type(op.results[0])))


def _reshape_form(rewriter: Rewriter, op: Op) -> None:
    name, type_ = op.name.replace("tensor.", "memref."), rewriter.type(op.results[0])
    rewriter.replace(op, rewriter.build.value(name, rewriter.operands(op), type_, attributes_of(op.handle)))


def _groups(layouts: Layouts, op: Op) -> list[list[int]]:
    return layouts.reader.memo(_reassociation, op.handle.attributes["reassociation"])


def _reassociation(attribute: ir.Attribute) -> list[list[int]]:
    return [[dim.value for dim in group] for group in attribute]


@op("tensor.expand_shape", form=_reshape_form)
def expand_shape(reader: Reader, op: Op) -> None:
    shape = reader.mixed(reader.numbers(op.handle.attributes["static_output_shape"]), operands_of(op.handle, 1))
    reader.operand(op, 0, RESHAPE, targets=(reader.result(op, shape=shape),))


@expand_shape.result_layout
def _expand_shape_layout(layouts: Layouts, result: Value) -> Layout:
    (source,) = result.sources
    layout, shape = layouts.given(source), result.type.dims
    if layout.strides is None or layout.is_identity:
        return Layout(space=layout.space)
    strides: list[Static] = [1] * len(shape)
    for group, stride in zip(_groups(layouts, source.op), layout.strides, strict=True):
        for dim in reversed(group):
            strides[dim], stride = stride, times(stride, shape[dim])
    return Layout(tuple(strides), layout.offset, layout.space)


@op("tensor.collapse_shape")
def collapse_shape(reader: Reader, op: Op) -> None:
    reader.has_layout_demands = True
    source = reader.tensor(op.handle.operands[0])
    assert source is not None and source.shape is not None
    sizes, groups = source.shape, () if source.type.is_static else op.handle.attributes["reassociation"]
    shape: Any = tuple(_product([sizes[dim.value] for dim in group]) for group in groups)
    reader.operand(op, 0, RESHAPE, targets=(reader.result(op, shape=shape or None),))


def _product(sizes: list[Index]) -> Index | None:
    """None if several are dynamic, and the result then gets a size of its own."""
    dynamic = [size for size in sizes if not isinstance(size, int)]
    return scale(dynamic[0], prod(n for n in sizes if isinstance(n, int))) if len(dynamic) == 1 else None


@collapse_shape.buffer_form
def _collapse_shape(rewriter: Rewriter, op: Op) -> None:
    """LLVM 19 wants even a unit dimension to be contiguous. An unregistered op may be of that version."""
    (source,), build = op.operands, rewriter.build
    strides, shape = rewriter.layouts.given(source).strides, source.value.type.dims
    groups = _groups(rewriter.layouts, op)
    pairs = (pair for group in groups for pair in pairwise(group)) if strides else ()
    gaps = [{strides[outer], times(strides[inner], shape[inner])} for outer, inner in pairs if strides]
    if not any(len(gap) > 1 and None not in gap for gap in gaps) or is_registered(op.handle):
        _reshape_form(rewriter, op)
        return
    type_ = rewriter.type(op.results[0])
    base, offset, sizes, steps = build.metadata(rewriter.buffer(source))
    lengths = [
        reduce(partial(build.arithmetic, "muli"), [sizes[dim] for dim in group], build.index(1))
        if size is None
        else size
        for group, size in zip(groups, op.results[0].type.dims, strict=True)
    ]
    innermost = [steps[max((dim for dim in group if shape[dim] != 1), default=group[0])] for group in groups]
    wanted = type_.get_strides_and_offset()[0]
    innermost = [build.index(step) if want == DYNAMIC else want for step, want in zip(innermost, wanted, strict=True)]
    rewriter.replace(op, build.reinterpret(base, type_, offset, lengths, innermost))


def _collapsed_stride(group: Sequence[int], shape: Sequence[Static], strides: Sequence[Static]) -> Static:
    """MLIR takes the stride of the group's last non-unit dimension; it is dynamic if that may be 1 at run time."""
    last = max((dim for dim in group if shape[dim] != 1), default=group[0])
    return strides[last] if shape[last] is not None or last == group[0] else None


@collapse_shape.accepts_layout
def _is_collapsible(layouts: Layouts, source: Operand, layout: Layout) -> bool:
    shape = source.value.type.dims
    for group in _groups(layouts, source.op) if layout.strides else ():
        strides = strides_of(layout, shape)
        long = [dim for dim in group if shape[dim] != 1]
        for outer, inner in pairwise(long):
            if strides[outer] is None or strides[outer] != times(strides[inner], shape[inner]):
                return False
    return True


@collapse_shape.result_layout
def _collapse_shape_layout(layouts: Layouts, result: Value) -> Layout:
    (source,) = result.sources
    layout = layouts.given(source)
    if layout.strides is None or layout.is_identity:
        return Layout(space=layout.space)
    groups, shape = _groups(layouts, source.op), source.value.type.dims
    return Layout(
        tuple(_collapsed_stride(group, shape, layout.strides) for group in groups), layout.offset, layout.space
    )


@op("tensor.reshape")
def reshape(reader: Reader, op: Op) -> None:
    reader.has_layout_demands = True
    reader.operand(op, 0, RESHAPE, targets=(reader.result(op),))
    reader.operand(op, 1, READ)


@reshape.accepts_layout
def _is_contiguous(layouts: Layouts, operand: Operand, layout: Layout) -> bool:
    """An unranked buffer may have any strides. A shape of dynamic length is lowered as if it had no layout."""
    type_ = operand.value.type
    if operand.index == 1 and type_.is_static:
        return True
    return type_.shape is not None and fits(layout, Layout(space=layout.space), type_.shape)


@reshape.result_layout
def _reshape_layout(layouts: Layouts, result: Value) -> Layout:
    return Layout(space=layouts.given(result.sources[0]).space)


@reshape.buffer_form
def _reshape(rewriter: Rewriter, op: Op) -> None:
    (source, shape), (result,) = op.operands, op.results
    operands = [rewriter.buffer(source, rewriter.layouts.of[result]), rewriter.buffer(shape)]
    reshaped = rewriter.build.value("memref.reshape", operands, rewriter.type(result), attributes_of(op.handle))
    rewriter.replace(op, reshaped)


def _undo_expand(build: Builder, handle: ir.Operation, expanded: ir.Value) -> ir.Value:
    attributes = {"reassociation": handle.attributes["reassociation"]}
    return build.value("tensor.collapse_shape", [expanded], handle.operands[0].type, attributes)


def _undo_collapse(build: Builder, handle: ir.Operation, collapsed: ir.Value) -> ir.Value:
    type_ = handle.operands[0].type
    attributes = {"reassociation": handle.attributes["reassociation"]}
    attributes["static_output_shape"] = ir.DenseI64ArrayAttr.get(type_.shape)
    return build.value("tensor.expand_shape", [collapsed], type_, attributes)


def _splits(handle: ir.Operation) -> bool:
    shape = handle.result.type.shape
    return any(sum(shape[dim.value] != 1 for dim in group) > 1 for group in handle.attributes["reassociation"])


hint(Hints(has_run_time_shapes, is_cheap=True, inverse=_undo_expand, splits=_splits), "tensor.expand_shape")
hint(Hints(has_run_time_shapes, is_cheap=True, inverse=_undo_collapse), "tensor.collapse_shape")
