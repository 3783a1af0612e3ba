"""The ops that build a tensor from elements or from pieces."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from itertools import product

from inplace._analysis.checker.symbolic.code import INDEX, Argument, Kind, Type
from inplace._mlir import ir
from inplace._ops.meanings.lifter import Lifter, element_of, meaning, mixed, shape_of, type_of
from inplace._ops.meanings.shaped import inserted


@meaning("tensor.from_elements")
def _from_elements(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (type_,) = lifter.result_types(op)
    shape = [size or 0 for size in shape_of(type_)]
    array = lifter.value(Kind.NEW, shape, type_)
    for element, index in zip(lifter.operands(op), product(*map(range, shape)), strict=True):
        array = lifter.value(Kind.STORE, [element, array, *index], type_)
    return [array]


@meaning("tensor.splat")
def _splat(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (element, *sizes), (type_,) = lifter.operands(op), lifter.result_types(op)
    return [lifter.generate(type_, mixed(shape_of(type_), sizes), lambda index: element)]


def _as_stated(type_: Type, sizes: Sequence[Argument]) -> list[Argument]:
    return [size if stated is None else stated for size, stated in zip(sizes, shape_of(type_), strict=True)]


def _payload(lifter: Lifter, op: ir.Operation, index: list[Argument]) -> Argument:
    return lifter.operands(lifter.inline(op.regions[0].blocks[0], index))[0]


@meaning("tensor.generate")
def _generate(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (type_,) = lifter.result_types(op)
    return [lifter.generate(type_, mixed(shape_of(type_), lifter.operands(op)), partial(_payload, lifter, op))]


def is_inside(lifter: Lifter, index: Sequence[Argument], sizes: Sequence[Argument]) -> Argument:
    tests = [lifter.integer("sle", 0, i) for i in index]
    return lifter.all_of(tests + [lifter.integer("slt", i, size) for i, size in zip(index, sizes, strict=True)])


@meaning("tensor.pad")
def _pad(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    ((source,), *amounts), (type_,) = lifter.segments(op), lifter.result_types(op)
    low, high = (
        mixed(op.attributes[f"static_{end}"], some) for end, some in zip(("low", "high"), amounts, strict=True)
    )
    sizes, plus = lifter.sizes(source), partial(lifter.integer, "add")
    lifter.emit(Kind.NEW, [*amounts[0], *amounts[1]], [type_])  # like a size, a run-time amount is not negative

    def element(index: list[Argument]) -> Argument:
        at = [lifter.integer("sub", i, amount) for i, amount in zip(index, low, strict=True)]
        inner, outer = partial(lifter.load, source, at), partial(_payload, lifter, op, index)
        return lifter.choose(is_inside(lifter, at, sizes), element_of(type_), inner, outer)

    padded = [reduce(plus, parts) for parts in zip(low, sizes, high, strict=True)]
    return [lifter.generate(type_, _as_stated(type_, padded), element)]


@meaning("tensor.concat")
def _concat(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    pieces, (type_,), axis = lifter.operands(op), lifter.result_types(op), int(op.attributes["dim"].value)
    starts: list[Argument] = [0]
    for piece in pieces:
        starts.append(lifter.integer("add", starts[-1], lifter.sizes(piece)[axis]))
    sizes = [starts[-1] if dim == axis else size for dim, size in enumerate(lifter.sizes(pieces[0]))]
    array: Argument = lifter.value(Kind.NEW, _as_stated(type_, sizes), type_)
    for piece, start in zip(pieces, starts, strict=False):
        (array,) = inserted(lifter, piece, array, [start if dim == axis else 0 for dim in range(len(sizes))])
    return [array]


def _place(lifter: Lifter, indices: Argument, dims: list[int], rank: int, index: Sequence[Argument]) -> list[Argument]:
    """Where an element of a gather comes from, or one of a scatter goes."""
    batch = len(shape_of(indices)) - 1
    outer, inner = index[:batch], list(index[batch:])
    rest = iter(inner if len(inner) < rank else [i for dim, i in enumerate(inner) if dim not in dims])

    def coordinate(dim: int) -> Argument:
        loaded = lifter.load(indices, [*outer, dims.index(dim)])
        return lifter.value(
            Kind.INTEGER, [loaded], INDEX, ("resize" if loaded.type == INDEX else "zext", loaded.type.width)
        )

    return [coordinate(dim) if dim in dims else next(rest) for dim in range(rank)]


@meaning("tensor.gather")
def _gather(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (source, indices), (type_,), dims = lifter.operands(op), lifter.result_types(op), list(op.attributes["gather_dims"])
    outer, whole = lifter.sizes(indices)[:-1], lifter.sizes(source)
    inner = [1 if dim in dims else size for dim, size in enumerate(whole)]
    if len(outer) + len(inner) > len(shape_of(type_)):
        inner = [size for dim, size in enumerate(whole) if dim not in dims]
    place = partial(_place, lifter, indices, dims, len(whole))
    return [lifter.generate(type_, outer + inner, lambda index: lifter.load(source, place(index)))]


@meaning("tensor.scatter")
def _scatter(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (source, target, indices), dims = lifter.operands(op), list(op.attributes["scatter_dims"])

    def store(array: Sequence[Argument], index: list[Argument]) -> Sequence[Argument]:
        place = _place(lifter, indices, dims, len(shape_of(target)), index)
        return lifter.emit(Kind.STORE, [lifter.load(source, index), *array, *place], [type_of(target)])

    return lifter.each(lifter.sizes(source), [target], store)
