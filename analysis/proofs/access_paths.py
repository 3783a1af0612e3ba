"""Access paths: the views and merges that lead from a value to the buffer that it shares with another."""

from __future__ import annotations

from itertools import pairwise
from typing import TypeAlias

from inplace._analysis.aliasing.locations import meetings
from inplace._analysis.model.location import Location
from inplace._analysis.model.program import Value
from inplace._analysis.model.windows import Shape
from inplace._analysis.proofs.elements import SymbolicElement

AccessPath: TypeAlias = tuple[Location, ...]  # each location is followed by its parent or by one of its sources

_MAX_ANCESTORS = 32


def access_paths(a: Location, b: Location) -> list[tuple[AccessPath, AccessPath]] | None:
    """One path from each of the two, for each base that they may share. None if they may overlap in an unknown way."""
    if None in meetings(a, b):
        return None
    found = []
    pending = [(_to_base(a), _to_base(b))]
    while pending:
        one, other = pending.pop()
        if one[-1] is other[-1]:
            found.append((one, other))
        elif one[-1].serial > other[-1].serial:
            pending += [(one + _to_base(source), other) for source in one[-1].sources]
        else:
            pending += [(one, other + _to_base(source)) for source in other[-1].sources]
    return found


def shapes_behind(value: Value) -> dict[Location, Shape]:
    """The shapes of the value and of the tensors that it comes from.

    Only the operands of defining ops are followed. They were computed before this value, so their sizes exist.
    """
    shapes: dict[Location, Shape] = {}
    for _ in range(_MAX_ANCESTORS):
        if value.shape is not None:
            shapes[value.location] = value.shape
        op = value.op or value.block.region.op
        sources = (value.tied_argument or value).sources[:2]
        earlier = next((source.value for source in sources if source.op is op), None)
        if earlier is None:
            break
        value = earlier
    return shapes


def follow(element: SymbolicElement, path: AccessPath, shapes: dict[Location, Shape]) -> None:
    """Translate the element's coordinates from the first location of the path to the last."""
    element.lie_in(shapes.get(path[0]))
    for location, outer in pairwise(path):
        if location.window is not None:
            element.leave_window(location.window, shapes.get(outer))
            continue
        if location.reshapes is not None:
            element.leave_reshape(shapes.get(outer))
        elif not location.is_exact:
            element.forget()
        element.lie_in(shapes.get(outer))


def _to_base(location: Location) -> AccessPath:
    return (location,) if location.parent is None else (location, *_to_base(location.parent))
