"""Copy a buffer into a new allocation of the very same type."""

from __future__ import annotations

from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.builder import Builder, Size
from inplace._mlir.own_types import of_buffer
from inplace._mlir.types import Layout, fits, layout_of, memref_type, statics


def copy_buffer(build: Builder, buffer: ir.Value) -> ir.Value:
    if of_buffer(buffer.type):
        copy = build.alloc_unranked(buffer, buffer.type)
    elif isinstance(buffer.type, ir.UnrankedMemRefType):
        copy = build.alloc_unranked(buffer, buffer.type)
        build.dealloc(copy.owner.operands[1])  # the shape that it was made from
    else:
        copy = _allocate_ranked(build, buffer)
    build.copy(buffer, copy)
    return build.cast(copy, buffer.type)


def _allocate_ranked(build: Builder, buffer: ir.Value) -> ir.Value:
    type_ = buffer.type
    shape, layout = statics(type_.shape), layout_of(type_)
    sizes = [build.dim(buffer, axis) for axis in range(type_.rank)]
    plain = Layout(space=layout.space)
    if layout.spelling is None:
        if fits(plain, layout, shape):
            dynamic = [size for size in sizes if not isinstance(size, int)]
            return build.alloc(memref_type(shape, type_.element_type, plain), dynamic)
        if layout.offset is None or layout.offset >= 0:
            return _allocate_strided(build, type_, layout, sizes)
    raise InplaceError.at(
        build.location,
        f"the caller must own this result, but a copy cannot be allocated as {type_}; "
        "return an identity layout or make the function private",
    )


def _allocate_strided(build: Builder, type_: ir.Type, layout: Layout, sizes: list[Size]) -> ir.Value:
    """Leave the gaps that static strides and a static offset demand. Dynamic strides step over all of those."""
    assert layout.strides is not None
    span: Size = 1
    below: Size = 0  # how far negative strides lead down from the first element
    for size, stride in zip(sizes, layout.strides, strict=True):
        if stride is not None:
            steps = build.arithmetic("subi", build.arithmetic("maxsi", size, 1), 1)
            distance = build.arithmetic("muli", steps, abs(stride))
            span, below = build.add(span, distance), build.add(below, distance if stride < 0 else 0)
    offset = build.index(below) if layout.offset is None else layout.offset
    strides: list[Size] = []
    for size, stride in zip(reversed(sizes), reversed(layout.strides), strict=True):
        strides.insert(0, build.index(span) if stride is None else stride)
        span = build.arithmetic("muli", span, size) if stride is None else span
    count = build.index(build.add(span, offset))
    flat = build.alloc(memref_type([None], type_.element_type, Layout(space=layout.space)), [count])
    strided = memref_type(statics(type_.shape), type_.element_type, layout)
    return build.reinterpret(flat, strided, offset, sizes, strides)
