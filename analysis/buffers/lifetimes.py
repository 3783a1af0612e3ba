"""When the contents of each allocation matter: from its first access to its last, through any alias."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass

from inplace._analysis.buffers.flow import BufferFlow
from inplace._analysis.buffers.program import Escape, Step, StepKind
from inplace._analysis.graph.graphs import spread

ACCESSES = (StepKind.ACCESS, StepKind.CALL, StepKind.OPAQUE)


@dataclass(slots=True)
class Lifetime:
    allocation: Step
    first: int
    last: int
    youngest: int = 0  # where the last value that may be this buffer is defined
    carried: bool = False  # it may be alive when its allocation runs again
    escapes: bool = False  # it goes where we cannot follow, or someone else frees it
    returned: bool = False
    compared: bool = False  # a free of the program must recognize it by its address


def find_lifetimes(flow: BufferFlow, kinds: tuple[StepKind, ...] = (StepKind.ALLOCATE,)) -> list[Lifetime]:
    order = flow.order
    first: dict[int, int] = {}
    last: dict[int, int] = {}
    for step in order.steps:
        if step.kind in ACCESSES or (step.kind is StepKind.FREE and not flow.is_replaced(step)):
            for value in flow.uses(step):
                first.setdefault(value, step.position)
                last[value] = max(last.get(value, 0), step.end)
    first = spread(first, flow.sources, largest=False)
    last = spread(last, flow.sources, largest=True)
    definitions = {value: order.defined_at[value] for value in flow.sources}
    oldest = spread(definitions, flow.sources, largest=False)
    youngest = spread(definitions, flow.sources, largest=True)
    returned = flow.upstream(order.function.exit.defines)
    compared = flow.upstream(flow.mixed())

    lifetimes = []
    for step in order.steps:
        if step.kind in kinds:
            value, here = step.defines[0], step.position
            start = first.get(value, here)
            is_kept = value in returned or flow.escaped.get(value, Escape.FREED) is not Escape.FREED
            end = order.end if is_kept else last.get(value, here)
            # Only a value that is defined before an allocation can be alive as it runs.
            carried = oldest.get(value, here) < here
            if carried:
                start, end = min(start, here), max(end, here)
            facts = carried, value in flow.escaped, value in returned, value in compared
            lifetimes.append(Lifetime(step, start, end, youngest.get(value, here), *facts))
    cover_loops(lifetimes, order.repeats)
    return lifetimes


def cover_loops(lifetimes: list[Lifetime], repeats: list[tuple[int, int]]) -> None:
    """A buffer that is accessed in a loop, and comes from before it or is carried round it, is live throughout."""
    loops = _nest(repeats)
    bounds = [(position, lifetime) for lifetime in lifetimes for position in (lifetime.first, lifetime.last)]
    bounds.sort(key=lambda bound: bound[0])
    around: list[tuple[int, int]] = []  # the loops around a position, outermost first
    for position, lifetime in bounds:
        while loops and loops[-1][0] <= position:
            loop = loops.pop()
            while around and around[-1][1] < loop[0]:
                around.pop()
            around.append(loop)
        while around and around[-1][1] < position:
            around.pop()
        since = 0 if lifetime.carried else lifetime.allocation.position
        outermost = bisect_right(around, since, key=lambda loop: loop[0])
        if outermost < len(around):
            start, end = around[outermost]
            lifetime.first, lifetime.last = min(lifetime.first, start), max(lifetime.last, end)


def _nest(repeats: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Stretch each range over those that start in it, so that any two are nested or apart. Latest first."""
    nested: list[tuple[int, int]] = []
    outermost: list[tuple[int, int]] = []
    for start, end in sorted(repeats, key=lambda repeat: (-repeat[0], repeat[1])):
        while outermost and outermost[-1][0] <= end:
            end = max(end, outermost.pop()[1])
        outermost.append((start, end))
        nested.append((start, end))
    return nested
