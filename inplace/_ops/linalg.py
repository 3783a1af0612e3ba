"""Every structured op, by its indexing maps and by what its payload uses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from inplace._analysis.model.program import Access, Op, use
from inplace._mlir import indexing_maps, ir
from inplace._mlir.builder import Builder, operands_of
from inplace._mlir.properties import is_registered
from inplace._mlir.types import TensorType, is_memref
from inplace._mlir.walk import nested_ops
from inplace._ops.forms import destination_style
from inplace._ops.linalg_maps import broadcast_map, fill_map, gather, generic_map, remapped, transpose_map
from inplace._ops.models import op
from inplace._ops.tensor import has_run_time_shapes
from inplace._passes.read.reader import OVERWRITE, READ, SHAPE_ONLY, Reader
from inplace._registry import Hints, Job, Maker, Purity, Role, Traits, add_maker, describe, hint, purity_of, traits_of

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter

_WITHOUT_MEMORY = (Role.MENTION, Role.CHOOSE, Role.BRANCH, Role.LOOP, Role.YIELD)
_ELEMENTWISE = {
    *("abs", "add", "ceil", "copy", "div", "div_unsigned", "elementwise", "elemwise_binary", "elemwise_unary", "erf"),
    *("exp", "fill", "floor", "log", "map", "max", "min", "mul", "negf", "powf", "reciprocal", "round", "rsqrt"),
    *("select", "sqrt", "square", "sub", "tanh"),
}
_MEMO = "linalg.memoized_indexing_maps"


def _outputs(handle: ir.Operation) -> range:
    """The positions of the operands that are written."""
    total, segments = len(handle.operands), handle.attributes.get("operandSegmentSizes")
    if handle.name in ("linalg.pack", "linalg.unpack"):
        return range(1, 2)
    count = total // 2 if handle.name == "linalg.reduce" else 1 if segments is None else segments[1]
    return range(total - count, total)


def _is_lockstep(handle: ir.Operation) -> bool:
    pairs = zip(maps_of(handle) if len(handle.regions) else (), operands_of(handle), strict=False)
    return len({(each, value.type.element_type) for each, value in pairs if is_memref(value.type)}) == 1


describe(Traits(Role.ACCESS, Purity.MAY_TRAP, writes=_outputs, lockstep=_is_lockstep), "linalg.*")
describe(Traits(Role.MENTION, Purity.PURE, never_on_tensors=True), "linalg.index", "linalg.yield")


@op("linalg.*")
def structured(reader: Reader, op: Op) -> None:
    handle = op.handle
    values = list(map(reader.tensor, reader.inputs(op)))
    first_output = len(values) - len(handle.results)
    arguments = list(handle.regions[0].blocks[0].arguments)
    count, maps = len(arguments), _indexing_maps(reader, handle)
    may_be_empty = bool([value for value in values if value and not (value.size and value.type.is_static)])
    for index, value in enumerate(values):
        if value is not None:
            is_read = index < count and next(arguments[index].uses, None) is not None
            if index < first_output:
                use(op, index, value, reader.memo(_input, maps[index], value.type) if is_read else SHAPE_ONLY)
            else:
                result = reader.result(op, index - first_output, shape=value.shape, type_=value.type)
                access = reader.memo(_output, maps[index], is_read, value.type, may_be_empty)
                use(op, index, value, access, None, (result,))


@structured.buffer_form
def _structured(rewriter: Rewriter, op: Op) -> None:
    """An op whose results are unused and out of place is erased, so that nothing is allocated for it."""
    is_unused = op.results and not op.results[0].uses
    is_wasted = is_unused and not any(result.uses or rewriter.in_place(result.sources[0]) for result in op.results)
    if is_wasted and not op.regions and _only_computes(op.handle):
        rewriter.replace(op)
    else:
        destination_style(rewriter, op)


def _only_computes(handle: ir.Operation) -> bool:
    roles = {traits_of(inner.name).role for inner in nested_ops(handle)[1:]}
    return purity_of(handle) is not Purity.MAY_NOT_RETURN and roles.issubset(_WITHOUT_MEMORY)


@structured.only_if
def _is_structured(reader: Reader, handle: ir.Operation) -> bool:
    """An op without operands has no maps either, so only a "yes" holds for all ops of its name."""
    known, name = reader.memo(_structured_names), handle.name
    if name not in known and len(handle.regions) == 1 and _indexing_maps(reader, handle):
        known.add(name)
    return name in known


def _structured_names() -> set[str]:
    return set()


def _indexing_maps(reader: Reader, handle: ir.Operation) -> list[ir.Attribute]:
    maps = maps_of(handle)
    return maps if isinstance(maps, list) else reader.memo(_as_list, maps)


def maps_of(handle: ir.Operation) -> list[ir.Attribute] | ir.ArrayAttr:
    attributes = handle.attributes
    maps = attributes.get("indexing_maps")
    if maps is None and not is_registered(handle):
        return _unregistered_maps(handle)
    if maps is None:
        was_memoized = _MEMO in attributes
        maps = indexing_maps(handle)
        if not was_memoized and _MEMO in attributes:  # asking must not change the user's module
            del attributes[_MEMO]
    return [] if maps is None else maps


def _unregistered_maps(handle: ir.Operation) -> list[ir.Attribute]:
    """An op of fixed rank has printed its maps. Those of the others follow from their operands."""
    name, attributes = handle.name.removeprefix("linalg."), handle.attributes
    if _MEMO in attributes:
        return list(attributes[_MEMO])
    ranks = [
        operand.type.rank if isinstance(operand.type, ir.RankedTensorType | ir.MemRefType) else 0
        for operand in operands_of(handle)
    ]
    loops = range(max(ranks, default=0))
    kept = [k for k in loops if k not in attributes.get("dimensions", ())]
    dims: list[Sequence[int]]
    if name in _ELEMENTWISE:
        dims = [range(rank) for rank in ranks]
    elif name in ("reduce", "broadcast"):
        dims = [loops if rank == len(loops) else kept for rank in ranks]
    elif name == "transpose":
        dims = [[list(attributes["permutation"]).index(k) for k in loops], loops]
    else:
        return []
    return [ir.AffineMapAttr.get(ir.AffineMap.get(len(loops), 0, list(map(ir.AffineDimExpr.get, d)))) for d in dims]


def _as_list(maps: ir.ArrayAttr) -> list[ir.Attribute]:
    return list(maps)


def _lockstep(indexing_map: ir.Attribute, type_: TensorType) -> str:
    """A key that is equal for operands that each iteration accesses at one index. In a unit dimension that is 0."""
    pairs = zip(indexing_map.value.results, type_.dims, strict=True)
    return str(["0" if size == 1 else str(expr) for expr, size in pairs])


def _input(indexing_map: ir.Attribute, type_: TensorType) -> Access:
    return READ._replace(lockstep=_lockstep(indexing_map, type_))


def _output(indexing_map: ir.Attribute, is_read: bool, type_: TensorType, may_be_empty: bool) -> Access:
    """Through a permutation each element is written once. Any other map may skip elements, or repeat them."""
    affine_map = indexing_map.value
    is_once = affine_map.is_permutation
    is_whole = is_once or (not may_be_empty and _is_onto(affine_map, type_))
    lockstep = _lockstep(indexing_map, type_) if is_once else None
    return Access(is_read, True, keeps=not is_whole, overwrites=is_whole, lockstep=lockstep)


def _is_onto(affine_map: ir.AffineMap, output: TensorType) -> bool:
    """Does the map reach every element, given that no loop is empty?"""
    long = [expr for expr, size in zip(affine_map.results, output.dims, strict=True) if size != 1]
    return all(isinstance(expr, ir.AffineDimExpr) for expr in long) and len({e.position for e in long}) == len(long)


@op("linalg.softmax", form=destination_style)
def softmax(reader: Reader, op: Op) -> None:
    reader.operand(op, 0, READ)
    reader.tie(op, 1, OVERWRITE)


hint(Hints(has_run_time_shapes), "linalg.*")
hint(Hints(has_run_time_shapes, is_cheap=True, splat=lambda fill: fill.operands[0], rearranges=fill_map), "linalg.fill")
hint(Hints(has_run_time_shapes, rearranges=broadcast_map), "linalg.broadcast")
hint(Hints(has_run_time_shapes, rearranges=transpose_map), "linalg.transpose")
hint(Hints(has_run_time_shapes, rearranges=generic_map, remapped=remapped, gathers=gather), "linalg.generic")
hint(Hints(), "linalg.index", "linalg.yield")


def _copy(build: Builder, handle: ir.Operation, attributes: dict[str, Any]) -> ir.Operation | None:
    buffers = operands_of(handle)
    if not all(buffer.type.has_rank for buffer in buffers):
        return None
    copy = build.create("linalg.copy", buffers, (), attributes | build.segments(1, 1), regions=1)
    body = build.inside(copy, [buffers[0].type.element_type] * 2)
    body.create("linalg.yield", [body.point.block.arguments[0]])
    return copy


add_maker(Maker(Job.COPY, _copy), "linalg.copy")
