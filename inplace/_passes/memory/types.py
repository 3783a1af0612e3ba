"""What memory management needs to know of a type."""

from __future__ import annotations

import math
from enum import Enum, auto

from inplace._mlir import ir


class Sort(Enum):
    PLAIN = auto()  # cannot refer to a buffer
    BUFFER = auto()
    OTHER = auto()  # may refer to a buffer, as a tensor or a token does, but cannot own one


class Sorts(dict["ir.Type", Sort]):
    def __missing__(self, type_: ir.Type) -> Sort:
        sort = Sort.OTHER
        if isinstance(type_, ir.MemRefType | ir.UnrankedMemRefType):
            sort = Sort.BUFFER
        elif isinstance(type_, ir.IntegerType | ir.IndexType | ir.FloatType | ir.VectorType | ir.ComplexType):
            sort = Sort.PLAIN
        self[type_] = sort
        return sort


def element_bytes(element: ir.Type) -> int | None:
    """The distance between elements in memory, which LLVM rounds up to a power of two."""
    if isinstance(element, ir.IntegerType | ir.FloatType):
        return _power_of_two(-(-element.width // 8))
    if isinstance(element, ir.IndexType):
        return 8
    if isinstance(element, ir.ComplexType) and (part := element_bytes(element.element_type)):
        return 2 * part
    if isinstance(element, ir.VectorType) and not element.scalable and (lane := element_bytes(element.element_type)):
        *rows, lanes = element.shape or [1]
        return int(math.prod(rows) * _power_of_two(lanes * lane))
    return None


def static_bytes(buffer: ir.MemRefType) -> int | None:
    element = element_bytes(buffer.element_type)
    return int(element * math.prod(buffer.shape)) if element and buffer.has_static_shape else None


def has_identity_layout(buffer: ir.MemRefType) -> bool:
    return bool(buffer.layout == ir.AffineMapAttr.get(ir.AffineMap.get_identity(buffer.rank)))


def _power_of_two(number: int) -> int:
    return 1 << max(number - 1, 0).bit_length()
