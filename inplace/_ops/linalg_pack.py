"""linalg.pack and unpack. LLVM 22 has no form of them on memrefs, so each becomes a linalg.generic that gathers."""

from __future__ import annotations

from inplace._analysis.model.program import Op
from inplace._mlir import ir
from inplace._mlir.builder import Builder, Size, mixed_sizes
from inplace._mlir.types import DYNAMIC
from inplace._ops.registry import op
from inplace._passes.bufferize.rewriter import Rewriter
from inplace._passes.read.reader import OVERWRITE, READ, Reader


def _effects(reader: Reader, op: Op) -> None:
    reader.operand(op, 0, READ)
    reader.tie(op, 1, OVERWRITE)


def _tiling(op: Op, operands: list[ir.Value], rank: int) -> tuple[list[int], list[int], list[Size], int]:
    """The order of the outer dimensions, the tiled dimensions, their tile sizes, and how many of those are dynamic."""
    attributes = op.handle.attributes
    static = list(attributes["static_inner_tiles"])
    dynamic = static.count(DYNAMIC)
    order = list(attributes.get("outer_dims_perm") or ()) or list(range(rank))
    return order, list(attributes["inner_dims_pos"]), mixed_sizes(static, operands[len(operands) - dynamic :]), dynamic


def _load(build: Builder, buffer: ir.Value, indices: list[ir.Value]) -> ir.Value:
    return build.value("memref.load", [buffer, *indices], buffer.type.element_type)


def _pack(rewriter: Rewriter, op: Op) -> None:
    if not op.results:
        return
    build, operands = rewriter.build, rewriter.operands(op)
    source, target, rank = *operands[:2], operands[0].type.rank
    order, tiled, tiles, dynamic = _tiling(op, operands, rank)
    _, indices = build.for_each_element(target)
    position = [indices[order.index(dim)] for dim in range(rank)]
    for dim, tile, inner in zip(tiled, tiles, indices[rank:], strict=True):
        position[dim] = build.arithmetic("addi", build.arithmetic("muli", position[dim], tile), inner)
    if len(operands) - dynamic == 2:
        build.create("linalg.yield", [_load(build, source, position)])
    else:
        _yield_padded(build, source, position, tiled, operands[2])
    rewriter.replace(op, target)


def _yield_padded(build: Builder, source: ir.Value, at: list[ir.Value], tiled: list[int], padding: ir.Value) -> None:
    bit = ir.IntegerType.get_signless(1)
    is_inside = build.value("arith.constant", [], bit, {"value": ir.BoolAttr.get(True)})
    for dim in tiled:
        limit = build.index(build.dim(source, dim))
        is_below = build.value("arith.cmpi", [at[dim], limit], bit, {"predicate": build.integer(6)})  # ult
        is_inside = build.value("arith.andi", [is_inside, is_below], bit)
    choice = build.create("scf.if", [is_inside], [padding.type], regions=2)
    build.create("linalg.yield", [choice.result])
    build.block(choice, [], 0)
    build.create("scf.yield", [_load(build, source, at)])
    build.block(choice, [], 1)
    build.create("scf.yield", [padding])


def _unpack(rewriter: Rewriter, op: Op) -> None:
    if not op.results:
        return
    build, operands = rewriter.build, rewriter.operands(op)
    source, target = operands[:2]
    order, tiled, tiles, _ = _tiling(op, operands, target.type.rank)
    _, outer = build.for_each_element(target)
    inner = []
    for dim, tile in zip(tiled, tiles, strict=True):
        inner.append(build.arithmetic("remui", outer[dim], tile))
        outer[dim] = build.arithmetic("divui", outer[dim], tile)
    build.create("linalg.yield", [_load(build, source, [*(outer[dim] for dim in order), *inner])])
    rewriter.replace(op, target)


op("linalg.pack", form=_pack)(_effects)
op("linalg.unpack", form=_unpack)(_effects)
