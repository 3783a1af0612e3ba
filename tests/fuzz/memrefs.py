"""Makes and finds memrefs for operands, and the ops that read and write them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tests.fuzz.builder import Builder
from tests.fuzz.memory import Buffer
from tests.fuzz.sources import scalar
from tests.fuzz.syntax import MemRef, Number, Value, commas, typed
from tests.fuzz.validity import UNDEFINED
from tests.fuzz.windows import Window, element, random_position, slices, span_of_size, window_text

OUTSIDE = frozenset(["outside"])  # the roots of arguments and globals, which may all alias
LOCAL = "local"  # starts the name of a root that must not outlive its region


def may_write(b: Builder, memref: Value) -> bool:
    return memref.type.writable and not memref.type.roots & b.shared


def any_layout(memref: MemRef) -> MemRef:
    return replace(memref, layout=(None,) * (memref.rank + 1))


def either(memrefs: Sequence[Value]) -> MemRef:
    """The type of a value that may be any of `memrefs`, which differ in no more than what may be done to them."""
    return replace(
        memrefs[0].type,
        roots=frozenset().union(*(memref.type.roots for memref in memrefs)),
        writable=all(memref.type.writable for memref in memrefs),
        claimed=any(memref.type.claimed for memref in memrefs),
    )


def allocate(b: Builder, shape: Sequence[int] = (), *, claimed: bool = False, freed: bool = False) -> Value:
    """New memory, mostly with distinct elements. If it is to be `freed`, the caller sees to that."""
    shape = tuple(shape or b.rng.choice(b.draft.shapes))
    on_heap = freed or b.chance(0.75)
    dynamic = tuple(on_heap and b.chance(0.1) for _ in shape)
    root = b.name("heap" if on_heap and not freed else LOCAL)
    result = MemRef(shape, dynamic, roots=frozenset([root]), claimed=claimed)
    sizes = [b.constant(extent) for extent, hidden in zip(shape, dynamic, strict=True) if hidden]

    def meaning(*_sizes: int) -> Buffer:
        return Buffer.holding(np.full(shape, UNDEFINED), on_heap=on_heap, must_be_freed=freed)

    manual = " {bufferization.manual_deallocation}" if freed and b.chance(0.15) else ""
    text = f"memref.{'alloc' if on_heap else 'alloca'}({commas(sizes)}){manual} : {result}"
    memref = b.op(text, result, meaning, *sizes)
    if b.chance(0.95):
        (count_into if b.chance(0.75) else fill_memref)(b, memref)
    return memref


def any_memref(b: Builder, where: Callable[[Value], bool] = lambda _: True, otherwise: Sequence[int] = ()) -> Value:
    """A memref that satisfies `where`, as a new one of the shape `otherwise` does."""
    known = [memref for memref in b.memrefs() if where(memref)]
    return b.recent(known) if known and b.chance(0.93) else allocate(b, otherwise)


def writable_memref(b: Builder) -> Value:
    return any_memref(b, lambda memref: may_write(b, memref))


def memref_with_shape(b: Builder, shape: tuple[int, ...], where: Callable[[Value], bool] = lambda _: True) -> Value:
    """A memref of this shape, or a view of a larger one, that satisfies `where`."""

    def holds(memref: Value) -> bool:
        extents = memref.type.shape
        return len(extents) == len(shape) and all(map(int.__le__, shape, extents)) and where(memref)

    memref = any_memref(b, holds, shape)
    return memref if memref.type.shape == shape else subview(b, memref, window_with_shape(b, memref, shape))


def with_memref(b: Builder, wanted: MemRef) -> Value:
    """A memref of the type `wanted`, to which all may be done that the type allows."""

    def fits(memref: Value) -> bool:
        has_layout = wanted.layout is not None or (memref.type.layout is None and memref.type.shape == wanted.shape)
        allows = (may_write(b, memref) or not wanted.writable) and (wanted.claimed or not memref.type.claimed)
        return has_layout and allows

    return cast_memref(b, memref_with_shape(b, wanted.shape, fits), wanted)


def as_parameter(b: Builder, memref: Value) -> MemRef:
    """A type under which a callee can take `memref`."""
    parameter = replace(memref.type, roots=OUTSIDE, writable=may_write(b, memref))
    return parameter if parameter.layout is None and b.chance(0.6) else any_layout(parameter)


def cast_memref(b: Builder, memref: Value, like: MemRef) -> Value:
    result = replace(memref.type, dynamic=like.dynamic, layout=like.layout)
    if result == memref.type:
        return memref
    return b.op(f"memref.cast {memref} : {memref.type} to {result}", result, lambda buffer: buffer, memref)


def window_with_shape(b: Builder, shaped: Value, shape: Sequence[int] = ()) -> Window:
    sizes = shape or [b.rng.choice([(extent + 1) // 2, b.rng.randint(1, extent)]) for extent in shaped.type.shape]
    return [span_of_size(b, extent, size) for extent, size in zip(shaped.type.shape, sizes, strict=True)]


def view_of(buffer: Buffer, window: Window) -> Buffer:
    return buffer.view(slices(buffer.positions, window))


def subview(b: Builder, memref: Value, window: Window) -> Value:
    *strides, offset = _layout(memref.type)
    terms = [offset, *(_times(start, stride) for (start, _, _), stride in zip(window, strides, strict=True))]
    strides = [_times(step, stride) for (_, _, step), stride in zip(window, strides, strict=True)]
    layout = (*strides, None if None in terms else sum(terms))
    shape = tuple(size for _, size, _ in window)
    result = replace(memref.type, shape=shape, dynamic=(False,) * len(shape), layout=layout)
    text = f"memref.subview {memref}{window_text(window)} : {memref.type} to {result}"
    return b.op(text, result, view_of, memref, window)


def load(b: Builder, memref: Value) -> Value:
    position = random_position(b, memref)
    text = f"memref.load {memref}[{commas(position)}] : {memref.type}"
    return b.op(text, "i32", lambda buffer, position: element(buffer.read(), position), memref, position)


def store(b: Builder, memref: Value) -> None:
    def meaning(buffer: Buffer, position: tuple[int, ...], number: float) -> None:
        view_of(buffer, [(i, 1, 1) for i in position]).write(number)

    number, position = scalar(b), random_position(b, memref)
    b.effect(f"memref.store {number}, {memref}[{commas(position)}] : {memref.type}", meaning, memref, position, number)


def fill_memref(b: Builder, memref: Value) -> None:
    number = scalar(b)
    b.effect(f"linalg.fill ins({number} : i32) outs({typed([memref])})", Buffer.write, memref, number)


def count_into(b: Builder, memref: Value) -> None:
    """Gives each element a number of its own."""
    start, axes = b.rng.randint(1, 90) * 10, range(memref.type.rank)
    weights = [13 ** (len(axes) - 1 - axis) for axis in axes]
    formula = " + ".join(f"d{axis} * {weights[axis]}" for axis in axes)
    lines = [f"%i{axis} = linalg.index {axis} : index" for axis in axes]
    lines += [
        f"%n = affine.apply affine_map<({_dims(axes)}) -> ({formula} + {start})>({commas(f'%i{a}' for a in axes)})",
        "%e = arith.index_cast %n : index to i32",
    ]
    text = _generic([], memref, lines)
    b.effect(text, lambda buffer: buffer.write(start + np.tensordot(weights, np.indices(buffer.shape), 1)), memref)


def copy_into(b: Builder, dest: Value) -> None:
    def meaning(source: Buffer, dest: Buffer) -> None:
        source.require_apart(dest)
        dest.write(source.read())

    source = _apart_from(b, dest)
    if b.chance(0.7):
        b.effect(f"memref.copy {source}, {dest} : {source.type} to {dest.type}", meaning, source, dest)
    else:
        b.effect(f"linalg.copy ins({typed([source])}) outs({typed([dest])})", meaning, source, dest)


def add_into(b: Builder, dest: Value) -> None:
    def meaning(source: Buffer, dest: Buffer) -> None:
        if source is not dest:
            source.require_apart(dest)
        addend = source.read()
        dest.write(dest.read() + addend if addend.shape == dest.shape else addend)

    source = dest if b.chance(0.4) else _apart_from(b, dest)
    b.effect(_generic([source], dest, ["%e = arith.addi %t0, %t1 : i32"]), meaning, source, dest)


def overwrite(b: Builder, memref: Value) -> None:
    """Some op that writes `memref` or a part of it."""
    if b.chance(0.2):
        memref = subview(b, memref, window_with_shape(b, memref))
    b.rng.choice([store, store, fill_memref, count_into, copy_into, add_into])(b, memref)


def _apart_from(b: Builder, dest: Value) -> Value:
    return memref_with_shape(b, dest.type.shape, lambda memref: not memref.type.roots & dest.type.roots)


def _dims(axes: range) -> str:
    return commas(f"d{axis}" for axis in axes)


def _generic(inputs: Sequence[Value], dest: Value, lines: Sequence[str]) -> str:
    """An elementwise op on memrefs, whose `lines` compute `%e` from `%t0`, `%t1` and so on."""
    axes, operands = range(dest.type.rank), range(len(inputs) + 1)
    maps = commas(f"affine_map<({_dims(axes)}) -> ({_dims(axes)})>" for _ in operands)
    iterators = commas('"parallel"' for _ in axes)
    ins = f" ins({typed(inputs)})" if inputs else ""
    body = "\n  ".join([f"^bb0({commas(f'%t{n}: i32' for n in operands)}):", *lines, "linalg.yield %e : i32"])
    return f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}}{ins} outs({typed([dest])}) {{\n{body}\n}}"


def _layout(memref: MemRef) -> Sequence[int | None]:
    if memref.layout is not None:
        return memref.layout
    after = range(1, memref.rank + 1)
    return [*(None if any(memref.dynamic[axis:]) else math.prod(memref.shape[axis:]) for axis in after), 0]


def _times(number: Number, stride: int | None) -> int | None:
    if 0 in (number, stride):
        return 0
    return None if stride is None or isinstance(number, Value) else number * stride
