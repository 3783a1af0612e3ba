"""The vector ops that access tensors and memrefs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from inplace._analysis.checker.symbolic.code import Argument, Kind, Type
from inplace._mlir import ir
from inplace._mlir.walk import children
from inplace._ops.meanings.lifter import (
    Lifter,
    Unsupported,
    as_array,
    element_of,
    meaning,
    shape_of,
    type_of,
)
from inplace._ops.meanings.shaped import inserted, is_inside, sliced


class _Transfer:
    """The part of a tensor or memref that lies under a vector."""

    def __init__(
        self, lifter: Lifter, op: ir.Operation, base: Argument, offsets: Sequence[Argument], vector: Type
    ) -> None:
        self._lifter, self.lanes = lifter, [size or 0 for size in shape_of(vector)]
        if vector.element != type_of(base).element:
            raise Unsupported("accesses a buffer of vectors")
        rank, given = len(offsets), op.attributes.get("permutation_map")
        # For each dimension of the vector, that of the base; None where it repeats.
        self.dims: list[int | None] = list(range(rank - len(self.lanes), rank))
        if given is not None:
            self.dims = [int(e.position) if isinstance(e, ir.AffineDimExpr) else None for e in given.value.results]
        promised = [bool(flag.value) for flag in op.attributes.get("in_bounds") or ()] or [False] * len(self.lanes)
        self.sizes: list[Argument] = [1] * rank
        for dim, lanes, is_promised in zip(self.dims, self.lanes, promised, strict=True):
            if dim is not None:
                self.sizes[dim] = lanes if is_promised else self._clipped(base, dim, offsets[dim], lanes)
        self.window = sliced(lifter, base, offsets, self.sizes)

    def _clipped(self, base: Argument, dim: int, offset: Argument, lanes: int) -> Argument:
        integer = self._lifter.integer
        return integer("maxs", 0, integer("mins", lanes, integer("sub", self._lifter.sizes(base)[dim], offset)))

    def is_enabled(self, masks: Sequence[Argument], at: Sequence[Argument]) -> Argument:
        """A mask has the dimensions of the base that the vector spans, in the base's order."""
        spanned = [i for dim, i in enumerate(at) if dim in self.dims]
        return self._lifter.all_of([self._lifter.load(mask, spanned or [0] * len(shape_of(mask))) for mask in masks])


def _read(
    lifter: Lifter,
    op: ir.Operation,
    base: Argument,
    offsets: Sequence[Argument],
    masks: Sequence[Argument],
    otherwise: Argument | None,
) -> Sequence[Argument]:
    (type_,) = lifter.result_types(op)
    transfer = _Transfer(lifter, op, base, offsets, type_)
    array = lifter.read(transfer.window)

    def element(index: list[Argument]) -> Argument:
        at = [index[transfer.dims.index(dim)] if dim in transfer.dims else 0 for dim in range(len(offsets))]
        if otherwise is None:
            return lifter.load(array, at)
        is_read = lifter.all_of([is_inside(lifter, at, transfer.sizes), transfer.is_enabled(masks, at)])
        other = partial(lifter.load, otherwise, index) if type_of(otherwise).shape is not None else lambda: otherwise
        return lifter.choose(is_read, element_of(type_), partial(lifter.load, array, at), other)

    return [lifter.generate(type_, transfer.lanes, element)]


def _write(
    lifter: Lifter,
    op: ir.Operation,
    vector: Argument,
    base: Argument,
    offsets: Sequence[Argument],
    masks: Sequence[Argument],
) -> Sequence[Argument]:
    transfer = _Transfer(lifter, op, base, offsets, type_of(vector))
    old = lifter.read(transfer.window) if masks else 0

    def element(at: list[Argument]) -> Argument:
        new = partial(lifter.load, vector, [0 if dim is None else at[dim] for dim in transfer.dims])
        return lifter.choose(
            transfer.is_enabled(masks, at), element_of(type_of(base)), new, lambda: lifter.load(old, at)
        )

    return inserted(lifter, lifter.generate(type_of(transfer.window), transfer.sizes, element), base, offsets)


@meaning("vector.transfer_read")
def _transfer_read(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (base,), offsets, (padding,), mask = lifter.segments(op)
    return _read(lifter, op, base, offsets, [*mask, *lifter.mask], padding)


@meaning("vector.transfer_write")
def _transfer_write(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (vector,), (base,), offsets, mask = lifter.segments(op)
    return _write(lifter, op, vector, base, offsets, [*mask, *lifter.mask])


@meaning("vector.load")
def _load(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    base, *offsets = lifter.operands(op)
    return _read(lifter, op, base, offsets, [], None)


@meaning("vector.store")
def _store(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    vector, base, *offsets = lifter.operands(op)
    return _write(lifter, op, vector, base, offsets, [])


@meaning("vector.maskedload")
def _masked_load(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    base, *offsets, mask, otherwise = lifter.operands(op)
    return _read(lifter, op, base, offsets, [mask], otherwise)


@meaning("vector.maskedstore")
def _masked_store(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    base, *offsets, mask, vector = lifter.operands(op)
    return _write(lifter, op, vector, base, offsets, [mask])


@meaning("vector.gather", "vector.scatter")
def _by_lanes(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    """Some function of all of the base, which is the same on tensors and on memrefs."""
    base, *rest = lifter.operands(op)
    if lifter.mask:
        raise Unsupported("is under a vector.mask")
    type_ = lifter.result_types(op)[0] if op.name == "vector.gather" else as_array(type_of(base))
    result = lifter.value(Kind.PURE, [lifter.read(base), *rest], type_, op.name)
    return [result] if op.name == "vector.gather" else lifter.put(result, base)


@meaning("vector.mask")
def _mask(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (mask, *otherwise), types, inner = lifter.operands(op), lifter.result_types(op), children(op)
    if len(inner) == 2 and inner[0].name.startswith("vector.transfer_") and not otherwise:
        lifter.mask = [mask]
        end = lifter.inline(op.regions[0].blocks[0], [])
        lifter.mask = ()
        return lifter.operands(end)
    if len(inner) != 2 or any(not isinstance(x.type, ir.VectorType) for x in inner[0].operands if _is_shaped(x)):
        raise Unsupported("masks an access that the checker cannot follow")
    operands = [mask, *otherwise, *lifter.operands(inner[0])]
    return lifter.emit(Kind.PURE, operands, types, (op.name, lifter.key(inner[0], types)))


def _is_shaped(value: ir.Value) -> bool:
    return isinstance(value.type, ir.ShapedType)
