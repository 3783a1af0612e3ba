"""Two loops are equal by induction over their trips.

Each pair of their changing values that the proof comes to compare is assumed to be equal before a trip, and must then
be shown to be equal after it. Where two arrays differ at first, one element is followed from the trip that writes it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

from inplace._analysis.checker.symbolic.code import Origin
from inplace._analysis.checker.symbolic.facts import Facts, Oracle
from inplace._analysis.checker.symbolic.integers import (
    at_most,
    both,
    equal,
    less,
    negation,
    nonnegative,
    quotient,
    subtract,
)
from inplace._analysis.checker.symbolic.outcomes import Budget
from inplace._analysis.checker.symbolic.terms import Term, Value, free_in, fresh, substitute
from inplace._analysis.checker.values import arrays
from inplace._analysis.checker.values.arrays import Index
from inplace._analysis.checker.values.prover import Difference, Prover

_MAX_WINDOWS = 4  # that are tried for the one that an element is written in


class _Opened(NamedTuple):
    """A loop with variables of its own."""

    names: tuple[Term, ...]
    happens: Value
    first: tuple[Value, ...]
    current: tuple[Value, ...]
    following: tuple[Value, ...]

    @classmethod
    def of(cls, loop: Term, trip: Term) -> _Opened:
        (old_trip, *old), *parts = loop.args
        names = tuple([fresh(variable.low) for variable in old])
        return cls(names, *substitute(tuple(parts), {old_trip: trip, **dict(zip(old, names, strict=True))}))


class _Followed(NamedTuple):
    """The arrays at these positions of two loops agree on one element, once the trip of this number has ended."""

    j: int
    k: int
    element: Index
    writer: Value


@dataclass(eq=False)
class _Induction:
    """One attempt. Nothing that was shown in one that fails is used again, since each has new variables."""

    loops: tuple[Term, Term]
    facts: Facts
    refused: dict[tuple[int, int], Difference]
    followed: _Followed | None = None
    trip: Term = field(default_factory=lambda: fresh(0))
    assumed: set[tuple[int, int]] = field(default_factory=set)
    pending: list[tuple[int, int]] = field(default_factory=list)
    sides: tuple[_Opened, ...] = ()


class LoopProver(Prover):
    def __init__(
        self, oracle: Oracle, budget: Budget, origin: Origin, made_by: Sequence[Mapping[Value, Origin]], facts: Facts
    ) -> None:
        super().__init__(oracle, budget, origin, made_by, facts)
        self._states: dict[Term, tuple[_Induction, int, int]] = {}  # with the side and the position
        self._inductions: dict[tuple[Term, Term, frozenset[Value]], _Induction] = {}

    def forget_failures(self) -> None:
        super().forget_failures()
        self._inductions.clear()

    def _loops(self, a: Term, b: Term, facts: Facts) -> Difference | None:
        (one, j, _), (other, k, _) = a.args, b.args
        free = one.free | other.free
        facts = Facts().given(*[c for c in facts.conditions if (free_in((c,)) & self._indices) <= free])
        key = one, other, facts.conditions
        refused: dict[tuple[int, int], Difference] = {}
        while True:
            is_new = key not in self._inductions
            induction = self._inductions.pop(key, None) or self._open(_Induction((one, other), facts, refused))
            refused, outer = induction.refused, self._scope
            count = len(refused)
            difference = self._induce(induction, j, k, is_new)
            self._scope = outer
            if difference is None:
                self._inductions[key] = induction
                return None
            if (j, k) in refused or len(refused) == count:
                return replace(difference, doubt=difference.doubt or "no induction over the trips of a loop shows it")

    def _open(self, induction: _Induction) -> _Induction:
        induction.sides = tuple([_Opened.of(loop, induction.trip) for loop in induction.loops])
        for side, opened in enumerate(induction.sides):
            self._states.update({name: (induction, side, k) for k, name in enumerate(opened.names)})
            self._carried.update(opened.names)
        return induction

    def _induce(self, induction: _Induction, j: int, k: int, is_new: bool) -> Difference | None:
        a, b = induction.sides
        self._scope = induction.facts
        if difference := self._assume(induction, j, k):
            return difference
        if is_new and (difference := self.compare(a.happens, b.happens, induction.facts)):
            return difference
        return self._keep_assumptions(induction)

    def _keep_assumptions(self, induction: _Induction) -> Difference | None:
        a, b = induction.sides
        self._scope = facts = self._given(induction.facts, a.happens)
        while induction.pending:
            j, k = pair = induction.pending.pop()
            if difference := self.compare(a.following[j], b.following[k], facts):
                induction.refused[pair] = difference
                return difference
        return None

    def _hypothesis(self, a: Term, b: Term, facts: Facts) -> Difference | None:
        mine, theirs = self._states.get(a), self._states.get(b)
        if not (mine and theirs and mine[0] is theirs[0] and (mine[1], theirs[1]) == (0, 1)):
            return Difference(a, b, facts)
        return self._assume(mine[0], mine[2], theirs[2])

    def _assume(self, induction: _Induction, j: int, k: int) -> Difference | None:
        if (j, k) not in induction.assumed and (j, k) not in induction.refused:
            a, b = induction.sides
            scope, self._scope = self._scope, induction.facts
            difference = self.compare(a.first[j], b.first[k], induction.facts)
            self._scope = scope
            if difference:
                induction.refused[j, k] = difference
            else:
                induction.assumed.add((j, k))
                induction.pending.append((j, k))
        return induction.refused.get((j, k))

    def _before_loop(self, term: Term, facts: Facts) -> Value | None:
        (name, _), index = term.args[0].args, term.args[1]
        trip, is_earlier = fresh(0), both()
        if name.op == "final":
            loop, k, _ = name.args
        elif name in self._states:
            induction, side, k = self._states[name]
            loop, is_earlier = induction.loops[side], less(trip, induction.trip)
        else:
            return None
        opened: Any = _Opened.of(loop, trip)
        before, after = (arrays.element(array[k], index) for array in (opened.current, opened.following))
        is_changed = self.compare(before, after, facts.given(opened.happens, is_earlier))
        return None if is_changed else arrays.element(opened.first[k], index)

    # One element

    def _agree_in_loops(self, a: Term, b: Term, facts: Facts) -> bool:
        (x, index), (y, other) = a.args, b.args
        names = x.args[0], y.args[0]
        if not all(name.op == "final" or name in self._states for name in names) or names[0].op != names[1].op:
            return False
        if names[0].op == "final":
            return not self.compare((x.shape, index), (y.shape, other), facts) and self._end_equal(*names, index, facts)
        (induction, *mine), (theirs, *position) = (self._states[name] for name in names)
        followed = induction.followed
        if not (followed and theirs is induction and (mine, position) == ([0, followed.j], [1, followed.k])):
            return False
        if self._oracle.may_hold(facts, at_most(induction.trip, followed.writer)):
            return False
        return not self.compare((x.shape, index, index), (y.shape, other, followed.element), facts)

    def _end_equal(self, a: Term, b: Term, index: Index, facts: Facts) -> bool:
        (one, j, _), (other, k, _), trip = a.args, b.args, fresh(0)
        mine, theirs = _Opened.of(one, trip), _Opened.of(other, trip)

        def agree(writer: Value, facts: Facts) -> bool:
            if self._oracle.possible(facts) == "unsat":
                return True
            if writer == -1 and self.compare(_at(mine.first[j], index), _at(theirs.first[k], index), facts):
                return False
            return self._stay_equal((one, other), _Followed(j, k, index, writer), facts)

        if agree(-1, facts):
            return True
        for writer in islice(dict.fromkeys(_writers(mine.following[j], trip, index)), _MAX_WINDOWS):
            is_reached = both(nonnegative(writer), substitute(mine.happens, {trip: writer}))
            if not free_in((is_reached,)).isdisjoint((trip, *mine.names)):
                continue
            reached, stops_short = facts.given(is_reached), both(at_most(trip, writer), negation(mine.happens))
            if self._oracle.may_hold(reached, stops_short):
                continue
            if agree(writer, reached) and agree(-1, facts.given(negation(is_reached))):
                return True
        return False

    def _stay_equal(self, loops: tuple[Term, Term], followed: _Followed, facts: Facts) -> bool:
        refused: dict[tuple[int, int], Difference] = {}
        while True:
            induction = self._open(_Induction(loops, facts, refused, followed))
            (a, b), outer, count = induction.sides, self._scope, len(refused)
            after = _at(a.following[followed.j], followed.element), _at(b.following[followed.k], followed.element)
            self._scope = facts
            difference = self.compare(a.happens, b.happens, facts)
            self._scope = inside = self._given(facts, a.happens)
            for case in (equal(followed.writer, induction.trip), less(followed.writer, induction.trip)):
                if not difference and self._oracle.may_hold(inside, case):
                    difference = self.compare(*after, inside.given(case))
            difference = difference or self._keep_assumptions(induction)
            self._scope = outer
            if difference is None or len(refused) == count:
                return difference is None


def _at(array: Any, index: Index) -> Value:
    return arrays.element(array, index)


def _writers(array: Any, trip: Term, index: Index) -> Iterator[Value]:
    """Guesses at the trip that writes an element, from the windows that move with the trips."""
    pending = [array]
    for part in pending:
        earlier: Sequence[Term] = part.args[1:] if part.op == "choice" else part.args[:1] if part.op == "update" else ()
        if part.op == "named" and part.args[0].op == "final":
            loop, k, _ = part.args[0].args
            _, _, first, _, following = loop.args
            earlier = following[k], first[k]
        pending += [each for each in earlier if each not in pending]
        for offset, i in zip(part.args[1][0] if part.op == "update" else (), index, strict=False):
            start, following = (substitute(offset, {trip: number}) for number in (0, 1))
            if start != following:
                yield quotient(subtract(i, start), subtract(following, start))
