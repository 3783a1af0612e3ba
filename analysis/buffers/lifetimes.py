"""When the contents of each allocation matter: from its first access to its last, through any alias."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass

from inplace._analysis.buffers.flow import Flow
from inplace._analysis.buffers.graphs import reachable, spread
from inplace._analysis.buffers.program import Kind, Step

ACCESSES = (Kind.ACCESS, Kind.CALL, Kind.OPAQUE)


@dataclass(slots=True)
class Lifetime:
    allocation: Step
    first: int
    last: int
    youngest: int  # where the last value that may be this buffer is born
    carried: bool  # it may be alive when its allocation runs again
    escapes: bool  # it goes where we cannot follow, or someone else frees it
    returned: bool


def find_lifetimes(flow: Flow) -> list[Lifetime]:
    layout = flow.layout
    first: dict[int, int] = {}
    last: dict[int, int] = {}
    for step in layout.steps:
        if step.kind in ACCESSES or (step.kind is Kind.FREE and step not in flow.replaced):
            for value in step.uses:
                first.setdefault(value, step.position)
                last[value] = max(last.get(value, 0), step.end)
    first = spread(first, flow.sources, largest=False)
    last = spread(last, flow.sources, largest=True)
    births = {value: layout.born[value] for value in flow.sources}
    oldest = spread(births, flow.sources, largest=False)
    youngest = spread(births, flow.sources, largest=True)
    returned = reachable(layout.function.exit.defines, flow.sources)

    lifetimes = []
    for step in layout.steps:
        if step.kind is Kind.ALLOCATE:
            value, here = step.defines[0], step.position
            start = first.get(value, here)
            end = layout.end if value in returned or value in flow.lost else last.get(value, here)
            # Only a value that is born before an allocation can be alive as it runs.
            carried = oldest.get(value, here) < here
            if carried:
                start, end = min(start, here), max(end, here)
            escapes = value in flow.escaped
            lifetimes.append(Lifetime(step, start, end, youngest.get(value, here), carried, escapes, value in returned))
    _cover_loops(lifetimes, layout.repeats)
    return lifetimes


def _cover_loops(lifetimes: list[Lifetime], repeats: list[tuple[int, int]]) -> None:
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
