"""The one builder of IR: buffers, index arithmetic, loops and control flow."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import cached_property, reduce
from typing import Any, TypeAlias

from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.own_types import of_buffer
from inplace._mlir.properties import is_registered, property_names
from inplace._mlir.types import DYNAMIC, Layout, Static, encoded, layout_of, memref_type, sliced, statics

Size: TypeAlias = "int | ir.Value"
Box: TypeAlias = "Sequence[Sequence[Size]]"  # the offsets, sizes and strides of a window
Flag: TypeAlias = "bool | ir.Value"  # a condition: an i1, unless it is known

_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")


TENSOR_OPS = ("tensor.empty", "tensor.extract_slice", "tensor.insert_slice", "linalg.fill")  # that it builds
HOME_OPS = ("tensor.empty", "tensor.cast", "bufferization.materialize_in_destination")
WITH_REMOVABLE_FLAGS = ("bufferization.to_tensor", "bufferization.materialize_in_destination")
BRANCH_OP = "scf.if"


class Builder:
    """Creates ops before `anchor`, at its location."""

    def __init__(self, alignment: int) -> None:
        context = ir.Context.current
        for dialect in ("arith", "bufferization", "linalg", "memref", "scf", "tensor"):
            with suppress(ValueError):  # a host that lacks it holds its ops unregistered
                context.get_dialect_descriptor(dialect)  # loads it
        self.index_type = ir.IndexType.get()
        self.flag_type = ir.IntegerType.get_signless(1)
        self.alignment = {"alignment": self.integer(alignment)} if alignment else {}
        self.location: ir.Location = None
        self._anchor: ir.Operation | ir.Block = None
        self._point: ir.InsertionPoint | None = None
        self._made: list[ir.Operation] | None = None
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

    def recording(self, made: list[ir.Operation]) -> Builder:
        """Another builder, which lists the ops that it creates."""
        other = copy(self)
        other._made = made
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
        op = ir.Operation.create(name, results, operands, attributes, successors, regions, location, point).operation
        if self._made is not None:
            self._made.append(op)
        return op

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

    def multiply(self, a: Size, b: Size) -> Size:
        a, b = (b, a) if isinstance(b, int) else (a, b)
        if isinstance(a, int) and (isinstance(b, int) or a in (0, 1)):
            return a * b if isinstance(b, int) else b if a else 0
        return self.arithmetic("muli", b, a)

    def as_index(self, integer: ir.Value) -> ir.Value:
        return (
            integer if integer.type == self.index_type else self.value("arith.index_cast", [integer], self.index_type)
        )

    def dim(self, shaped: ir.Value, dim: int) -> Size:
        size: int = shaped.type.get_dim_size(dim)
        name = "tensor.dim" if isinstance(shaped.type, ir.RankedTensorType) else "memref.dim"
        return self.value(name, [shaped, self.index(dim)], self.index_type) if size == DYNAMIC else size

    def alloc(self, type_: ir.Type, dynamic_sizes: Sequence[ir.Value]) -> ir.Value:
        return self.value("memref.alloc", dynamic_sizes, type_, self.alignment | self.segments(len(dynamic_sizes), 0))

    def alloca(self, type_: ir.Type, operands: Sequence[ir.Value], attributes: dict[str, Any]) -> ir.Value:
        """With the operands and attributes of a memref.alloc."""
        return self.value("memref.alloca", operands, type_, attributes)

    def static_buffer(self, module: ir.Operation, name: str, type_: ir.Type, attributes: dict[str, Any]) -> ir.Value:
        """A new global with undefined contents, and the alignment that is among the attributes."""
        declaration = {key: attributes[key] for key in attributes.keys() & {"alignment"}} | {
            "sym_name": ir.StringAttr.get(name),
            "sym_visibility": ir.StringAttr.get("private"),
            "type": ir.TypeAttr.get(type_),
            "initial_value": ir.UnitAttr.get(),
        }
        start = ir.InsertionPoint.at_block_begin(module.regions[0].blocks[0])
        self.at(start, self.location).create("memref.global", attributes=declaration)
        return self.value("memref.get_global", [], type_, {"name": ir.FlatSymbolRefAttr.get(name)})

    def knows(self, name: str) -> bool:
        """Is the op registered? Its dialect is loaded if need be."""
        context = ir.Context.current
        with suppress(ValueError):
            context.get_dialect_descriptor(name.partition(".")[0])
        return bool(context.is_registered_operation(name))

    def alloc_unranked(self, like: ir.Value, type_: ir.Type) -> ir.Value:
        """A buffer with the shape of `like`: a flat one, reshaped."""
        if own := of_buffer(type_):
            return self.value(own.op_to("alloc", self.location), [like], type_)
        shape = self.alloc(memref_type([None], self.index_type, Layout()), [self.rank(like)])
        count = self.element_count(like, shape)
        flat = self.alloc(memref_type([None], type_.element_type, Layout(space=type_.memory_space)), [count])
        return self.value("memref.reshape", [flat, shape], type_)

    def rank(self, buffer: ir.Value) -> ir.Value:
        return self.value("memref.rank", [buffer], self.index_type)

    def element_count(self, unranked: ir.Value, shape: ir.Value | None = None) -> ir.Value:
        """Also stores the sizes into `shape`, if that is given."""
        rank, zero, one = self.rank(unranked), self.index(0), self.index(1)
        loop = self.create("scf.for", [zero, rank, one, one], [self.index_type], regions=1)
        body = self.inside(loop, [self.index_type] * 2)
        dim, count = body.point.block.arguments
        size = body.value("memref.dim", [unranked, dim], self.index_type)
        if shape is not None:
            body.store(size, shape, [dim])
        body.create("scf.yield", [body.arithmetic("muli", count, size)])
        return loop.result

    def loops(self, sizes: Sequence[Size]) -> tuple[Builder, list[ir.Value]]:
        """A nest of loops, one from 0 to each size. Gives a builder in the innermost, and the indices."""
        body, zero, one, indices = self, self.index(0), self.index(1), []
        for bound in [self.index(size) for size in sizes]:
            body = body.inside(body.create("scf.for", [zero, bound, one], regions=1), [self.index_type])
            indices.append(body.point.block.arguments[0])
            body = body.before(body.create("scf.yield"))
        return body, indices

    def load_or_else(
        self, buffer: ir.Value, at: Sequence[ir.Value], dims: Iterable[int], otherwise: Callable[[Builder], ir.Value]
    ) -> ir.Value:
        """Load an element if its indices in `dims` are in bounds."""
        is_inside = reduce(self.both, [self.compare("ult", at[dim], self.dim(buffer, dim)) for dim in dims], True)
        choice = self.create("scf.if", [self.flag(is_inside)], [buffer.type.element_type], regions=2)
        inside, outside = self.inside(choice), self.inside(choice, region=1)
        inside.create("scf.yield", [inside.load(buffer, at)])
        outside.create("scf.yield", [otherwise(outside)])
        return choice.result

    def load(self, buffer: ir.Value, indices: Sequence[Size]) -> ir.Value:
        return self.value("memref.load", [buffer, *map(self.index, indices)], buffer.type.element_type)

    def store(self, element: ir.Value, buffer: ir.Value, indices: Sequence[Size]) -> ir.Operation:
        return self.create("memref.store", [element, buffer, *map(self.index, indices)])

    def compare(self, predicate: str, a: Size, b: Size) -> ir.Value:
        attributes = {"predicate": self.integer(_PREDICATES.index(predicate))}
        return self.value("arith.cmpi", [self.index(a), self.index(b)], self.flag_type, attributes)

    def shape(self, shaped: ir.Value) -> list[Size]:
        return [self.dim(shaped, dim) for dim in range(shaped.type.rank)]

    def metadata(self, buffer: ir.Value) -> tuple[ir.Value, Size, list[Size], list[Size]]:
        """The start of a strided buffer's allocation, and its offset, sizes and strides."""
        type_, rank = buffer.type, buffer.type.rank
        base = memref_type([], type_.element_type, Layout(space=type_.memory_space))
        op = self.create("memref.extract_strided_metadata", [buffer], [base, *[self.index_type] * (1 + 2 * rank)])
        strides, offset = type_.get_strides_and_offset()
        known = [offset, *type_.shape, *strides]
        numbers = [op.results[k] if number == DYNAMIC else number for k, number in enumerate(known, 1)]
        return op.results[0], numbers[0], numbers[1 : 1 + rank], numbers[1 + rank :]

    def reinterpret(
        self, buffer: ir.Value, type_: ir.Type, offset: Size, sizes: Sequence[Size], strides: Sequence[Size]
    ) -> ir.Value:
        operands, attributes, counts = self.slice_arguments([offset], sizes, strides)
        return self.value("memref.reinterpret_cast", [buffer, *operands], type_, attributes | self.segments(1, *counts))

    def block(self, op: ir.Operation, types: Sequence[ir.Type], region: int = 0) -> ir.Block:
        """Give a new op's region its block, and go there."""
        block = ir.Block.create_at_start(op.regions[region], types, [self.location] * len(types))
        self.move_to(block, self.location)
        return block

    def cast(self, buffer: ir.Value, type_: ir.Type) -> ir.Value:
        return buffer if buffer.type == type_ else self.value("memref.cast", [buffer], type_)

    def copy(self, source: ir.Value, target: ir.Value) -> None:
        own = of_buffer(source.type)
        self.create(own.op_to("copy", self.location) if own else "memref.copy", [source, target])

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

    def elementwise(self, inputs: Sequence[ir.Value], outputs: Sequence[ir.Value]) -> ir.Block:
        """Start a linalg.generic over buffers or tensors of one shape, and go into its block."""
        buffers, rank = [*inputs, *outputs], outputs[0].type.rank
        attributes = self.segments(len(inputs), len(outputs)) | {
            "indexing_maps": ir.ArrayAttr.get([ir.AffineMapAttr.get(ir.AffineMap.get_identity(rank))] * len(buffers)),
            "iterator_types": ir.ArrayAttr.get([self._parallel] * rank),
        }
        results = [output.type for output in outputs if isinstance(output.type, ir.RankedTensorType)]
        generic = self.create("linalg.generic", buffers, results, attributes, 1)
        return self.block(generic, [buffer.type.element_type for buffer in buffers])

    def for_each_element(self, buffer: ir.Value) -> tuple[ir.Block, list[ir.Value]]:
        """Start a linalg.generic that writes all of `buffer`, and go into it. Gives its block and the indices."""
        block, dims = self.elementwise([], [buffer]), range(buffer.type.rank)
        return block, [self.value("linalg.index", [], self.index_type, {"dim": self.integer(k)}) for k in dims]

    @cached_property
    def _parallel(self) -> ir.Attribute:
        return ir.Attribute.parse("#linalg.iterator_type<parallel>")

    def fill(self, scalar: ir.Value, target: ir.Value) -> ir.Operation:
        """Works on a tensor too, and then has a result."""
        results = [target.type] if isinstance(target.type, ir.RankedTensorType) else []
        fill = self.create("linalg.fill", [scalar, target], results, self.segments(1, 1), 1)
        body = self.inside(fill, [scalar.type] * 2)
        body.create("linalg.yield", [body.point.block.arguments[0]])
        return fill

    def dealloc(self, buffer: ir.Value) -> None:
        own = of_buffer(buffer.type)
        self.create(own.op_to("free", self.location) if own else "memref.dealloc", [buffer])

    def view(self, bytes_: ir.Value, offset: Size, type_: ir.Type, sizes: Sequence[ir.Value] = ()) -> ir.Value:
        return self.value("memref.view", [bytes_, self.index(offset), *sizes], type_)

    def base(self, view: ir.Value) -> ir.Value:
        """The allocation behind a view: only that may be freed."""
        if of_buffer(type_ := view.type):
            return view
        base = memref_type([], type_.element_type, Layout(space=type_.memory_space))
        if isinstance(type_, ir.UnrankedMemRefType):
            return self.reinterpret(view, base, 0, [], [])
        if layout_of(type_).spelling is not None:
            return view
        results = [base, *[self.index_type] * (1 + 2 * type_.rank)]
        return self.create("memref.extract_strided_metadata", [view], results).results[0]

    def address(self, buffer: ir.Value) -> ir.Value:
        """The same for all strided views of one allocation."""
        if of_buffer(buffer.type):
            raise InplaceError.at(
                self.location, f"a free here would have to compare addresses, and {buffer.type} has none"
            )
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

    def cast_tensor(self, tensor: ir.Value) -> ir.Value:
        """To its own type."""
        return self.value("tensor.cast", [tensor], tensor.type)

    def materialize(self, tensor: ir.Value, destination: ir.Value, mark: str) -> ir.Value:
        operands, attributes = [tensor, destination], {mark: ir.UnitAttr.get()}
        return self.value("bufferization.materialize_in_destination", operands, destination.type, attributes)

    def writable_tensor(self, buffer: ir.Value, type_: ir.Type) -> ir.Value:
        """The only tensor in this buffer."""
        flags = dict.fromkeys(("restrict", "writable"), ir.UnitAttr.get())
        return self.value("bufferization.to_tensor", [buffer], type_, flags)

    # Between tensors and buffers

    def to_tensor(self, buffer: ir.Value, type_: ir.Type) -> ir.Value:
        return self.value("bufferization.to_tensor", [buffer], type_)

    def to_buffer(self, tensor: ir.Value, type_: ir.Type, flags: Sequence[str]) -> ir.Value:
        return self.value("bufferization.to_buffer", [tensor], type_, dict.fromkeys(flags, ir.UnitAttr.get()))

    def alloc_tensor(self, like: ir.Value, is_copy: bool) -> ir.Value:
        """A tensor in a new buffer: a copy of `like`, or an undefined one of its shape."""
        sizes = [] if is_copy else [size for size in self.shape(like) if not isinstance(size, int)]
        operands = [like] if is_copy else sizes
        return self.value("bufferization.alloc_tensor", operands, like.type, self.segments(len(sizes), is_copy, 0))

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

    def select(self, condition: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.value("arith.select", [condition, a, b], a.type)

    def equal(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.compare("eq", a, b)

    def unequal(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.compare("ne", a, b)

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

    def jump(self, target: ir.Block, operands: Sequence[ir.Value]) -> ir.Operation:
        return self.create("cf.br", operands, successors=[target])

    def branch(self, condition: ir.Value, *arms: Sequence[ir.Value]) -> tuple[ir.Operation, list[ir.Operation]]:
        """One that gives the first values or else the second, and the ops that end its two arms."""
        choice = self.create(BRANCH_OP, [condition], [value.type for value in arms[0]], regions=2)
        return choice, [self.inside(choice, region=k).create("scf.yield", values) for k, values in enumerate(arms)]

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
    """Its properties are among them."""
    if is_registered(op):
        return listed_attributes(op)
    return {name: attribute_of(op, name) for name in property_names(op)} | listed_attributes(op)


def listed_attributes(op: ir.Operation) -> dict[str, Any]:
    """All of them, if the op is registered."""
    attributes = op.attributes
    names = attributes.keys()
    try:
        return {name: attributes[name] for name in names}
    except TypeError:
        return {name: attribute_of(op, name) for name in names}


def attribute_of(op: ir.Operation, name: str) -> ir.Attribute:
    try:
        return op.attributes[name]
    except TypeError:
        cause = f"MLIR's Python bindings cannot copy the dense attribute '{name}'; wrap it in an array"
        raise InplaceError.at(op, cause) from None


def move_blocks(source: ir.Operation, target: ir.Operation) -> None:
    for k, region in enumerate(list(source.regions)):
        for block in list(region):
            block.append_to(target.regions[k])


def operands_of(op: ir.Operation, start: int = 0, stop: int | None = None) -> list[ir.Value]:
    return list(op.operands[start:stop] if start or stop is not None else op.operands)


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
