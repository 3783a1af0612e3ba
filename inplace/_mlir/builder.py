"""Emit the few memref and arith ops that buffer forms are made of."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeAlias

from inplace._mlir import ir
from inplace._mlir.types import DYNAMIC, Layout, Static, encoded, memref_type, sliced, statics

Size: TypeAlias = "int | ir.Value"


class Builder:
    """Creates ops before `anchor`, at its location."""

    def __init__(self, alignment: int) -> None:
        context = ir.Context.current
        for dialect in ("arith", "bufferization", "linalg", "memref", "scf", "tensor"):
            context.get_dialect_descriptor(dialect)  # loads it
        self.index_type = ir.IndexType.get()
        self.alignment = {"alignment": self.integer(alignment)} if alignment else {}
        self.location: ir.Location = None
        self._anchor: ir.Operation | ir.Block = None
        self._point: ir.InsertionPoint | None = None
        self._segments: dict[tuple[int, ...], ir.Attribute] = {}

    def move_to(self, anchor: ir.Operation | ir.Block, location: ir.Location) -> None:
        """Go before an op, or to the end of a block."""
        self._anchor, self.location, self._point = anchor, location, None

    def move_to_point(self, point: ir.InsertionPoint, location: ir.Location) -> None:
        self._point, self.location = point, location

    @property
    def point(self) -> ir.InsertionPoint:
        if self._point is None:
            self._point = ir.InsertionPoint(self._anchor)
        return self._point

    def create(
        self,
        name: str,
        operands: Sequence[ir.Value] = (),
        results: Sequence[ir.Type] = (),
        attributes: dict[str, Any] | None = None,
        regions: int = 0,
    ) -> ir.Operation:
        point = self._point or self.point
        return ir.Operation.create(name, results, operands, attributes, None, regions, self.location, point).operation

    def value(
        self, name: str, operands: Sequence[ir.Value], result: ir.Type, attributes: dict[str, Any] | None = None
    ) -> ir.Value:
        return self.create(name, operands, [result], attributes).result

    def segments(self, *sizes: int) -> dict[str, Any]:
        if sizes not in self._segments:
            self._segments[sizes] = ir.DenseI32ArrayAttr.get(sizes)
        return {"operandSegmentSizes": self._segments[sizes]}

    def integer(self, number: int) -> ir.Attribute:
        return ir.IntegerAttr.get(ir.IntegerType.get_signless(64), number)

    def index(self, size: Size) -> ir.Value:
        if not isinstance(size, int):
            return size
        return self.value("arith.constant", [], self.index_type, {"value": ir.IntegerAttr.get(self.index_type, size)})

    def arithmetic(self, name: str, a: Size, b: Size) -> ir.Value:
        return self.value(f"arith.{name}", [self.index(a), self.index(b)], self.index_type)

    def add(self, a: Size, b: Size) -> Size:
        if isinstance(a, int) and isinstance(b, int):
            return a + b
        return (
            b if isinstance(a, int) and not a else a if isinstance(b, int) and not b else self.arithmetic("addi", a, b)
        )

    def dim(self, shaped: ir.Value, dim: int) -> Size:
        size: int = shaped.type.get_dim_size(dim)
        name = "tensor.dim" if isinstance(shaped.type, ir.RankedTensorType) else "memref.dim"
        return self.value(name, [shaped, self.index(dim)], self.index_type) if size == DYNAMIC else size

    def alloc(self, type_: ir.Type, dynamic_sizes: Sequence[ir.Value]) -> ir.Value:
        return self.value("memref.alloc", dynamic_sizes, type_, self.alignment | self.segments(len(dynamic_sizes), 0))

    def alloc_unranked(self, like: ir.Value, type_: ir.Type) -> ir.Value:
        """A buffer with the shape of `like`: a flat one, reshaped."""
        rank = self.value("memref.rank", [like], self.index_type)
        shape = self.alloc(memref_type([None], self.index_type, Layout()), [rank])
        zero, one = self.index(0), self.index(1)
        loop = self.create("scf.for", [zero, rank, one, one], [self.index_type], regions=1)
        after, body = self.point, self.block(loop, [self.index_type] * 2)
        dim, count = body.arguments
        size = self.value("memref.dim", [like, dim], self.index_type)
        self.create("memref.store", [size, shape, dim])
        self.create("scf.yield", [self.arithmetic("muli", count, size)])
        self.move_to_point(after, self.location)
        flat = self.alloc(memref_type([None], type_.element_type, Layout(space=type_.memory_space)), [loop.result])
        return self.value("memref.reshape", [flat, shape], type_)

    def block(self, op: ir.Operation, types: Sequence[ir.Type], region: int = 0) -> ir.Block:
        """Give a new op's region its block, and go there."""
        block = ir.Block.create_at_start(op.regions[region], types, [self.location] * len(types))
        self.move_to(block, self.location)
        return block

    def cast(self, buffer: ir.Value, type_: ir.Type) -> ir.Value:
        return buffer if buffer.type == type_ else self.value("memref.cast", [buffer], type_)

    def copy(self, source: ir.Value, target: ir.Value) -> None:
        self.create("memref.copy", [source, target])

    def slice_arguments(self, *lists: Sequence[Size]) -> tuple[list[ir.Value], dict[str, Any], list[int]]:
        """The dynamic operands, the static attributes and the operand counts for offsets, sizes and strides."""
        dynamic = [[size for size in sizes if not isinstance(size, int)] for sizes in lists]
        attributes = {
            f"static_{name}": ir.DenseI64ArrayAttr.get(encoded(static_sizes(sizes)))
            for name, sizes in zip(("offsets", "sizes", "strides"), lists, strict=True)
        }
        return [value for values in dynamic for value in values], attributes, list(map(len, dynamic))

    def box(self, buffer: ir.Value, layout: Layout, offsets: Sequence[Size], sizes: Sequence[Size]) -> ir.Value:
        """A view with unit strides."""
        ones = [1] * len(sizes)
        inner = sliced(layout, statics(buffer.type.shape), static_sizes(offsets), ones)
        operands, attributes, counts = self.slice_arguments(offsets, sizes, ones)
        type_ = memref_type(static_sizes(sizes), buffer.type.element_type, inner)
        return self.value("memref.subview", [buffer, *operands], type_, attributes | self.segments(1, *counts))

    def for_each_element(self, buffer: ir.Value) -> tuple[ir.Block, list[ir.Value]]:
        """Start a linalg.generic that writes all of `buffer`, and go into it. Gives its block and the indices."""
        rank = buffer.type.rank
        attributes = self.segments(0, 1) | {
            "indexing_maps": ir.ArrayAttr.get([ir.AffineMapAttr.get(ir.AffineMap.get_identity(rank))]),
            "iterator_types": ir.ArrayAttr.get([self._parallel] * rank),
        }
        block = self.block(self.create("linalg.generic", [buffer], [], attributes, 1), [buffer.type.element_type])
        return block, [self.value("linalg.index", [], self.index_type, {"dim": self.integer(k)}) for k in range(rank)]

    @cached_property
    def _parallel(self) -> ir.Attribute:
        return ir.Attribute.parse("#linalg.iterator_type<parallel>")

    def fill(self, scalar: ir.Value, target: ir.Value) -> ir.Operation:
        """Works on a tensor too, and then has a result."""
        results = [target.type] if isinstance(target.type, ir.RankedTensorType) else []
        fill = self.create("linalg.fill", [scalar, target], results, self.segments(1, 1), 1)
        after, block = self.point, self.block(fill, [scalar.type] * 2)
        self.create("linalg.yield", [block.arguments[0]])
        self.move_to_point(after, self.location)
        return fill


def static_sizes(sizes: Sequence[Size]) -> list[Static]:
    return [size if isinstance(size, int) else None for size in sizes]


def mixed_sizes(numbers: Sequence[int], dynamic: Sequence[ir.Value]) -> list[Size]:
    remaining = iter(dynamic)
    return [next(remaining) if number == DYNAMIC else number for number in numbers]


def attributes_of(op: ir.Operation) -> dict[str, Any]:
    return dict(op.attributes.items())


def operands_of(op: ir.Operation, start: int = 0, stop: int | None = None) -> list[ir.Value]:
    """Quicker than iterating, which ends in an exception."""
    operands = op.operands
    return [operands[k] for k in range(start, len(operands) if stop is None else stop)]


def anchor_of(op: ir.Operation) -> ir.Operation:
    """The op that new ops go before: some regions may hold only one kind."""
    parent = op.parent
    return parent if parent.name in ("vector.mask", "scf.forall.in_parallel") else op
