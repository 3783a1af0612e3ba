"""Find the destinations that a chain of partial writes replaces altogether.

t1 = insert a into t0[0:4]
t2 = insert b into t1[4:8]      // the only use of t1, so nothing of t0 is left
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import TypeAlias

from inplace._analysis.model.program import Function, Operand, Storage
from inplace._analysis.model.windows import Shape

_Box: TypeAlias = list[tuple[int, int]]  # the start and the end in each dimension
_CELLS_PER_WINDOW = 8  # a finer grid than this is not filled in


def replaced_destinations(function: Function) -> set[Operand]:
    found = set()
    for operand in function.operands:
        if (
            operand.window
            and _is_link(operand)
            and operand.value.storage is not Storage.EMPTY
            and not _continues_chain(operand)
        ):
            extents = _constants(operand.value.shape)
            boxes = list(_boxes(operand, extents)) if extents else []
            if extents and len(boxes) > 1 and _tile(boxes, extents):
                found.add(operand)
    return found


def _is_link(operand: Operand) -> bool:
    access = operand.access
    return access.overwrites and access.keeps and not access.reads and len(operand.targets) == 1


def _continues_chain(operand: Operand) -> bool:
    value = operand.value
    return len(value.uses) == 1 == len(value.sources) and _is_link(value.sources[0])


def _constants(indices: Shape | None) -> list[int] | None:
    numbers = [index for index in indices or () if isinstance(index, int)]
    return numbers if indices is not None and len(numbers) == len(indices) else None


def _boxes(link: Operand, extents: list[int]) -> Iterator[_Box]:
    """The chain's different windows that are constant and dense."""
    windows = {link.window}
    while len(uses := link.targets[0].uses) == 1 and _is_link(link := uses[0]):
        windows.add(link.window)
    for window in windows:
        if window is not None and set(window.strides) <= {1}:
            offsets, sizes = _constants(window.offsets), _constants(window.sizes)
            if offsets and sizes and all(0 <= offset <= n for offset, n in zip(offsets, extents, strict=True)):
                yield [(at, min(at + size, n)) for at, size, n in zip(offsets, sizes, extents, strict=True)]


def _tile(boxes: list[_Box], extents: list[int]) -> bool:
    """Cut the tensor along every edge of a box, and see whether each cell lies in some box."""
    cuts = [sorted({0, extent, *(edge for box in boxes for edge in box[dim])}) for dim, extent in enumerate(extents)]
    ranks = [{edge: rank for rank, edge in enumerate(edges)} for edges in cuts]
    cells = [[range(rank[low], rank[high]) for rank, (low, high) in zip(ranks, box, strict=True)] for box in boxes]
    total = prod(len(edges) - 1 for edges in cuts)
    if not total <= sum(prod(map(len, box)) for box in cells) <= _CELLS_PER_WINDOW * len(boxes):
        return False
    return len({cell for box in cells for cell in product(*box)}) == total
