"""The linalg dialect."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from inplace._analysis.checker.symbolic.code import INDEX, Argument, Kind, Nest
from inplace._mlir import ir
from inplace._ops.linalg import maps_of
from inplace._ops.meanings.lifter import Lifter, Unsupported, as_array, element_of, meaning, mixed, shape_of, type_of
from inplace._ops.meanings.tensors import is_inside
from inplace._registry import traits_of


@meaning("linalg.*")
def _structured(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    maps = [attribute.value for attribute in maps_of(op)] if len(op.regions) == 1 else []
    if not maps or any(each.n_symbols for each in maps):
        raise Unsupported("has no indexing maps that the checker can follow")
    operands, block, loops = lifter.operands(op), op.regions[0].blocks[0], int(maps[0].n_dims)
    is_used = [next(argument.uses, None) is not None for argument in block.arguments]
    is_used += [False] * (len(operands) - len(is_used))
    outer = lifter.loop_indices
    with lifter.inside([INDEX] * loops + [element_of(lifter.types[x.type]) for x in op.operands]) as body:
        lifter.loop_indices = body.parameters[:loops]
        lifter.emit(Kind.YIELD, lifter.operands(lifter.inline(block, body.parameters[loops:])))
    lifter.loop_indices = outer
    nest = Nest(
        loops,
        tuple(map(lifter.types.expressions, maps)),
        len(operands) - len(traits_of(op.name).written(op)),
        tuple(is_used),
    )
    return lifter.emit(Kind.STRUCTURED, operands, lifter.result_types(op), nest, body)


@meaning("linalg.index")
def _index(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    return [lifter.loop_indices[int(op.attributes["dim"].value)]]


@meaning("linalg.softmax")
def _softmax(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    source, target = lifter.operands(op)
    lifter.keep_apart(target, source, in_step=True)
    type_, array = as_array(type_of(source)), lifter.resized(lifter.read(source), lifter.sizes(target))
    return lifter.put(lifter.value(Kind.PURE, [array], type_, lifter.key(op, [type_])), target)


def _tiling(op: ir.Operation, operands: list[Argument], rank: int) -> tuple[list[int], dict[int, Argument]]:
    """The order of the outer dimensions, and the tile size of each tiled dimension."""
    static = list(op.attributes["static_inner_tiles"])
    tiles = mixed(static, operands[len(operands) - sum(size < 0 for size in static) :])
    order = list(op.attributes.get("outer_dims_perm") or ()) or list(range(rank))
    return order, dict(zip(op.attributes["inner_dims_pos"], tiles, strict=True))


@meaning("linalg.pack")
def _pack(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    (source,), (target,), padding, dynamic = lifter.segments(op)
    rank, array = len(shape_of(source)), lifter.read(source)
    order, tiles = _tiling(op, dynamic, rank)
    lifter.keep_apart(target, source)

    def element(index: list[Argument]) -> Argument:
        at = [index[order.index(dim)] for dim in range(rank)]
        for (dim, tile), inner in zip(tiles.items(), index[rank:], strict=True):
            at[dim] = lifter.integer("add", lifter.integer("mul", at[dim], tile), inner)
        inside = is_inside(lifter, at, lifter.sizes(source)) if padding else 1
        return lifter.choose(inside, element_of(type_of(source)), partial(lifter.load, array, at), lambda: padding[0])

    return lifter.put(lifter.generate(type_of(target), lifter.sizes(target), element), target)


@meaning("linalg.unpack")
def _unpack(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    source, target, *dynamic = lifter.operands(op)
    (order, tiles), array = _tiling(op, dynamic, len(shape_of(target))), lifter.read(source)
    lifter.keep_apart(target, source)

    def element(index: list[Argument]) -> Argument:
        outer = [lifter.integer("divu", index[dim], tiles[dim]) if dim in tiles else index[dim] for dim in order]
        return lifter.load(array, outer + [lifter.integer("remu", index[dim], tile) for dim, tile in tiles.items()])

    return lifter.put(lifter.generate(type_of(target), lifter.sizes(target), element), target)
