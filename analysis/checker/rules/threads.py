"""Trips that may run at once keep out of each other's way.

That none overwrites an outer value which another reads is among the losses, since the flow graph leads
from each trip to every other. A shared tensor is defined anew in each trip, so it needs rules of its own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial

from inplace._analysis.checker.aliasing import Goal, Values
from inplace._analysis.checker.findings import Harm
from inplace._analysis.checker.flow import repeats
from inplace._analysis.checker.integers import Scope
from inplace._analysis.checker.places import Place
from inplace._analysis.checker.questions import Question, Suspect
from inplace._analysis.checker.solver import Term
from inplace._analysis.checker.subject import Subject
from inplace._analysis.checker.walks import Spot, Walker
from inplace._analysis.model.program import Control, Op, Operand, Region, Value


def races(s: Subject) -> Iterator[Question]:
    inside: dict[Region, list[Operand]] = defaultdict(list)
    around = cache(lambda region: _parallel_regions(region, around))
    for write in (write for write in s.writes if not s.effects.is_memory(write.value)):  # those are the program's own
        for region in around(write.op.block.region):
            inside[region].append(write)
    for region, writes in inside.items():
        assert region.op is not None
        outside, owners = Goal(s.flow, s.effects, partial(_is_outside, s, region)), _Owners(s, region)
        classes = s.by_class(write for write in writes if outside.is_reachable((write.value,)))
        for a, b in (pair for some in classes.values() if repeats(region.op) for pair in owners.rivals(some)):
            yield Question(Harm.RACE, a, a.value, b, partial(_both_write, s, region, outside, a, b))
        for shared in region.shares:
            if shared in s.effects.defined:
                yield from _trespasses(s, region.op, shared, classes[s.effects.alias_class[shared]], owners)


def _parallel_regions(region: Region, around: Callable[[Region], tuple[Region, ...]]) -> tuple[Region, ...]:
    if region.op is None:
        return ()
    outer = around(region.op.block.region)
    return (region, *outer) if region.op.control in (Control.PARALLEL, Control.PLAIN) else outer


class _Owners:
    """Which shared tensor, if any, plainly has a place within one of the windows that a trip owns."""

    def __init__(self, s: Subject, region: Region) -> None:
        self._s = s
        self._owned = {
            s.places(shared).of[shared].through(window): shared
            for shared, windows in region.shares.items()
            for window in windows
        }

    def of(self, place: Place) -> Value | None:
        return next((self._owned[outer] for outer in place.outward() if outer in self._owned), None)

    def of_write(self, write: Operand) -> Value | None:
        return self.of(self._s.places(write.value).touched[write])

    def rivals(self, writes: list[Operand]) -> Iterator[tuple[Operand, Operand]]:
        """The pairs that the loop's promise does not cover, which is that two trips own disjoint windows."""
        earlier: dict[Value | None, list[Operand]] = defaultdict(list)
        for write in writes:
            earlier[owner := self.of_write(write)].append(write)
            yield from ((a, write) for other, some in earlier.items() if not owner or other is not owner for a in some)


def _trespasses(s: Subject, loop: Op, shared: Value, writes: list[Operand], owners: _Owners) -> Iterator[Question]:
    """A trip writes only its own windows of a shared tensor, and reads none of another's."""
    (init,) = s.effects.sources[shared]
    is_read_by_others = repeats(loop) and shared in s.effects.needed
    is_kept = any(result.tied_argument is shared and result in s.effects.needed for result in loop.results)
    reads_own = all(owners.of(s.places(shared).shown(use)) is shared for use in s.effects.needing(shared))
    for write in writes:
        is_owned = owners.of_write(write) is shared
        if (is_kept or is_read_by_others) and not is_owned and s.may_meet(write.value, shared):
            yield Question(Harm.STRAY, write, shared, init.operand, partial(_strays, s, write, shared))
        # Among these are the inserts, which cover its windows.
        if is_read_by_others and write.value is shared and not (is_owned and reads_own):
            yield Question(Harm.LOST, write, shared, None, partial(_another_reads, s, write))


def _is_outside(s: Subject, region: Region, values: Values) -> bool:
    """Is it the same memory in every trip?"""
    (value,) = values
    is_inside = region.blocks[0] in s.flow.dominators(value.allocated_in or value.block)
    return not is_inside or value in region.shares


def _is_owned_once(w: Walker, region: Region, spot: Spot, *trips: Scope) -> Term:
    """The loop promises that two trips insert into disjoint windows."""
    mine, theirs = (w.elements.any_holds(region.shares.get(spot.value, []), spot.element, trip) for trip in trips)
    return f"(not (and {mine} {theirs}))"


def _both_write(s: Subject, region: Region, outside: Goal, a: Operand, b: Operand, w: Walker) -> Iterator[Suspect]:
    first, path = w.start(a.op.block)
    second, path = w.move(first, path, b.op.block, s.flow.parent[region.blocks[0]])
    one, _, path = w.touched(a, first, path)
    other, _, path = w.touched(b, second, path)
    for (x,), left in w.back(outside, (one,), path):
        is_seen = s.effects.is_memory(x.value) or x.value in s.flow.function.arguments
        if is_seen and s.effects.access[a].materializes and s.effects.access[b].materializes:
            continue  # the program itself sends these writes there
        for (y,), both in w.back(outside, (other,), left):
            promises = (_is_owned_once(w, region, spot, first, second) for spot in (x, y))
            for cell, there in s.meet(w, x, y, both.given(*promises)):
                yield Suspect(there, one, first, b, second, cell)


def _strays(s: Subject, write: Operand, shared: Value, w: Walker) -> Iterator[Suspect]:
    scope, path = w.start(write.op.block)
    written, _, path = w.touched(write, scope, path)
    kept, path = w.spot(shared, scope, path)
    is_owned = w.elements.any_holds(shared.block.region.shares[shared], kept.element, scope)
    for cell, there in s.meet(w, written, kept, path.given(f"(not {is_owned})")):
        yield Suspect(there, kept, scope, cell=cell)


def _another_reads(s: Subject, write: Operand, w: Walker) -> Iterator[Suspect]:
    body = write.value.block
    first, path = w.start(write.op.block)
    second, path = w.move(first, path, body, s.flow.parent[body])
    written, _, path = w.touched(write, first, path)
    path = path.given(_is_owned_once(w, body.region, written, first, second))
    for read, reading, there in w.forward(written._replace(scope=second), body, path, lambda use, _: "false"):
        yield Suspect(there, written, first, read, reading)
