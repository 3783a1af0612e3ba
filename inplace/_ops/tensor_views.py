"""Tensor ops that show, or replace, a window of another tensor."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from inplace._analysis.model.program import Op, Operand, Pin, Value, use
from inplace._analysis.model.windows import Window, may_repeat
from inplace._mlir import ir
from inplace._mlir.builder import Box, Builder, attributes_of, mixed_sizes, operands_of
from inplace._mlir.types import (
    DYNAMIC,
    Layout,
    Static,
    TensorType,
    layout_of,
    memref_type,
    sliced,
    statics,
    strides_of,
)
from inplace._ops.models import op
from inplace._ops.tensor import has_run_time_shapes
from inplace._passes.layouts import Layouts
from inplace._passes.read.reader import READ, RESHAPE, UPDATE, VIEW, Reader
from inplace._registry import Hints, hint

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter

_STATIC = ("static_offsets", "static_sizes", "static_strides")
_OWN = ["operandSegmentSizes", *_STATIC]  # in the order in which the bindings list them
_INSERT = UPDATE._replace(copies=0)
_PARALLEL_INSERT = _INSERT._replace(pin=Pin.ALWAYS, keeps=False, reads=False)


class _Numbers(NamedTuple):
    """What a slice op's attributes say, with DYNAMIC for each number that an operand gives."""

    offsets: tuple[int, ...]
    sizes: tuple[int, ...]
    strides: tuple[int, ...]


def _window(reader: Reader, op: Op, first: int, part: TensorType) -> Window:
    """The window of a slice op whose dynamic operands start at `first`; `part` is the type of what is in it."""
    attributes, numbers = op.handle.attributes, reader.numbers
    op.detail = offsets, sizes, strides = _Numbers._make([numbers(attributes[name]) for name in _STATIC])
    dropped = _dropped(sizes, part.dims) if len(sizes) != len(part.dims) else ()
    if len(inputs := reader.inputs(op)) == first:
        return Window(offsets, sizes, strides, dropped)
    dynamic = iter(inputs[first:])
    box = [reader.mixed(given, dynamic) if DYNAMIC in given else given for given in op.detail]
    return Window(box[0], box[1], box[2], dropped)


@cache
def _dropped(sizes: tuple[int, ...], shape: tuple[Static, ...]) -> tuple[int, ...]:
    dropped: list[int] = []
    for dim, size in enumerate(statics(sizes)):
        kept = dim - len(dropped)
        if size == 1 and shape[kept : kept + 1] != (1,):
            dropped.append(dim)
    return tuple(dropped)


def _layout(numbers: _Numbers, layout: Layout, whole: TensorType, part: TensorType) -> Layout:
    offsets, sizes, steps = numbers
    return sliced(layout, whole.dims, statics(offsets), statics(steps), _dropped(sizes, part.dims))


def _view_type(numbers: _Numbers, layout: Layout, whole: TensorType, part: TensorType) -> ir.Type:
    return part.memref(_layout(numbers, layout, whole, part))


def _view_attributes(build: Builder, numbers: _Numbers) -> dict[str, Any]:
    static = dict(zip(_STATIC, map(ir.DenseI64ArrayAttr.get, numbers), strict=True))
    return static | build.segments(1, *[given.count(DYNAMIC) for given in numbers])


def _subview(rewriter: Rewriter, whole: Operand, buffer: ir.Value, layout: Layout, part: TensorType) -> ir.Value:
    """The window that a slice op takes of its operand `whole`, whose buffer has this layout."""
    build, op, dims = rewriter.build, whole.op, whole.value.type.dims
    operands = [buffer, *operands_of(op.handle, whole.index + 1)]
    attributes = rewriter.reader.memo(_view_attributes, build, op.detail)
    if op.handle.attributes.keys() != _OWN:
        attributes = attributes_of(op.handle) | attributes
    type_ = rewriter.reader.memo(_view_type, op.detail, layout, whole.value.type, part)
    if len(dims) == len(part.dims) or 1 not in part.dims:
        return build.value("memref.subview", operands, type_, attributes)
    offsets, sizes, steps = map(statics, op.detail)
    dropped = _dropped(op.detail.sizes, part.dims)
    full = sliced(layout, dims, offsets, steps)
    if all(_is_told_by_strides(sizes, strides_of(each, dims), full, type_) for each in (layout, full)):
        return build.value("memref.subview", operands, type_, attributes)
    view = build.value("memref.subview", operands, memref_type(sizes, part.element, full), attributes)
    base, offset, *lists = build.metadata(view)
    return build.reinterpret(base, type_, offset, *([n for k, n in enumerate(ns) if k not in dropped] for ns in lists))


