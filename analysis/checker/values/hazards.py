"""When the order of accesses that have none would matter: within one op, or between the trips of a parallel loop."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from inplace._analysis.checker.symbolic.facts import Facts, Oracle
from inplace._analysis.checker.symbolic.integers import both, either, equal, negation, within
from inplace._analysis.checker.symbolic.terms import Term, Value, free_in, substitute
from inplace._analysis.checker.values.arrays import Index
from inplace._analysis.checker.values.memory import Access, Pointer, View, anything, may_share, sharing


class Hazard(NamedTuple):
    """The condition has unknowns of its own, so it may hold exactly if two such accesses exist."""

    condition: Value
    is_sure: bool


class Walk(NamedTuple):
    """How an op goes through a memref: the element for each point of its loops. With no `place`, any at any time."""

    pointer: Pointer
    place: Callable[[Index], Index] | None = None


def _any_index(shape: Sequence[Value]) -> tuple[Index, Value]:
    index = tuple(0 if size == 1 else anything(0) for size in shape)
    return index, within(index, shape)


def _same(a: Index, b: Index) -> Value:
    return both(*map(equal, a, b))


def _pairs(a: Pointer, b: Pointer, facts: Facts) -> Iterator[tuple[Value, View, View]]:
    for (this, one), (that, other) in product(a.possible(facts), b.possible(facts)):
        if may_share(one.buffer, other.buffer):
            yield both(this, that, sharing(one.buffer, other.buffer)), one, other


def _is_same_or_apart(one: View, other: View) -> bool:
    """Of views of different buffers."""
    for view, rest in ((one, other), (other, one)):
        places = [place.path for place in view.buffer.overlaps if place.buffer is rest.buffer]
        if view.buffer.born > rest.buffer.born and view.buffer.is_exact and not view.path and places == [rest.path]:
            return True
    return False


def within_op(
    oracle: Oracle, facts: Facts, sizes: Index, write: Walk, other: Walk, spares_same_point: bool, in_step: bool
) -> Iterator[Hazard]:
    """An op reads the elements of one point before it writes them. `in_step` says that both walk alike, once."""
    for holds, one, two in _pairs(write.pointer, other.pointer, facts):
        may_repeat = one.passes("spread") or two.passes("spread")
        if in_step and spares_same_point and not may_repeat and (one == two or _is_same_or_apart(one, two)):
            continue
        if one.buffer is not two.buffer:
            if oracle.possible(facts, holds) != "unsat":
                yield Hazard(holds, False)
            continue
        (x, has_x), (y, has_y) = _any_index(sizes), _any_index(sizes if other.place else two.shape)
        assert write.place
        meet = _same(one.locate(write.place(x)), two.locate(other.place(y) if other.place else y))
        condition = both(holds, has_x, has_y, meet, negation(_same(x, y)) if spares_same_point else 1)
        if oracle.possible(facts, condition) != "unsat":
            yield Hazard(condition, other.place is not None and not (may_repeat or two.passes("row")))


def between_trips(
    oracle: Oracle, facts: Facts, accesses: Sequence[Access], trip: Term, is_inner: Callable[[Term], bool], start: int
) -> Iterator[tuple[Hazard, Access, Access]]:
    shared = [a for a in accesses if any(view.buffer.born < start for _, view in a.pointer.choices)]
    distinct = list({(a.pointer.choices, a.writes, a.facts.conditions, a.is_atomic): a for a in shared}.values())
    for k, write in enumerate(distinct):
        for j, other in enumerate(distinct if write.writes else ()):
            if not (other.writes and j < k) and not (write.is_atomic and other.is_atomic):
                for hazard in _between(facts, write, other, trip, is_inner, start):
                    if oracle.possible(facts, hazard.condition) != "unsat":
                        yield hazard, write, other


def _between(
    facts: Facts, write: Access, other: Access, trip: Term, is_inner: Callable[[Term], bool], start: int
) -> Iterator[Hazard]:
    def in_any_trip(access: Access, holds: Value, view: View) -> tuple[Value, Index, Value]:
        index, is_inside = _any_index(view.shape)
        parts = trip, view.locate(index), both(holds, is_inside, *(access.facts.conditions - facts.conditions))
        inner = sorted(filter(is_inner, free_in(parts)), key=lambda variable: variable.serial)
        return substitute(parts, {variable: anything(variable.low) for variable in inner})  # type: ignore[no-any-return]

    for this, that in product(write.pointer.possible(write.facts), other.pointer.possible(other.facts)):
        a, b = this[1].buffer, that[1].buffer
        if may_share(a, b) and max(a.born, b.born) < start:
            (m, here, first), (n, there, second) = in_any_trip(write, *this), in_any_trip(other, *that)
            yield Hazard(
                both(first, second, negation(equal(m, n)), _same(here, there) if a is b else sharing(a, b)),
                a is b and not any(view.passes("spread") for _, view in (this, that)),
            )


def any_of(hazards: Sequence[Hazard]) -> Hazard:
    return Hazard(either(*[hazard.condition for hazard in hazards]), all(hazard.is_sure for hazard in hazards))
