"""Counted loops and payloads."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import combinations_with_replacement
from math import inf
from typing import NamedTuple

from inplace._analysis.checker.memory.machine import Machine, Yielded
from inplace._analysis.checker.memory.rules import Demands, overlap
from inplace._analysis.checker.memory.states import Cell, Known, Reference, State, outside
from inplace._analysis.checker.memory.steps import cases
from inplace._analysis.checker.symbolic.code import (
    Block,
    Kind,
    Module,
    Step,
)
from inplace._analysis.checker.symbolic.facts import Facts, Oracle
from inplace._analysis.checker.symbolic.integers import (
    add,
    at_most,
    both,
    has_trip,
    less,
    maximum,
    multiply,
    negation,
    subtract,
    trip_count,
)
from inplace._analysis.checker.symbolic.outcomes import Exactness, Fault, Mark
from inplace._analysis.checker.symbolic.terms import Term, Value, free_in, fresh, now, substitute

_MAX_UNROLLED = 16


class _Growth(NamedTuple):
    """A guess: one size of a loop's memref starts at `first`, and no trip adds more than `most` on average."""

    position: int
    dim: int
    first: Value
    most: Value

    def size_in(self, values: Sequence[Known]) -> Value:
        buffer = values[self.position]
        return buffer.shape[self.dim] if isinstance(buffer, Reference) and buffer.shape else fresh(0)

    def holds(self, values: Sequence[Known], trips: Value) -> Value:
        return at_most(self.size_in(values), add(self.first, multiply(self.most, trips)))


class _Outgrown(Exception):
    """A trip may break this guess."""


