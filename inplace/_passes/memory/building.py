"""The few ops that memory management creates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from inplace._mlir import ir
from inplace._passes.memory.types import has_identity_layout

Flag: TypeAlias = "ir.Value | bool"
"""A condition, as an i1 unless it is known."""

EQUAL, UNEQUAL = 0, 1  # predicates of arith.cmpi


def flag_type() -> ir.Type:
    return ir.IntegerType.get_signless(1)


def integer(value: int) -> ir.Attribute:
    return ir.IntegerAttr.get(ir.IntegerType.get_signless(64), value)


def segments(*sizes: int) -> dict[str, ir.Attribute]:
    return {"operandSegmentSizes": ir.DenseI32ArrayAttr.get(sizes)}


def add_results(attributes: dict[str, ir.Attribute], count: int) -> None:
    """Keep the result attributes of a function or call as long as its results."""
    if "res_attrs" in attributes:
        attributes["res_attrs"] = ir.ArrayAttr.get([*attributes["res_attrs"], *[ir.DictAttr.get({})] * count])


def move_blocks(source: ir.Operation, target: ir.Operation) -> None:
    for old, new in zip(source.regions, target.regions, strict=True):
        for block in list(old.blocks):
            block.append_to(new)


class Builder:
    """Creates ops one after another at a point."""

    def __init__(self, point: ir.InsertionPoint, location: ir.Location) -> None:
        self.point = point
        self.location = location

    @classmethod
    def before(cls, op: ir.Operation) -> Builder:
        return cls(ir.InsertionPoint(op), op.location)

    def create(
        self,
        name: str,
        operands: Sequence[ir.Value] = (),
        results: Sequence[ir.Type] = (),
        attributes: dict[str, ir.Attribute] | None = None,
        successors: Sequence[ir.Block] = (),
        regions: int = 0,
    ) -> ir.Operation:
        op = ir.Operation.create(name, results, operands, attributes, successors, regions, self.location, self.point)
        return op.operation

    def block(self, region: ir.Region, *arguments: ir.Type) -> Builder:
        """A builder for a new block of a region."""
        block = ir.Block.create_at_start(region, arguments, [self.location] * len(arguments))
        return Builder(ir.InsertionPoint(block), self.location)

    def constant(self, type_: ir.Type, value: int) -> ir.Value:
        return self.create("arith.constant", (), [type_], {"value": ir.IntegerAttr.get(type_, value)}).result

    def index(self, value: int) -> ir.Value:
        return self.constant(ir.IndexType.get(), value)

    def arith(self, name: str, left: ir.Value, right: ir.Value) -> ir.Value:
        return self.create(f"arith.{name}", [left, right], [left.type]).result

    def flag(self, flag: Flag) -> ir.Value:
        return self.constant(flag_type(), -flag) if isinstance(flag, bool) else flag

    def both(self, left: Flag, right: ir.Value) -> Flag:
        return (left and right) if isinstance(left, bool) else self.arith("andi", left, right)

    def either(self, left: Flag, right: Flag) -> Flag:
        return (left or right) if isinstance(left, bool) else self.arith("ori", left, self.flag(right))

    def compare(self, predicate: int, left: ir.Value, right: ir.Value) -> ir.Value:
        return self.create("arith.cmpi", [left, right], [flag_type()], {"predicate": integer(predicate)}).result

    def address(self, buffer: ir.Value) -> ir.Value:
        """The same for all views of one allocation."""
        return self.create("memref.extract_aligned_pointer_as_index", [buffer], [ir.IndexType.get()]).result

    def allocate(self, type_: ir.Type, sizes: Sequence[ir.Value], alignment: int) -> ir.Operation:
        attributes = segments(len(sizes), 0) | ({"alignment": integer(alignment)} if alignment else {})
        return self.create("memref.alloc", sizes, [type_], attributes)

    @contextmanager
    def only_if(self, condition: Flag) -> Iterator[Builder]:
        if condition is True:
            yield self
        else:
            arm = self.block(self.create("scf.if", [condition], regions=2).regions[0])
            yield arm
            arm.create("scf.yield")

    def reinterpret(
        self,
        buffer: ir.Value,
        type_: ir.Type,
        offset: int,
        sizes: Sequence[ir.Value | int],
        strides: Sequence[ir.Value | int],
    ) -> ir.Value:
        dynamic = [[item for item in items if not isinstance(item, int)] for items in (sizes, strides)]
        attributes = segments(1, 0, *map(len, dynamic))
        for name, items in (("static_offsets", [offset]), ("static_sizes", sizes), ("static_strides", strides)):
            static = [item if isinstance(item, int) else ir.ShapedType.get_dynamic_size() for item in items]
            attributes[name] = ir.DenseI64ArrayAttr.get(static)
        return self.create("memref.reinterpret_cast", [buffer, *dynamic[0], *dynamic[1]], [type_], attributes).result

    def base(self, view: ir.Value) -> ir.Value:
        """The allocation behind a view: only that may be freed."""
        type_ = view.type
        base = ir.MemRefType.get([], type_.element_type, None, type_.memory_space, self.location)
        if isinstance(type_, ir.UnrankedMemRefType):
            return self.reinterpret(view, base, 0, [], [])
        if not (isinstance(type_.layout, ir.StridedLayoutAttr) or has_identity_layout(type_)):
            return view
        results = [base, *[ir.IndexType.get()] * (1 + 2 * type_.rank)]
        return self.create("memref.extract_strided_metadata", [view], results).results[0]
