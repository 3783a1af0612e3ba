"""The structured ops that only move elements, and the indexing maps with which their users can do without them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from inplace._mlir import ir
from inplace._mlir.builder import constant_of, operands_of
from inplace._mlir.walk import children
from inplace._registry import Gather, Purity, traits_of


def fill_map(handle: ir.Operation) -> ir.AffineMap | None:
    scalar, output = operands_of(handle)
    return _map(output.type.rank, ()) if scalar.type == output.type.element_type else None


def broadcast_map(handle: ir.Operation) -> ir.AffineMap:
    rank, added = handle.result.type.rank, set(handle.attributes["dimensions"])
    return _map(rank, (dim for dim in range(rank) if dim not in added))


def transpose_map(handle: ir.Operation) -> ir.AffineMap:
    permutation = list(handle.attributes["permutation"])
    return _map(len(permutation), map(permutation.index, range(len(permutation))))


def generic_map(handle: ir.Operation) -> ir.AffineMap | None:
    if len(handle.operands) != 2 or len(handle.results) != 1 or "library_call" in handle.attributes:
        return None
    (read, written), body = _maps(handle), children(handle)
    is_copy = len(body) == 1 and body[0].operands[0] == handle.regions[0].blocks[0].arguments[0]
    if not (is_copy and written.is_permutation and all(map(_is_plain, read.results))):
        return None
    loops = [expr.position for expr in written.results]
    return _compose(read, _map(len(loops), map(loops.index, range(len(loops)))))


def remapped(handle: ir.Operation, positions: Sequence[int], through: ir.AffineMap) -> dict[str, ir.Attribute] | None:
    """A transposed operand must be read just once, or its strides would slow every pass over it."""
    maps, order = _maps(handle), _dims(through)
    if "library_call" in handle.attributes:
        return None
    for position in positions:
        is_plain = all(map(_is_plain, maps[position].results))
        if not is_plain or (order != sorted(order) and not maps[position].is_permutation):
            return None
        maps[position] = _compose(through, maps[position])
    if len({dim for each in maps for dim in _dims(each)}) < maps[0].n_dims:
        return None  # a loop takes its bound from an operand
    return {"indexing_maps": ir.ArrayAttr.get(list(map(ir.AffineMapAttr.get, maps)))}


def gather(handle: ir.Operation) -> Gather | None:
    """This is how torch-mlir broadcasts a tensor whose sizes are dynamic."""
    if len(handle.operands) != 1 or len(handle.results) != 1:
        return None
    *body, end = children(handle)
    extract, (written,) = _definer(end.operands[0], "tensor.extract"), _maps(handle)
    others = (op for op in body if op != extract)
    if extract is None or extract not in body or any(traits_of(op.name).purity is not Purity.PURE for op in others):
        return None
    source, *indices = operands_of(extract)
    if source.type != handle.result.type or _dims(written) != list(range(written.n_dims)):
        return None
    sizes = {}
    for dim, index in enumerate(indices):
        if guarded := _zero_if_one(index):
            sizes[dim], index = guarded
        loop = _definer(index, "linalg.index")
        is_own = loop is not None and loop in body and loop.attributes["dim"].value == dim
        if not (is_own or (source.type.shape[dim] == 1 and constant_of(index) == 0)):
            return None
    return Gather(source, sizes)


def _zero_if_one(value: ir.Value) -> tuple[ir.Value, ir.Value] | None:
    """The `size` and the `index` of `select(size == 1, 0, index)`."""
    select = _definer(value, "arith.select")
    compare = select and _definer(select.operands[0], "arith.cmpi")
    if not select or not compare or compare.attributes["predicate"].value != 0:
        return None
    is_match = constant_of(compare.operands[1]) == 1 and constant_of(select.operands[1]) == 0
    return (compare.operands[0], select.operands[2]) if is_match else None


def _definer(value: ir.Value, name: str) -> ir.Operation | None:
    op = None if isinstance(value, ir.BlockArgument) else value.owner.operation
    return op if op is not None and op.name == name else None


def _maps(handle: ir.Operation) -> list[ir.AffineMap]:
    return [attribute.value for attribute in handle.attributes["indexing_maps"]]


def _map(rank: int, dims: Iterable[int]) -> ir.AffineMap:
    return ir.AffineMap.get(rank, 0, list(map(ir.AffineDimExpr.get, dims)))


def _compose(outer: ir.AffineMap, inner: ir.AffineMap) -> ir.AffineMap:
    return ir.AffineMap.get(inner.n_dims, 0, [expr.compose(inner) for expr in outer.results])


def _dims(affine_map: ir.AffineMap) -> list[int]:
    return [expr.position for expr in affine_map.results if isinstance(expr, ir.AffineDimExpr)]


def _is_plain(expr: ir.AffineExpr) -> bool:
    return isinstance(expr, ir.AffineDimExpr | ir.AffineConstantExpr)
