"""linalg.pack and unpack. LLVM 22 has no form of them on memrefs, so each becomes a linalg.generic that gathers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from inplace._analysis.model.program import Op
from inplace._mlir import ir
from inplace._mlir.builder import Size, mixed_sizes
from inplace._mlir.types import DYNAMIC
from inplace._ops.models import op
from inplace._passes.read.reader import OVERWRITE, READ, Reader

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter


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
        build.create("linalg.yield", [build.load(source, position)])
    else:
        build.create("linalg.yield", [build.load_or_else(source, position, tiled, lambda outside: operands[2])])
    rewriter.replace(op, target)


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
    build.create("linalg.yield", [build.load(source, [*(outer[dim] for dim in order), *inner])])
    rewriter.replace(op, target)


op("linalg.pack", form=_pack)(_effects)
op("linalg.unpack", form=_unpack)(_effects)
