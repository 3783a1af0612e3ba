"""Copy a buffer into a new allocation of the very same type."""

from __future__ import annotations

from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.types import DYNAMIC
from inplace._passes.memory.building import Builder
from inplace._passes.memory.types import has_identity_layout


def is_dynamic(number: int) -> bool:
    return number == DYNAMIC


def copy_buffer(builder: Builder, buffer: ir.Value, alignment: int) -> ir.Value:
    allocate = _allocate_unranked if isinstance(buffer.type, ir.UnrankedMemRefType) else _allocate_ranked
    copy = allocate(builder, buffer, alignment)
    builder.create("memref.copy", [buffer, copy])
    return copy if copy.type == buffer.type else builder.create("memref.cast", [copy], [buffer.type]).result


def _memref(builder: Builder, shape: list[int], like: ir.Type, layout: ir.Attribute | None = None) -> ir.Type:
    return ir.MemRefType.get(shape, like.element_type, layout, like.memory_space, builder.location)


def _size(builder: Builder, buffer: ir.Value, axis: ir.Value) -> ir.Value:
    return builder.create("memref.dim", [buffer, axis], [axis.type]).result


def _allocate_ranked(builder: Builder, buffer: ir.Value, alignment: int) -> ir.Value:
    type_ = buffer.type
    sizes = [_size(builder, buffer, builder.index(axis)) if is_dynamic(n) else n for axis, n in enumerate(type_.shape)]
    dynamic_sizes = [size for size in sizes if not isinstance(size, int)]
    plain = _memref(builder, type_.shape, type_)
    if has_identity_layout(type_):
        return builder.allocate(plain, dynamic_sizes, alignment).result
    if isinstance(type_.layout, ir.StridedLayoutAttr):
        strides, offset = type_.get_strides_and_offset()
        wanted, natural = [*strides, offset], [*plain.get_strides_and_offset()[0], 0]
        if all(is_dynamic(want) or want == have for want, have in zip(wanted, natural, strict=True)):
            return builder.allocate(plain, dynamic_sizes, alignment).result
        if all(is_dynamic(want) or want >= 0 for want in wanted):
            return _allocate_strided(builder, type_, sizes, alignment)
    raise InplaceError.at(
        builder.location,
        f"the caller must own this result, but a copy cannot be allocated as {type_}; "
        "return an identity layout or make the function private",
    )


def _allocate_strided(builder: Builder, type_: ir.Type, sizes: list[ir.Value | int], alignment: int) -> ir.Value:
    """Leave the gaps that static strides and a static offset demand. Dynamic strides step over all of those."""
    strides, offset = type_.get_strides_and_offset()
    offset = 0 if is_dynamic(offset) else offset
    extents = [builder.index(size) if isinstance(size, int) else size for size in sizes]
    span = builder.index(1)
    for extent, stride in zip(extents, strides, strict=True):
        if not is_dynamic(stride):
            steps = builder.arith("subi", builder.arith("maxsi", extent, builder.index(1)), builder.index(1))
            span = builder.arith("addi", span, builder.arith("muli", steps, builder.index(stride)))
    layout = ir.StridedLayoutAttr.get(offset, strides)
    for axis in reversed(range(type_.rank)):
        if is_dynamic(strides[axis]):
            strides[axis], span = span, builder.arith("muli", span, extents[axis])
    flat = _allocate_flat(builder, type_, builder.arith("addi", span, builder.index(offset)), alignment)
    return builder.reinterpret(flat, _memref(builder, type_.shape, type_, layout), offset, sizes, strides)


def _allocate_flat(builder: Builder, like: ir.Type, count: ir.Value, alignment: int) -> ir.Value:
    return builder.allocate(_memref(builder, [ir.ShapedType.get_dynamic_size()], like), [count], alignment).result


def _allocate_unranked(builder: Builder, buffer: ir.Value, alignment: int) -> ir.Value:
    index = ir.IndexType.get()
    zero, one = builder.index(0), builder.index(1)
    rank = builder.create("memref.rank", [buffer], [index]).result
    shape_type = ir.MemRefType.get([ir.ShapedType.get_dynamic_size()], index, loc=builder.location)
    shape = builder.allocate(shape_type, [rank], 0).result
    loop = builder.create("scf.for", [zero, rank, one, one], [index], regions=1)
    body = builder.block(loop.regions[0], index, index)
    axis, count = body.point.block.arguments
    size = _size(body, buffer, axis)
    body.create("memref.store", [size, shape, axis])
    body.create("scf.yield", [body.arith("muli", count, size)])
    flat = _allocate_flat(builder, buffer.type, loop.result, alignment)
    copy = builder.create("memref.reshape", [flat, shape], [buffer.type]).result
    builder.create("memref.dealloc", [shape])
    return copy
