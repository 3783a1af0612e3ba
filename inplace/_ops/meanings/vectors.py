"""The vector ops that access tensors and memrefs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from inplace._analysis.checker.symbolic.code import INDEX, Argument, Kind, Type
from inplace._mlir import ir
from inplace._mlir.walk import children
from inplace._ops.meanings.lifter import (
    Lifter,
    Unsupported,
    by_traits,
    element_of,
    is_buffer,
    meaning,
    shape_of,
    type_of,
)
from inplace._ops.meanings.shaped import inserted, sliced
from inplace._ops.meanings.tensors import is_inside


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


@meaning("vector.broadcast")
def _broadcast(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (source,), (type_,) = lifter.operands(op), lifter.result_types(op)
    if _is_shaped(op.operands[0]) or type_.shape is None:
        return by_traits(lifter, op)
    return [lifter.generate(type_, [size or 0 for size in type_.shape], lambda index: source)]


class _Lanes:
    """The base of a gather or a scatter as one row, since their indices count its elements in row-major order."""

    def __init__(self, lifter: Lifter, op: ir.Operation) -> None:
        if lifter.mask:
            raise Unsupported("is under a vector.mask")
        self.base, *offsets, self._indices, self.mask, self.vector = lifter.operands(op)
        self._lifter, self.sizes, self._start = lifter, lifter.sizes(self.base), offsets[0] if offsets else 0
        for offset, size in zip(offsets[1:], self.sizes[1:], strict=True):
            self._start = lifter.integer("add", lifter.integer("mul", self._start, size), offset)
        length = reduce(partial(lifter.integer, "mul"), self.sizes or [1])
        self.row = lifter.value(Kind.RESHAPE, [self.base, length], type_of(self.base)._replace(shape=(None,)))
        self.shape = [size or 0 for size in shape_of(self.vector)]

    def place(self, lane: Sequence[Argument]) -> Argument:
        loaded = self._lifter.load(self._indices, lane)
        index = self._lifter.value(Kind.INTEGER, [loaded], INDEX, ("resize", loaded.type.width))
        return self._lifter.integer("add", self._start, index)


@meaning("vector.gather")
def _gather(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    lanes, (type_,) = _Lanes(lifter, op), lifter.result_types(op)

    def element(lane: list[Argument]) -> Argument:
        is_on, otherwise = lifter.load(lanes.mask, lane), partial(lifter.load, lanes.vector, lane)
        return lifter.choose(is_on, element_of(type_), lambda: lifter.load(lanes.row, [lanes.place(lane)]), otherwise)

    return [lifter.generate(type_, lanes.shape, element)]


@meaning("vector.scatter")
def _scatter(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    lanes = _Lanes(lifter, op)
    types = [] if is_buffer(lanes.base) else [lanes.row.type]

    def store(rows: Sequence[Argument], lane: list[Argument]) -> Sequence[Argument]:
        with lifter.inside([]) as on:
            stored = [lifter.load(lanes.vector, lane), *(rows or [lanes.row]), lanes.place(lane)]
            lifter.emit(Kind.YIELD, lifter.emit(Kind.STORE, stored, types))
        with lifter.inside([]) as off:
            lifter.emit(Kind.YIELD, rows)
        return lifter.branch([(lifter.load(lanes.mask, lane), on), (1, off)], types)

    rows = lifter.each(lanes.shape, [lanes.row] * len(types), store)
    return [lifter.value(Kind.RESHAPE, [row, *lanes.sizes], type_of(lanes.base)) for row in rows]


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
