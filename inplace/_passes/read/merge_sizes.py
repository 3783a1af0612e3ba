"""The dynamic sizes of merges, such as iter_args, that every source agrees on."""

from __future__ import annotations

from collections.abc import Mapping

from inplace._analysis.model.index import Index
from inplace._analysis.model.program import Control, Link, Storage, Value
from inplace._mlir import ir

_MAX_STEPS = 40


def identify(values: Mapping[ir.Value, Value], hopeless: set[tuple[Value, int]], extent: Index, dim: int) -> None:
    """If every tensor that reaches a merge, such as an iter_arg, has one size, define the merge's to be that.

    `hopeless` gathers the merges whose sources could not all be followed, and so cannot from any later merge.
    """
    first = _merge_with(values, extent, dim)
    if first is None:
        return
    merges, origins = [first], []
    for merge in merges:
        for source in merge.sources:
            shape = source.value.shape
            is_far = len(merges) > _MAX_STEPS or (merge, dim) in hopeless
            if shape is None or source.access.link is not Link.SAME or is_far:
                hopeless.add((first, dim))
                return
            if (further := _merge_with(values, shape[dim], dim)) is None:
                origins.append((shape[dim], source.value))
            elif further not in merges:
                merges.append(further)
    sizes = {size for size, _ in origins}
    if len(sizes) == 1 and _is_small(*sizes) and any(_is_in_scope(value, first) for _, value in origins):
        assert not isinstance(extent, int)
        symbol = extent.terms[0][0]
        symbol.block, symbol.operator, symbol.arguments = None, "resize", (origins[0][0],)


def _merge_with(values: Mapping[ir.Value, Value], extent: Index, dim: int) -> Value | None:
    """The merge of which this is the size in that dimension."""
    if isinstance(extent, int) or not (symbol := extent.terms[0][0]).is_extent:
        return None
    value = values.get(symbol.handle)
    if value is None or value.storage is not Storage.DERIVED or (value.shape or ())[dim : dim + 1] != (extent,):
        return None
    is_merge = value.sources and (value.op is None or value.op.control in (Control.BRANCH, Control.LOOP))
    return value if is_merge else None


def _is_small(index: Index) -> bool:
    """Keeps sizes that are defined by one another from forming chains as long as the program."""
    pending = [index]
    for _ in range(_MAX_STEPS):
        index = pending.pop()
        if not isinstance(index, int):
            pending += [argument for symbol, _ in index.terms for argument in symbol.arguments]
        if not pending:
            return True
    return False


def _is_in_scope(value: Value, at: Value) -> bool:
    region = at.block.region
    while region is not value.block.region and region.op is not None:
        region = region.op.block.region
    return region is value.block.region
