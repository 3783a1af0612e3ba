"""The dynamic sizes of the memrefs that ops give, and the integers that they read from memrefs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import islice
from typing import TYPE_CHECKING

from inplace._analysis.model.index import Index
from inplace._mlir import ir
from inplace._mlir.builder import constant_of, mixed_sizes, operands_of
from inplace._mlir.types import DYNAMIC
from inplace._ops.models import sizes

if TYPE_CHECKING:
    from inplace._passes.buffers.sizes import Sizes

_MAX_USES = 32  # of a buffer that holds a shape


def _nth_dynamic(op: ir.Operation, first: int, axis: int) -> ir.Value:
    return op.operands[first + op.results[0].type.shape[:axis].count(DYNAMIC)]


@sizes("memref.alloc", "memref.alloca")
def _allocated(reader: Sizes, op: ir.Operation, axis: int) -> Index:
    return reader.index(_nth_dynamic(op, 0, axis))


@sizes("memref.view")
def _view(reader: Sizes, op: ir.Operation, axis: int) -> Index:
    return reader.index(_nth_dynamic(op, 2, axis))


@sizes("memref.subview")
def _subview(reader: Sizes, op: ir.Operation, axis: int) -> Index:
    return reader.index(_nth_dynamic(op, 1 + list(op.attributes["static_offsets"]).count(DYNAMIC), axis))


@sizes("memref.reinterpret_cast")
def _reinterpreted(reader: Sizes, op: ir.Operation, axis: int) -> Index:
    dynamic = operands_of(op, 1 + list(op.attributes["static_offsets"]).count(DYNAMIC))
    return reader.index(mixed_sizes(list(op.attributes["static_sizes"]), dynamic)[axis])


@sizes("memref.expand_shape")
def _expanded(reader: Sizes, op: ir.Operation, axis: int) -> Index:
    return reader.index(mixed_sizes(list(op.attributes["static_output_shape"]), operands_of(op, 1))[axis])


@sizes("memref.collapse_shape")
def _collapsed(reader: Sizes, op: ir.Operation, axis: int) -> Index:
    apply = reader.indices.apply
    extents = (reader.extent(op.operands[0], each.value) for each in op.attributes["reassociation"][axis])
    return reduce(lambda a, b: apply("mul", a, b), extents)


@sizes("memref.cast", "memref.memory_space_cast", "memref.assume_alignment")
def _kept(reader: Sizes, op: ir.Operation, axis: int) -> Index:
    return reader.extent(op.operands[0], axis)


@sizes("memref.transpose")
def _transposed(reader: Sizes, op: ir.Operation, axis: int) -> Index:
    return reader.extent(op.operands[0], op.attributes["permutation"].value.results[axis].position)


@sizes("memref.reshape")
def _reshaped(reader: Sizes, op: ir.Operation, axis: int) -> Index | None:
    return _stored(reader, op.operands[1], [axis])


@sizes("memref.dim")
def _dim(reader: Sizes, op: ir.Operation, result: int) -> Index | None:
    axis = reader.index(op.operands[1])
    return reader.extent(op.operands[0], axis) if isinstance(axis, int) else None


@sizes("memref.extract_strided_metadata")
def _metadata(reader: Sizes, op: ir.Operation, result: int) -> Index | None:
    return reader.extent(op.operands[0], result - 2) if 0 <= result - 2 < op.operands[0].type.rank else None


@sizes("memref.load")
def _loaded(reader: Sizes, op: ir.Operation, result: int) -> Index | None:
    is_number = isinstance(op.result.type, ir.IndexType | ir.IntegerType)
    return _stored(reader, op.operands[0], list(map(constant_of, operands_of(op, 1)))) if is_number else None


def _stored(reader: Sizes, buffer: ir.Value, place: Sequence[int | None]) -> Index | None:
    """An element of a shape: a new buffer with no alias, into which one store of its own block puts each element."""
    if isinstance(buffer, ir.BlockArgument) or buffer.owner.operation.name not in ("memref.alloc", "memref.alloca"):
        return None
    uses, found = list(islice(buffer.uses, _MAX_USES + 1)), []
    for use in uses:
        user = use.owner.operation
        if user.name == "memref.store" and use.operand_number == 1 and user.block == buffer.owner.operation.block:
            at = list(map(constant_of, operands_of(user, 2)))
            if None in at:
                return None
            found += [user.operands[0]] if at == list(place) else []
        elif (user.name, use.operand_number) not in (("memref.load", 0), ("memref.reshape", 1), ("memref.dealloc", 0)):
            return None
    return reader.index(found[0]) if len(found) == 1 and len(uses) <= _MAX_USES else None