class LoopMachine(Machine):
    def __init__(self, module: Module, oracle: Oracle, demands: Demands, comparisons: dict[Step, Exactness]) -> None:
        super().__init__(module, oracle, demands, comparisons)
        self._holders |= {Kind.FOR: self._for, Kind.GENERATE: self._payload, Kind.STRUCTURED: self._payload}
        self._has_arenas = Kind.CARVE in module.kinds

    def _for(self, step: Step, states: list[State]) -> list[State]:
        assert step.region
        if step not in self._lifetimes.on_memory:
            return self._each(states, partial(self._steps.give_unknowns, step=step))
        if (unrolled := self._unrolled(step, states)) is not None:
            return unrolled
        if step.data or not (self._has_arenas and any(None in (r.type.shape or ()) for r in step.results)):
            return self._trips(step, states, ())
        after = [end for state in states for end in self._growing(step, state)]
        return self._merge(after, self._lifetimes.end[step] + 1, step.origin) if len(after) > 1 else after

    def _bounds(self, step: Step, state: State) -> tuple[Value, Value, Value]:
        lower, upper, stride = (self._steps.number(state, argument, step.origin) for argument in step.arguments[:3])
        return lower, upper, stride

    def _trips(self, step: Step, states: list[State], guesses: Sequence[_Growth]) -> list[State]:
        assert step.region
        carried, leaving = step.region.parameters[1:], Yielded()

        def trip(heads: list[State]) -> list[State]:
            ends = self._any_trip(step, heads, guesses)
            leaving.extend((end.copy(), values) for end, values in ends)
            repeating = [e for e in ends if e[0].facts.decide(has_trip(*self._bounds(step, e[0]), 1)) is not False]
            return [part for end, values in repeating for part in self._bind(end, carried, values)]

        entering = []
        for state, runs in [part for each in states for part in cases(each, less(*self._bounds(step, each)[:2]))]:
            inits = list(map(state.get, step.arguments[3:]))
            if runs:
                if self._steps.stripes:
                    state.age_stripes(step, has_begun=False)
                entering += self._bind(state, carried, inits)
            else:
                state.trail = Mark(step.origin, "makes no trip"), state.trail
                leaving.append((state, inits))
        self._repeat(entering, self._lifetimes.time[step.region], step.origin, trip)
        return self._give(step, leaving)

    def _any_trip(self, step: Step, heads: list[State], guesses: Sequence[_Growth]) -> Yielded:
        """The guesses are assumed before it, and must hold after it."""
        assert step.region
        start, number, (index, *carried) = now(), fresh(0), step.region.parameters
        for head in heads:
            lower, upper, stride = self._bounds(step, head)
            head.values[index] = add(lower, multiply(number, stride))
            assumed = [guess.holds(list(map(head.get, carried)), number) for guess in guesses]
            head.facts = head.facts.given(has_trip(lower, upper, stride, number), *assumed)
        ends = self._trip(step, step.region, heads, bool(step.data), start, [number])
        for end, values in ends:
            for guess in guesses:
                if self._oracle.possible(end.facts, negation(guess.holds(values, add(number, 1)))) != "unsat":
                    raise _Outgrown(guess)
            if self._steps.stripes:
                end.age_stripes(step, has_begun=True)
                values[:] = [outside(value, step) for value in values]
        return ends

    def _growing(self, step: Step, state: State) -> list[State]:
        """An arena has room for the largest size, so a bound on that must outlast the trips."""
        guesses, trips = self._guesses(step, state), trip_count(*self._bounds(step, state))
        while True:
            try:
                ends = self._trips(step, [state.copy()], guesses)
            except _Outgrown as error:
                guesses.remove(error.args[0])
            else:
                break
        for end in ends:
            end.facts = end.facts.given(*(guess.holds(list(map(end.get, step.results)), trips) for guess in guesses))
        return ends

    def _guesses(self, step: Step, state: State) -> list[_Growth]:
        """From what one trip makes of the first sizes."""
        assert step.region
        inits, start, guesses = list(map(state.get, step.arguments[3:])), now(), []
        head = state.copy()
        head.age_stripes(step, has_begun=False)
        ends = self._any_trip(step, self._bind(head, step.region.parameters[1:], inits), ())
        for k, init in enumerate(inits):
            for dim, size in enumerate(init.shape or () if isinstance(init, Reference) else ()):
                guess = _Growth(k, dim, size, 0)
                for end, values in ends:
                    added: Value | None = subtract(guess.size_in(values), size)
                    if isinstance(added, Term) and any(variable.serial > start for variable in added.free):
                        added = None if (high := end.facts.range(added)[1]) == inf else int(high)
                    if added is None:
                        break
                    guess = guess._replace(most=maximum(guess.most, added))
                else:
                    guesses.append(guess)
        return guesses

    def _unrolled(self, step: Step, states: list[State]) -> list[State] | None:
        """A short loop that may change a size is run trip by trip, so that the size stays known."""
        assert step.region
        lower, upper, stride = step.arguments[:3]
        changes_size = any(None in (result.type.shape or ()) for result in step.results)
        if step.data or not (
            changes_size and isinstance(lower, int) and isinstance(upper, int) and isinstance(stride, int)
        ):
            return None
        if stride <= 0 or len(indices := range(lower, upper, stride)) > _MAX_UNROLLED:
            return None
        ends = [(state, list(map(state.get, step.arguments[3:]))) for state in states]
        for index in indices:
            heads = [head for end, values in ends for head in self._bind(end, step.region.parameters, [index, *values])]
            ends = self._region(step.region, self._merge(heads, self._lifetimes.time[step.region], step.origin))
        return self._give(step, ends)

    def _trip(
        self, step: Step, body: Block, heads: list[State], is_parallel: bool, start: int, numbers: Sequence[Term]
    ) -> Yielded:
        if not is_parallel:
            return self._region(body, heads)
        outer, was_parallel = self._steps.carved, self._rules.is_parallel
        self._steps.carved, self._rules.is_parallel = [], True
        ends = self._region(body, heads)
        carved, self._steps.carved, self._rules.is_parallel = self._steps.carved, outer, was_parallel
        if outer is not None:
            outer += carved
        shared = dict.fromkeys(
            (cell._replace(root=0), facts, arena.origin) for cell, facts, arena in carved if arena.born < start
        )
        for (a, facts, arena), (b, others, same) in combinations_with_replacement(shared, 2):
            if arena == same:
                self._require_apart(step, (a, facts), (b, others), start, numbers)
        return ends

    def _require_apart(
        self, step: Step, one: tuple[Cell, Facts], other: tuple[Cell, Facts], start: int, numbers: Sequence[Term]
    ) -> None:
        """Two trips that may run at once make these views."""
        (a, facts), (b, others) = one, other
        self._budget.spend(step.origin, 10)
        theirs = (b.start, b.end, tuple(others.conditions), tuple(numbers))
        renamed = {v: fresh(v.low, v.high) for v in sorted(free_in(theirs), key=lambda v: v.serial) if v.serial > start}
        first, end, conditions, others_numbers = substitute(theirs, renamed)
        is_one_trip = both(*(both(at_most(m, n), at_most(n, m)) for m, n in zip(numbers, others_numbers, strict=True)))
        facts = facts.given(*conditions, negation(is_one_trip))
        answer = self._oracle.possible(facts.given(overlap(a, b._replace(start=first, end=end))))
        if answer != "unsat":
            marks = dict.fromkeys([Mark(a.origin, "one is made here"), Mark(b.origin, "one is made here")])
            message = "the views of two trips that may run at once overlap"
            raise Fault("overlap" if answer == "sat" else None, message, [*marks, Mark(step.origin, "in this loop")])

    def _payload(self, step: Step, states: list[State]) -> list[State]:
        """It runs any number of times, perhaps at once."""
        assert step.region
        body, is_structured = step.region, step.kind is Kind.STRUCTURED
        if is_structured:
            states = self._each(states, partial(self._steps.structured, step=step, is_first=True))
        if body.steps[-1] in self._lifetimes.on_memory:
            leaving = [state.copy() for state in states]

            def trip(heads: list[State]) -> list[State]:
                start, numbers = now(), [fresh(0) for _ in body.parameters]
                count = step.data.loops if is_structured else len(numbers)
                for head in heads:
                    head.values.update({p: numbers[k] if k < count else fresh() for k, p in enumerate(body.parameters)})
                ends = [end for end, _ in self._trip(step, body, heads, True, start, numbers[:count])]
                leaving.extend(end.copy() for end in ends)
                return ends

            self._repeat(states, self._lifetimes.time[body], step.origin, trip)
            states = self._merge(leaving, self._lifetimes.end[step], step.origin)
        if is_structured:
            states = self._each(states, partial(self._steps.structured, step=step, is_first=False))
        return states
