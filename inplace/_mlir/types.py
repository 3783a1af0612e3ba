"""Tensor types, and the layouts of the buffers that hold them. None stands for a dynamic number."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple, TypeAlias

from inplace._analysis.model.program import UNKNOWN_EXTENT
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.own_types import declared, of_buffer, of_tensor
from inplace._mlir.stand_ins import spelled, stands_in

Static: TypeAlias = int | None
DYNAMIC = -(1 << 63)  # as MLIR spells a dynamic size, stride or offset
_ADDRESS_SPACE = 1 << 48
_UNKNOWN_BYTES = 8  # stands in for the size of an element that we cannot tell


def is_builtin_tensor(type_: ir.Type) -> bool:
    return isinstance(type_, ir.RankedTensorType | ir.UnrankedTensorType) and is_tensor(type_)


def is_tensor(type_: ir.Type) -> bool:
    """One that has a buffer, as a sparse one has not."""
    if isinstance(type_, ir.RankedTensorType):
        return type_.encoding is None or not is_sparse(type_)
    return isinstance(type_, ir.UnrankedTensorType) or (bool(declared.types) and of_tensor(type_) is not None)


def is_sparse(type_: ir.Type) -> bool:
    return isinstance(type_, ir.RankedTensorType) and str(type_.encoding).startswith("#sparse_tensor")


def is_memref(type_: ir.Type) -> bool:
    return isinstance(type_, (ir.MemRefType, ir.UnrankedMemRefType))


def is_scalar(type_: ir.Type) -> bool:
    """A number or a vector. Any other type may refer to a buffer, as a token or a handle does."""
    return isinstance(type_, (ir.IndexType, ir.VectorType, ir.ComplexType)) or _bit_width(type_) is not None


class Layout(NamedTuple):
    strides: tuple[Static, ...] | None = None  # None for the identity layout, and for an unranked buffer
    offset: Static = 0
    space: ir.Attribute | None = None
    spelling: ir.Attribute | None = None  # the layout attribute, where the IR chose one
    is_strided: bool = True

    @property
    def is_identity(self) -> bool:
        """As MLIR sees it, for which `strided<[1]>` is the identity too, but `strided<[]>` is not."""
        return self.strides is None or (self.offset == 0 and self.strides == (1,))

    def shares_space(self, other: Layout) -> bool:
        return hash(self.space) == hash(other.space)  # the bindings refuse to compare an attribute with None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and self[:2] == other[:2] and hash(self[2:]) == hash(other[2:])

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self[:])


class TensorType:
    """One for each MLIR type, so that the bindings are asked once."""

    __slots__ = ("_memrefs", "_own", "element", "encoding", "is_static", "location", "mlir", "shape", "size")

    def __init__(self, mlir: ir.Type, location: ir.Location) -> None:
        self.mlir, self.location = mlir, location  # where it is first used
        self._own = of_tensor(mlir)
        self.element = mlir if self._own else mlir.element_type
        is_ranked = isinstance(mlir, ir.RankedTensorType)
        self.shape = statics(mlir.shape) if is_ranked else None
        self.encoding = mlir.encoding if is_ranked else None
        self.is_static = self.shape is not None and None not in self.shape
        self.size = _estimate(self.element, self.shape)
        self._memrefs: dict[Layout | None, ir.Type] = {}

    @property
    def dims(self) -> tuple[Static, ...]:
        assert self.shape is not None
        return self.shape

    def memref(self, layout: Layout) -> ir.Type:
        key = None if layout.strides is layout.space is layout.spelling is None else layout  # the commonest is quick
        found = self._memrefs.get(key)
        if found is None:
            try:
                found = self._own.buffer_type(self.mlir) if self._own else memref_type(self.shape, self.element, layout)
                self._memrefs[key] = found
            except ir.MLIRError as error:
                cause = f"{self.mlir} has no buffer type: {error.error_diagnostics[0].message}"
                cause += "; the command can hold types of other dialects" if "!" in str(self.element) else ""
                raise InplaceError.at(self.location, cause) from None
        return found

    def dynamic_layout(self, space: ir.Attribute | None) -> Layout:
        return Layout(space=space) if self.shape is None else Layout((None,) * len(self.shape), None, space)


def element_bytes(element: ir.Type) -> int | None:
    """The distance between elements in memory, which LLVM rounds up to a power of two: 4 for i24, 16 for f80."""
    if (bits := _bit_width(element)) is not None:
        return _power_of_two(-(-bits // 8))
    if isinstance(element, ir.IndexType):
        return 8
    if isinstance(element, ir.ComplexType) and (part := element_bytes(element.element_type)):
        return 2 * part
    if isinstance(element, ir.VectorType) and not element.scalable and (each := element_bytes(element.element_type)):
        *rows, columns = element.shape or [1]
        return int(prod(rows) * _power_of_two(columns * each))
    return None


def estimated_bytes(memref: ir.Type) -> int:
    return _estimate(memref.element_type, statics(memref.shape) if memref.has_rank else None)


def _estimate(element: ir.Type, shape: Sequence[Static] | None) -> int:
    extents = (UNKNOWN_EXTENT if n is None else n for n in ((None,) if shape is None else shape))
    return (element_bytes(element) or _UNKNOWN_BYTES) * prod(extents)


def static_bytes(shaped: ir.Type) -> int | None:
    element = element_bytes(shaped.element_type)
    return int(element * prod(shaped.shape)) if element and shaped.has_static_shape and can_exist(shaped) else None


def can_exist(shaped: ir.Type) -> bool:
    """False if its static sizes alone are beyond any machine. Sums of the others stay within an index."""
    return prod(filter(None, statics(shaped.shape))) * (element_bytes(shaped.element_type) or 1) < _ADDRESS_SPACE


def _bit_width(type_: ir.Type) -> int | None:
    if isinstance(type_, (ir.IntegerType, ir.FloatType)):
        return None if stands_in(width := int(type_.width)) else width
    try:
        return int(ir.FloatType(type_).width)  # the bindings have no class for f80 and f128
    except ValueError:
        return None


def _power_of_two(number: int) -> int:
    return 1 << max(number - 1, 0).bit_length()


def statics(numbers: Sequence[int]) -> tuple[Static, ...]:
    return tuple(None if n == DYNAMIC else n for n in numbers)


def encoded(numbers: Sequence[Static]) -> list[int]:
    return [DYNAMIC if n is None else n for n in numbers]


def times(a: Static, b: Static) -> Static:
    return 0 if a == 0 or b == 0 else None if a is None or b is None else a * b


def plus(a: Static, b: Static) -> Static:
    return None if a is None or b is None else a + b


def memref_type(shape: Sequence[Static] | None, element: ir.Type, layout: Layout) -> ir.Type:
    if shape is None:
        return ir.UnrankedMemRefType.get(element, layout.space)
    spelling = layout.spelling
    if spelling is None and layout.strides is not None:
        spelling = ir.StridedLayoutAttr.get(encoded([layout.offset])[0], encoded(layout.strides))
    return ir.MemRefType.get(encoded(shape), element, spelling, layout.space)


def layout_of(memref: ir.Type) -> Layout:
    if declared.types and of_buffer(memref):
        return Layout()
    if isinstance(memref, ir.UnrankedMemRefType):
        return Layout(space=memref.memory_space)
    spelling = memref.layout
    if spelling == ir.AffineMapAttr.get(ir.AffineMap.get_identity(memref.rank)):
        return Layout(space=memref.memory_space)
    try:
        strides, offset = memref.get_strides_and_offset()
    except RuntimeError:
        return Layout((None,) * memref.rank, None, memref.memory_space, spelling, is_strided=False)
    is_plain = isinstance(spelling, ir.StridedLayoutAttr)
    return Layout(statics(strides), statics([offset])[0], memref.memory_space, None if is_plain else spelling)


def space_name(memref: ir.Type) -> str:
    """Its memory space as the options spell it: with no type and no blanks, and 0 for the default one."""
    space = memref.memory_space
    return (
        "0"
        if space is None
        else str(space.value)
        if isinstance(space, ir.IntegerAttr)
        else spelled(space).replace(" ", "")
    )


def strides_of(layout: Layout, shape: Sequence[Static]) -> tuple[Static, ...]:
    if layout.strides is not None:
        return layout.strides
    strides: list[Static] = [1] * len(shape)
    for dim in range(len(shape) - 1, 0, -1):
        strides[dim - 1] = times(strides[dim], shape[dim] or None)
    return tuple(strides)


def fits(layout: Layout, wanted: Layout, shape: Sequence[Static] | None) -> bool:
    """Is every buffer of `layout` one of `wanted`, so that a cast cannot fail?"""
    if layout is wanted or layout == wanted:
        return True
    if not (layout.shares_space(wanted) and layout.is_strided and wanted.is_strided):
        return False
    if shape is None:
        return True
    have, want = (layout.offset, *strides_of(layout, shape)), (wanted.offset, *strides_of(wanted, shape))
    if wanted.strides is None:
        return have == want and None not in want
    return all(b is None or a == b for a, b in zip(have, want, strict=True))


def join(a: Layout, b: Layout, shape: Sequence[Static] | None) -> Layout:
    """A layout in the memory space of `a` that both fit, if they are in one space."""
    if a is b or a == b or shape is None:
        return a
    strides = tuple(x if x == y else None for x, y in zip(strides_of(a, shape), strides_of(b, shape), strict=True))
    return Layout(strides, a.offset if a.offset == b.offset else None, a.space)


def sliced(
    layout: Layout,
    shape: Sequence[Static],
    offsets: Sequence[Static],
    steps: Sequence[Static],
    dropped: Sequence[int] = (),
) -> Layout:
    """The layout of a window."""
    strides, offset = strides_of(layout, shape), layout.offset
    for start, stride in zip(offsets, strides, strict=True):
        offset = plus(offset, times(start, stride))
    kept = (times(strides[dim], step) for dim, step in enumerate(steps) if dim not in dropped)
    return Layout(tuple(kept), offset, layout.space)


def touches_tensors(handle: ir.Operation) -> bool:
    return any(map(is_tensor, types_of(handle)))


def types_of(handle: ir.Operation) -> list[ir.Type]:
    """Of its results, its operands and the arguments of its blocks."""
    operands, regions = handle.operands, handle.regions
    types = [*handle.results.types, *(operands[k].type for k in range(len(operands)))]
    for k in range(len(regions)):
        for block in regions[k].blocks:
            types += block.arguments.types
    return types


def width_of(value: ir.Value) -> int:
    """In bits, of an integer or an index."""
    type_ = value.type
    return 64 if isinstance(type_, ir.IndexType) else int(getattr(type_, "width", 64))
