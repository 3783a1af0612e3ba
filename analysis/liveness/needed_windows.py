"""The part of a tensor that an update must copy when it goes out of place.

u = insert a into t[0:2]
extract_slice u[0:4]            // the only use of u, so of t only [2:4] is copied
"""

from __future__ import annotations

from math import prod
from typing import TypeAlias

from inplace._analysis.model.program import Control, Link, Operand
from inplace._analysis.model.windows import Window

_Box: TypeAlias = list[tuple[int, int]]  # the start and the end in each dimension
_DEPTH, _WIDTH = 4, 4  # of the uses that are looked at
# A strided copy goes element by element where a contiguous one is a memcpy, so it must save more.
_CONTIGUOUS_GAIN, _STRIDED_GAIN = 2, 8


def copied_window(operand: Operand) -> Window | None:
    """None if it is all of the tensor, or too much of it to be worth a view."""
    if not _passes_on(operand) or operand.index < 0 or operand.value.shape is None:
        return None
    extents = [extent for extent in operand.value.shape if isinstance(extent, int)]
    if len(extents) < len(operand.value.shape):
        return None
    box = _needed(operand, [(0, extent) for extent in extents], _DEPTH)
    sizes = [end - start for start, end in box]
    first = next((dim for dim, size in enumerate(sizes) if size > 1), len(sizes))
    gain = _CONTIGUOUS_GAIN if sizes[first + 1 :] == extents[first + 1 :] else _STRIDED_GAIN
    if not 0 < prod(sizes) * gain <= prod(extents):
        return None
    return Window(tuple(start for start, _ in box), tuple(sizes), (1,) * len(sizes))


def copied_bytes(operand: Operand) -> int:
    window = copied_window(operand)
    if window is None or operand.value.shape is None:
        return operand.size
    return operand.size * _count(window.sizes) // _count(operand.value.shape)


def _count(sizes: tuple[object, ...]) -> int:
    return prod(size for size in sizes if isinstance(size, int))


def _passes_on(use: Operand) -> bool:
    """Do its elements matter only as those of one result?"""
    access = use.access
    is_update = access.writes and access.keeps and not access.reads and access.link is Link.SAME
    return is_update and use.op.control is Control.PLAIN and len(use.targets) == 1


def _needed(use: Operand, whole: _Box, depth: int) -> _Box:
    """A box around the elements that matter to this use."""
    if use.access.link is Link.WINDOW or not (use.targets or use.access.escapes):
        return _around(use.window, whole)
    if not _passes_on(use):
        return whole
    box, uses = whole, use.targets[0].uses
    if depth and len(uses) <= _WIDTH and (boxes := [_needed(u, whole, depth - 1) for u in uses if u.needs]):
        box = [(min(s for s, _ in spans), max(e for _, e in spans)) for spans in zip(*boxes, strict=True)]
    return _without(box, use.window) if use.access.overwrites and use.window else box


def _around(window: Window | None, whole: _Box) -> _Box:
    box = list(whole)
    for dim, (offset, size, stride) in enumerate(zip(*window.box, strict=True) if window else ()):
        if isinstance(offset, int) and isinstance(size, int) and isinstance(stride, int) and size > 0:
            low, high = sorted((offset, offset + (size - 1) * stride))
            if 0 <= low < whole[dim][1]:
                box[dim] = low, min(high + 1, whole[dim][1])
    return box


def _without(box: _Box, window: Window) -> _Box:
    """What is left is a smaller box only if the window takes a slab off one end."""
    cut = None
    for dim, ((start, end), offset, size, stride) in enumerate(zip(box, *window.box, strict=True)):
        if not (isinstance(offset, int) and isinstance(size, int) and (stride == 1 or size == 1)):
            return box
        if offset > start or offset + size < end:
            if cut is not None:
                return box
            cut = dim, offset, offset + size
    if cut is None:
        return [(start, start + 1) for start, _ in box]  # nothing is left, but the operand is said to be copied
    dim, low, high = cut
    start, end = box[dim]
    left = (high, end) if low <= start < high else (start, low) if low < end <= high else (start, end)
    return [*box[:dim], left, *box[dim + 1 :]]
