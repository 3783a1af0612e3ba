"""Emit the few memref and arith ops that buffer forms are made of."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from typing import Any, TypeAlias

from inplace._mlir import ir
from inplace._mlir.types import DYNAMIC, Layout, Static, encoded, layout_of, memref_type, sliced, statics

Size: TypeAlias = "int | ir.Value"
Box: TypeAlias = "Sequence[Sequence[Size]]"  # the offsets, sizes and strides of a window
Flag: TypeAlias = "bool | ir.Value"  # a condition: an i1, unless it is known

_EQUAL, _UNEQUAL = 0, 1  # predicates of arith.cmpi


TENSOR_OPS = ("tensor.empty", "tensor.extract_slice", "tensor.insert_slice", "linalg.fill")  # that it builds


class Builder:
    """Creates ops before `anchor`, at its location."""

    def __init__(self, alignment: int) -> None:
        context = ir.Context.current
        for dialect in ("arith", "bufferization", "linalg", "memref", "scf", "tensor"):
            context.get_dialect_descriptor(dialect)  # loads it
        self.index_type = ir.IndexType.get()
        self.flag_type = ir.IntegerType.get_signless(1)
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

    def at(self, point: ir.InsertionPoint, location: ir.Location) -> Builder:
        """Another builder. This one stays where it is."""
        other = copy(self)
        other.move_to_point(point, location)
        return other

    def before(self, op: ir.Operation) -> Builder:
        return self.at(ir.InsertionPoint(op), op.location)

    def inside(self, op: ir.Operation, types: Sequence[ir.Type] = (), region: int = 0) -> Builder:
        """Another builder, in the new block of an op's region."""
        other = copy(self)
        other.block(op, types, region)
        return other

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
        successors: Sequence[ir.Block] | None = None,
    ) -> ir.Operation:
        point, location = self._point or self.point, self.location
        return ir.Operation.create(name, results, operands, attributes, successors, regions, location, point).operation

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

    def dealloc(self, buffer: ir.Value) -> None:
        self.create("memref.dealloc", [buffer])

    def view(self, bytes_: ir.Value, offset: int, type_: ir.Type) -> ir.Value:
        return self.value("memref.view", [bytes_, self.index(offset)], type_)

    def reinterpret(
        self, buffer: ir.Value, type_: ir.Type, offset: int, sizes: Sequence[Size], strides: Sequence[Size]
    ) -> ir.Value:
        operands, attributes, counts = self.slice_arguments([offset], sizes, strides)
        return self.value("memref.reinterpret_cast", [buffer, *operands], type_, attributes | self.segments(1, *counts))

    def base(self, view: ir.Value) -> ir.Value:
        """The allocation behind a view: only that may be freed."""
        type_ = view.type
        base = memref_type([], type_.element_type, Layout(space=type_.memory_space))
        if isinstance(type_, ir.UnrankedMemRefType):
            return self.reinterpret(view, base, 0, [], [])
        if layout_of(type_).spelling is not None:
            return view
        results = [base, *[self.index_type] * (1 + 2 * type_.rank)]
        return self.create("memref.extract_strided_metadata", [view], results).results[0]

    def address(self, buffer: ir.Value) -> ir.Value:
        """The same for all strided views of one allocation."""
        return self.value("memref.extract_aligned_pointer_as_index", [buffer], self.index_type)

    # Tensors

    def constant(self, number: ir.Attribute) -> ir.Value:
        return self.value("arith.constant", [], number.type, {"value": number})

    def empty(self, type_: ir.Type, dynamic_sizes: Sequence[Size]) -> ir.Value:
        return self.value("tensor.empty", list(map(self.index, dynamic_sizes)), type_)

    def extract_slice(self, whole: ir.Value, box: Box, type_: ir.Type) -> ir.Value:
        operands, attributes, counts = self.slice_arguments(*box)
        return self.value("tensor.extract_slice", [whole, *operands], type_, attributes | self.segments(1, *counts))

    def insert_slice(self, part: ir.Value, whole: ir.Value, box: Box) -> ir.Operation:
        operands, attributes, counts = self.slice_arguments(*box)
        attributes |= self.segments(1, 1, *counts)
        return self.create("tensor.insert_slice", [part, whole, *operands], [whole.type], attributes)

    def writable_tensor(self, buffer: ir.Value, type_: ir.Type) -> ir.Value:
        """The only tensor in this buffer."""
        flags = dict.fromkeys(("restrict", "writable"), ir.UnitAttr.get())
        return self.value("bufferization.to_tensor", [buffer], type_, flags)

    # Conditions

    def flag(self, flag: Flag) -> ir.Value:
        if not isinstance(flag, bool):
            return flag
        return self.value("arith.constant", [], self.flag_type, {"value": ir.BoolAttr.get(flag)})

    def both(self, a: Flag, b: Flag) -> Flag:
        if isinstance(a, bool) or isinstance(b, bool):
            return False if a is False or b is False else b if a is True else a
        return self.value("arith.andi", [a, b], self.flag_type)

    def either(self, a: Flag, b: Flag) -> Flag:
        if isinstance(a, bool) or isinstance(b, bool):
            return True if a is True or b is True else b if a is False else a
        return self.value("arith.ori", [a, b], self.flag_type)

    def negated(self, flag: Flag) -> Flag:
        return not flag if isinstance(flag, bool) else self.value("arith.xori", [flag, self.flag(True)], self.flag_type)

    def equal(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.value("arith.cmpi", [a, b], self.flag_type, {"predicate": self.integer(_EQUAL)})

    def unequal(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.value("arith.cmpi", [a, b], self.flag_type, {"predicate": self.integer(_UNEQUAL)})

    # Control flow

    @contextmanager
    def only_if(self, condition: Flag) -> Iterator[Builder]:
        if condition is True:
            yield self
        else:
            arm = self.inside(self.create("scf.if", [self.flag(condition)], regions=2))
            yield arm
            arm.create("scf.yield")

    def choose(self, condition: ir.Value, value: ir.Value, otherwise: Callable[[Builder], ir.Value]) -> ir.Value:
        """`value` if the condition holds. Only if it does not is the other computed."""
        choice = self.create("scf.if", [condition], [value.type], regions=2)
        self.inside(choice).create("scf.yield", [value])
        arm = self.inside(choice, region=1)
        arm.create("scf.yield", [otherwise(arm)])
        return choice.result

    def jump(self, target: ir.Block, operands: Sequence[ir.Value]) -> None:
        self.create("cf.br", operands, successors=[target])

    def private_function(self, name: str, signature: ir.Type) -> ir.Operation:
        """Its region has no block yet."""
        attributes = {
            "sym_name": ir.StringAttr.get(name),
            "sym_visibility": ir.StringAttr.get("private"),
            "function_type": ir.TypeAttr.get(signature),
        }
        return self.create("func.func", attributes=attributes, regions=1)

    def call(
        self, callee: str, arguments: Sequence[ir.Value], results: Sequence[ir.Type], attributes: dict[str, Any]
    ) -> ir.Operation:
        return self.create("func.call", arguments, results, attributes | {"callee": ir.FlatSymbolRefAttr.get(callee)})

    def return_(self, results: Sequence[ir.Value]) -> None:
        self.create("func.return", results)

    def erase_blocks(self, blocks: Sequence[ir.Block]) -> None:
        """The bindings can erase only an op."""
        holder = self.create("scf.execute_region", regions=1)
        for block in blocks:
            block.append_to(holder.regions[0])
        holder.erase()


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


def move_blocks(source: ir.Operation, target: ir.Operation) -> None:
    for old, new in zip(source.regions, target.regions, strict=True):
        for block in list(old.blocks):
            block.append_to(new)


def constant_of(value: ir.Value) -> int | None:
    """The number that an integer is sure to be."""
    if isinstance(value, ir.BlockArgument) or value.owner.operation.name not in ("arith.constant", "index.constant"):
        return None
    number = value.owner.operation.attributes["value"]
    return int(number.value) if isinstance(number, ir.IntegerAttr) else None


def anchor_of(op: ir.Operation) -> ir.Operation:
    """The op that new ops go before: some regions may hold only one kind."""
    parent = op.parent
    return parent if parent.name in ("vector.mask", "scf.forall.in_parallel") else op
