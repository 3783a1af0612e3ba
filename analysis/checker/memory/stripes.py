"""The accesses in a loop that are sure to touch other elements on each trip, so that its tasks do not meet."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from inplace._analysis.checker.symbolic.code import Argument, Kind, Module, Step, steps_in, thirds


class Stripe(NamedTuple):
    """The part of a memref from outside the loop that starts at the loop's index, and ends before the next trip's."""

    loop: Step
    memref: Argument
    dim: int


def stripes(module: Module) -> dict[Step, frozenset[Stripe]]:
    """For loads, stores and slices."""
    found: dict[Step, frozenset[Stripe]] = defaultdict(frozenset)
    bodies = [function.body for function in module.functions.values() if function.body and Kind.TASK in module.kinds]
    for loop in (step for body in bodies for step in steps_in(body) if step.kind is Kind.FOR):
        assert loop.region
        inside, stride = list(steps_in(loop.region)), loop.arguments[2]
        blocks = [loop.region, *(step.region for step in inside if step.region)]
        blocks += [edge.target for step in inside if step.kind is Kind.JUMP for edge in step.data]
        defined = {*(r for step in inside for r in step.results), *(p for block in blocks for p in block.parameters)}
        for step in (step for step in inside if step.kind in (Kind.LOAD, Kind.STORE, Kind.SLICE)):
            memref, *place = step.arguments[step.kind is Kind.STORE :]
            window = thirds(place) if step.kind is Kind.SLICE else (place, [1] * len(place), [1] * len(place))
            for dim, (offset, size, gap) in enumerate(zip(*window, strict=True)):
                fits = size == 1 or (gap == 1 and isinstance(size, int) and isinstance(stride, int) and size <= stride)
                if offset is loop.region.parameters[0] and fits and memref not in defined:
                    found[step] |= {Stripe(loop, memref, dim)}
    return found
