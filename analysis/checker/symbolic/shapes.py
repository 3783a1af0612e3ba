"""Which dimensions a slice keeps."""

from __future__ import annotations

from inplace._analysis.checker.symbolic.code import Kind, Step, Type, thirds


def kept_dimensions(step: Step, part: Type) -> tuple[int, ...]:
    """Of the window of a slice or an insert. Only sizes of 1 are dropped, and which of equal ones makes no odds."""
    _, sizes, _ = thirds(step.arguments[1 if step.kind is Kind.SLICE else 2 :])
    shape, kept = part.shape or (), list[int]()
    for dim, size in enumerate(sizes):
        is_needed = len(sizes) - dim <= len(shape) - len(kept)
        if len(kept) < len(shape) and (
            is_needed or size != 1 or (shape[len(kept)] in (1, None) and _fits(sizes, shape, dim, len(kept)))
        ):
            kept.append(dim)
    return tuple(kept)


def _fits(sizes: tuple[object, ...], shape: tuple[int | None, ...], dim: int, place: int) -> bool:
    """Is there room for all later sizes that cannot be dropped, if this one takes that place?"""
    return shape[place] == 1 or sum(size != 1 for size in sizes[dim + 1 :]) < len(shape) - place