def _is_told_by_strides(sizes: Sequence[Static], strides: Sequence[Static], full: Layout, result: ir.Type) -> bool:
    """Does MLIR see which unit dimensions a memref.subview drops, where it keeps some?

    It drops the first ones whose stride the result has fewer of. With sizes [1, 4, 1] and dynamic strides, that is
    dimension 0 even if the result is 1x4. The verifier uses the window's strides, and lowering uses the source's.
    `full` is the layout of the window with all its dimensions.
    """
    if None in sizes and all(stride is None for stride in strides[:-1]):
        return False  # newer verifiers then go by the sizes, and fail if a dynamic one is a constant
    wanted = layout_of(result).strides
    spare, kept = Counter(strides), []
    spare.subtract(wanted)
    for size, stride, actual in zip(sizes, strides, strides_of(full, sizes), strict=True):
        if size == 1 and spare[stride] < 0:
            return False
        if size == 1 and spare[stride]:
            spare[stride] -= 1
        else:
            kept.append((size, actual))
    return kept == list(zip(statics(result.shape), wanted or (), strict=True))


@op("tensor.extract_slice")
def extract_slice(reader: Reader, op: Op) -> None:
    source, part = reader.tensor(reader.inputs(op)[0]), reader.type(op.handle.result.type, op.handle)
    assert source is not None
    window = _window(reader, op, 1, part)
    shape = None if part.is_static else tuple(n for dim, n in enumerate(window.sizes) if dim not in window.dropped)
    targets = (reader.result(op, shape=shape, type_=part),)
    if reader.is_whole(op, window, source):
        use(op, 0, source, RESHAPE, None, targets)
    else:
        view = use(op, 0, source, VIEW._replace(protects=True) if may_repeat(window) else VIEW, window, targets)
        if view.access.protects:
            reader.has_repeating_views = reader.has_layout_demands = True
        if view.access.protects and 0 not in window.strides:
            reader.afterwards.append(partial(_trust_destination, view))


def _trust_destination(view: Operand) -> None:
    """A program that materializes in a slice says that its run-time strides are not 0."""
    if any(operand.access.materializes for operand in view.targets[0].uses):
        view.access = VIEW


@extract_slice.result_layout
def _extract_slice_layout(layouts: Layouts, result: Value) -> Layout:
    (source,) = result.sources
    layout = layouts.given(source)
    if not layouts.in_place(source):
        return layout
    return layouts.reader.memo(_layout, source.op.detail, layout, source.value.type, result.type)


@extract_slice.buffer_form
def _extract_slice(rewriter: Rewriter, op: Op) -> None:
    """Out of place, only the window is copied."""
    (source,), (result,) = op.operands, op.results
    layout = rewriter.layouts.of[source.value]
    if rewriter.in_place(source):
        rewriter.replace(op, _subview(rewriter, source, rewriter.buffer(source), layout, result.type))
        return
    offsets, sizes, _ = (given.count(DYNAMIC) for given in op.detail)
    fresh = rewriter.alloc(result, operands_of(op.handle, 1 + offsets, 1 + offsets + sizes))
    if source.needs:
        rewriter.build.copy(_subview(rewriter, source, rewriter.buffers[source.value], layout, result.type), fresh)
    rewriter.replace(op)


@op("tensor.insert_slice")
def insert_slice(reader: Reader, op: Op) -> None:
    """The result is the destination with one window replaced."""
    source = reader.operand(op, 0, READ)
    assert source is not None
    reader.tie(op, 1, _INSERT, _window(reader, op, 2, source.value.type))


@op("tensor.parallel_insert_slice", follows_parent=True)
def parallel_insert_slice(reader: Reader, op: Op) -> None:
    """Each iteration of an scf.forall owns the windows of the shared tensor that it inserts into."""
    source, shared = reader.operand(op, 0, READ), reader.tensor(reader.inputs(op)[1])
    assert source is not None and shared is not None
    window: Window | None = _window(reader, op, 2, source.value.type)
    window = None if window and reader.is_whole(op, window, shared) else window
    use(op, 1, shared, _PARALLEL_INSERT, window)
    op.block.region.shares[shared].append(window)


@parallel_insert_slice.only_if
def _is_in_bufferized_loop(reader: Reader, handle: ir.Operation) -> bool:
    shared = reader.values.get(handle.operands[1])
    return shared is not None and shared in shared.block.region.shares


@parallel_insert_slice.buffer_form
@insert_slice.buffer_form
def _insert_slice(rewriter: Rewriter, op: Op) -> None:
    source, destination = op.operands
    part, whole = rewriter.buffer(source), rewriter.buffer(destination)
    if source.needs and not rewriter.is_self_copy(destination):
        layout = rewriter.layouts.given(destination)
        rewriter.build.copy(part, _subview(rewriter, destination, whole, layout, source.value.type))
    rewriter.replace(op, *[whole] * len(op.results))


def _box(first: int, handle: ir.Operation) -> Box:
    """Its dynamic operands start at `first`."""
    numbers = [list(handle.attributes[name]) for name in _STATIC]
    flat, rank = mixed_sizes([n for part in numbers for n in part], operands_of(handle, first)), len(numbers[0])
    return [flat[k * rank : (k + 1) * rank] for k in range(3)]


hint(Hints(has_run_time_shapes, is_cheap=True, slices=partial(_box, 1)), "tensor.extract_slice")
hint(Hints(has_run_time_shapes, inserts_at=partial(_box, 2)), "tensor.insert_slice", "tensor.parallel_insert_slice")
