"""What the reader concludes from a window with the engine's arithmetic, worked out again."""

from __future__ import annotations

from collections.abc import Iterator

from inplace._analysis.checker.findings import Finding, Harm
from inplace._analysis.model.index import Index
from inplace._analysis.model.program import Link, Operand, Program
from inplace._analysis.model.windows import Window


def dimensions(window: Window) -> Iterator[tuple[Index, Index, Index]]:
    """The offset, the size and the stride of each."""
    return zip(window.offsets, window.sizes, window.strides, strict=True)


def misread(program: Program) -> Finding | None:
    """The model leaves out a window that is all of its tensor. It must be."""
    for op, shape, window in program.whole_windows:
        if not all(_is_whole(extent, *span) for extent, span in zip(shape, dimensions(window), strict=True)):
            operand = op.operands[-1]
            return Finding(Harm.MISREAD, operand, operand.value, doubt="the decisions rest on that")
    return None


def _is_whole(extent: Index, offset: Index, size: Index, stride: Index) -> bool:
    (terms, constant), (wanted_terms, wanted) = (((), n) if isinstance(n, int) else n for n in (size, extent))
    return offset == 0 and (stride == 1 or size == 1) and terms == wanted_terms and constant >= wanted


def is_in_order(operand: Operand) -> bool:
    """Do its targets show different elements, in the order in which they lie?"""
    if operand.access.link is not Link.WINDOW or operand.window is None:
        return operand.access.link is not Link.ANY
    return all(isinstance(stride, int) and stride > 0 for stride in _strides(operand.window))


def may_repeat(view: Operand) -> bool:
    """May it show one element twice? A program that materializes in it says that its run-time strides are not 0."""
    strides = _strides(view.window) if view.window and view.access.link is Link.WINDOW else []
    if all(isinstance(stride, int) for stride in strides) or 0 in strides:
        return 0 in strides
    return not any(use.access.materializes for target in view.targets for use in target.uses)


def _strides(window: Window) -> list[Index]:
    """Those that matter."""
    return [stride for _, size, stride in dimensions(window) if size not in (0, 1)]
