"""Runs a function on terms: through its branches, loops and calls."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from contextlib import nullcontext, suppress
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

from inplace._analysis.checker.symbolic.code import Block, Cycle, Function, Kind, Origin, Step, Variable, schedule
from inplace._analysis.checker.symbolic.facts import Facts
from inplace._analysis.checker.symbolic.integers import (
    add,
    both,
    conjuncts,
    either,
    has_trip,
    less,
    multiply,
    negation,
    truth,
)
from inplace._analysis.checker.symbolic.outcomes import Budget, Mark, doubt
from inplace._analysis.checker.symbolic.terms import Term, Value, given
from inplace._analysis.checker.values import hazards, payloads
from inplace._analysis.checker.values.accesses import Known
from inplace._analysis.checker.values.loops import Induction, Trip
from inplace._analysis.checker.values.memory import Buffer, State, merged, wrong
from inplace._analysis.checker.values.steps import Steps, choose

_MAX_DEPTH = 200  # of calls of one function in itself


class Recursion(Exception):
    """How deep a function calls itself depends on the arguments."""


class NoReturn(Exception):
    """This path is not followed any further."""


class Arrival(NamedTuple):
    values: Sequence[Known]
    state: State


Waiting: TypeAlias = "defaultdict[Block | None, list[Arrival]]"  # None stands for the end of the region
Outside: TypeAlias = Callable[[State, Step, list[Any]], Sequence[Known]]


class Machine:
    """Loops of at most `unrolled` trips are run trip by trip. `outside` runs the calls that are not followed."""

    def __init__(
        self, steps: Steps, outside: Outside, budget: Budget, unrolled: int, opaque: Container[Function]
    ) -> None:
        self._steps, self._outside, self._budget, self._unrolled = steps, outside, budget, unrolled
        self.made_by: dict[Value, Origin] = {}
        self.trip_counts: set[int] = set()  # of the loops for which that is a constant
        self._values: dict[Variable, Known] = {}
        self._level = 0  # how many loops and payloads deep the run is
        self._opaque = opaque
        self.wrapped: Function | None = None  # its first call is followed all the same
        self.is_guessing = False  # then a path that does not return is left out
        self._active: dict[Function, list[Facts]] = defaultdict(list)  # what was known when each call began
        self._schedule = cache(schedule)

    def invoke(self, function: Function, arguments: Sequence[Known], state: State) -> Arrival:
        assert function.body
        calls = self._active[function]
        if len(calls) > _MAX_DEPTH or (
            len(calls) > 1 and len({facts.conditions for facts in (*calls[-2:], state.facts)}) == 3
        ):
            raise Recursion
        calls.append(state.facts)
        outer, level, self._values = self._values, self._level, {}
        try:
            return self._region(function.body, arguments, state)
        finally:
            self._values, self._level = outer, level
            calls.pop()

    # Blocks and regions

    def _get(self, arguments: Sequence[Variable | int]) -> list[Any]:
        return [argument if isinstance(argument, int) else self._values[argument] for argument in arguments]

    def _block(self, block: Block, arrival: Arrival) -> State:
        """Up to its terminator."""
        state = arrival.state
        self._values.update(zip(block.parameters, arrival.values, strict=True))
        self._budget.spend(block.steps[-1].origin, len(block.steps))
        for step in block.steps[:-1]:
            trace = state.trace
            if step.region or step.kind is Kind.CALL:
                results, state = _HOLDERS[step.kind](self, step, self._get(step.arguments), state)
            else:
                results = self._steps.table[step.kind](state, step, self._get(step.arguments)) or ()
            for variable, value in zip(step.results, results, strict=True):
                self._values[variable] = value
                if type(value) is Term:
                    self.made_by.setdefault(value, step.origin)
            if state.trace is not trace:
                self.made_by.setdefault(state.trace, step.origin)
        return state

    def _region(self, entry: Block, arguments: Sequence[Known], state: State) -> Arrival:
        if entry.steps[-1].kind is Kind.YIELD:
            state = self._block(entry, Arrival(arguments, state))
            return Arrival(self._get(entry.steps[-1].arguments), state)
        guard, facts, state.guard = state.guard, state.facts, 1
        waiting: Waiting = defaultdict(list, {entry: [Arrival(arguments, state)]})
        self._parts(self._schedule(entry), waiting, facts)
        if not waiting[None]:
            raise NoReturn
        arrival = self._merge(waiting[None], facts, entry.steps[-1].origin)
        arrival.state.guard, arrival.state.facts = guard, facts
        return arrival

    def _parts(self, parts: Sequence[Block | Cycle], waiting: Waiting, facts: Facts) -> None:
        for part in parts:
            with suppress(NoReturn) if self.is_guessing else nullcontext():
                if isinstance(part, Cycle):
                    self._cycle(part, waiting, facts)
                elif arrivals := waiting.pop(part, None):
                    end = part.steps[-1]
                    self._leave(end, self._block(part, self._merge(arrivals, facts, end.origin)), waiting)

    def _leave(self, end: Step, state: State, waiting: Waiting) -> None:
        if end.kind is Kind.YIELD:
            waiting[None].append(Arrival(self._get(end.arguments), state))
            return
        for edge in end.data:
            condition = truth(*self._get([edge.condition]))
            if (known := state.facts.decide(condition)) is not False:
                taken = state if known else _assuming(state.copy(), condition)
                waiting[edge.target].append(Arrival(self._get(edge.values), taken))
                if known:
                    return
                _assuming(state, negation(condition))

    def _merge(self, arrivals: list[Arrival], facts: Facts, origin: Origin) -> Arrival:
        if len(arrivals) == 1:
            return arrivals[0]
        self._budget.spend(origin, len(arrivals[0].state.contents) // 32)
        guards = [set(conjuncts(arrival.state.guard)) for arrival in arrivals]
        conditions = [both(*(guard - set.intersection(*guards[k:]))) for k, guard in enumerate(guards)]
        values = list(arrivals[-1].values)
        for arrival, condition in zip(arrivals[-2::-1], conditions[-2::-1], strict=True):
            values = [choose(condition, a, b, origin) for a, b in zip(arrival.values, values, strict=True)]
        return Arrival(values, merged([arrival.state for arrival in arrivals], conditions, facts))

    def _scope(self, step: Step, values: list[Any], state: State) -> Arrival:
        assert step.region
        return self._region(step.region, [], state)

    def _task(self, step: Step, values: list[Any], state: State) -> Arrival:
        trace = state.trace
        results, state = self._scope(step, values, state)
        if state.trace is not trace:
            raise doubt(step.origin, "a task has effects, whose order the checker cannot tell")
        return Arrival([given("token"), *results], state)

    def _call(self, step: Step, values: list[Any], state: State) -> Arrival:
        is_wrapped = not self._active[step.data] and step.data is self.wrapped
        if step.data.body and (is_wrapped or step.data not in self._opaque):
            return self.invoke(step.data, values, state)
        return Arrival(self._outside(state, step, values), state)

    def _payload(self, step: Step, values: list[Any], state: State) -> Arrival:
        assert step.region
        compute = payloads.generate if step.kind is Kind.GENERATE else payloads.structured
        self._level += 1
        results = compute(self._steps, partial(self._region, step.region), self._level, state, step, values)
        self._level -= 1
        for value in results or [
            state.contents[view.buffer] for p in values[-1:] for _, view in getattr(p, "choices", ())
        ]:
            if type(value) is Term:
                self.made_by.setdefault(value, step.origin)
        return Arrival(results, state)

    # Loops

    def _for(self, step: Step, values: list[Any], state: State) -> Arrival:
        assert step.region
        lower, upper, stride, *inits = values
        trips = _trip_count(lower, upper, stride)
        if (advances := less(0, stride)) != 1:
            ends = either(advances, negation(less(lower, upper)))
            self._steps.require(state, ends, "a step that is not positive", step.origin)
        if state.facts.decide(has_trip(lower, upper, stride, 0)) is False:
            return Arrival(inits, state)
        if trips is not None and trips > 1:
            self.trip_counts.add(trips)
        races, arrival = self._steps.races, Arrival(inits, state)
        if trips is None or trips > max(1, self._unrolled):
            arrival = self._by_induction(step, values, state)
        else:
            if step.data and trips > 1 and state.contents:
                self._by_induction(step, values, state)
            for trip in range(trips):
                arrival = self._region(
                    step.region, [add(lower, multiply(trip, stride)), *arrival.values], arrival.state
                )
        self._steps.races = races
        return arrival

    def _by_induction(self, step: Step, values: list[Any], state: State) -> Arrival:
        lower, upper, stride, *inits = values
        self._level += 1
        loop = Induction(self._steps, self._level, step.origin, inits, state)
        happens = has_trip(lower, upper, stride, loop.trip)

        def trip(carried: list[Known], head: State) -> Trip:
            assert step.region
            head.facts = head.facts.given(happens)
            return Trip(happens, *self._region(step.region, [add(lower, multiply(loop.trip, stride)), *carried], head))

        results, after = loop.run(trip)
        has_new_races = step.data and self._find_races(step, loop, [state, after])
        self._level -= 1
        return self._by_induction(step, values, state) if has_new_races else Arrival(results, after)

    def _find_races(self, step: Step, loop: Induction, states: list[State]) -> bool:
        """Two writes that meet are a fault. A read that meets one gives anything. Say whether more reads now do."""

        def is_inner(variable: Term) -> bool:
            return bool(variable.args[0][1] >= self._level)

        facts, known, new = states[0].facts, self._steps.races, dict[tuple[Origin, Buffer], Term]()
        races = hazards.between_trips(self._steps.oracle, facts, loop.log.accesses, loop.trip, is_inner, loop.start)
        for (condition, is_sure), write, other in races:
            message = f"two trips that may run at once {'' if is_sure else 'may '}access one element, and one writes it"
            marks = (
                Mark(write.origin, "one writes here"),
                Mark(other.origin, "another is here"),
                Mark(step.origin, "in this loop"),
            )
            if self._steps.reading.is_original:
                raise doubt(write.origin, f"in the original, {message}")
            why = wrong("race" if is_sure else None, message, *marks)
            for state in states if other.writes else ():
                state.trap(condition, why)
            for _, view in () if other.writes else other.pointer.choices:
                if view.buffer.born < loop.start and (other.origin, view.buffer) not in known:
                    new[other.origin, view.buffer] = why
        self._steps.races = known | new
        return bool(new)

    def _cycle(self, cycle: Cycle, waiting: Waiting, facts: Facts) -> None:
        heads = [block for block in cycle.blocks if waiting.get(block)]
        defined = [
            v for block in cycle.blocks for v in (*block.parameters, *(r for s in block.steps for r in s.results))
        ]
        earlier: dict[Variable, Known] = {}
        for head in heads:
            values, state = self._merge(waiting.pop(head), facts, head.steps[-1].origin)
            guard, inner = state.guard, state.facts
            exits = self._exits(head, cycle, Arrival(values, state))
            others = [arrival.state for arrivals in exits.values() for arrival in arrivals]
            if not others:
                raise NoReturn
            others[-1].guard = negation(either(*[other.guard for other in others[:-1]]))  # one of them is taken
            for target, arrivals in exits.items():
                for arrival in arrivals:
                    arrival.state.facts = inner.given(arrival.state.guard)
                    arrival.state.guard = both(guard, arrival.state.guard)
                waiting[target] += arrivals
            for variable in (variable for variable in defined if variable in self._values and len(heads) > 1):
                value = self._values[variable]
                earlier[variable] = choose(guard, value, earlier.get(variable, value), head.steps[-1].origin)
        self._values |= earlier

    def _trip(self, head: Block, cycle: Cycle, values: Sequence[Known], state: State) -> Waiting:
        state.guard = 1
        waiting: Waiting = defaultdict(list, {head: [Arrival(values, state)]})
        self._parts(self._schedule(head, cycle.blocks), waiting, state.facts)
        return waiting

    def _exits(self, head: Block, cycle: Cycle, arrival: Arrival) -> Waiting:
        """Trips are run one by one while it is sure that another follows. The last trip is run on its own."""
        origin, facts = head.steps[-1].origin, arrival.state.facts
        entering = Arrival(arrival.values, arrival.state.copy())
        for count in range(self._unrolled + 1):
            waiting = self._trip(head, cycle, *arrival)
            if not (again := waiting.pop(head, None)):
                self.trip_counts.add(count)
                return waiting
            if any(waiting.values()):
                break
            arrival = self._merge(again, facts, origin)
            arrival.state.facts = facts
        else:
            self.trip_counts.add(self._unrolled + 1)

        def trip(values: list[Known], state: State) -> Trip:
            again = self._trip(head, cycle, values, state.copy()).get(head)
            if not again:
                return Trip(0, values, state)
            values_after, after = self._merge(again, facts, origin)
            return Trip(after.guard, values_after, after)

        self._level += 1
        values, state = Induction(self._steps, self._level, origin, *entering).run(trip)
        self._level -= 1
        waiting = self._trip(head, cycle, values, state)
        waiting.pop(head, None)
        return waiting


def _assuming(state: State, condition: Value) -> State:
    state.guard, state.facts = both(state.guard, condition), state.facts.given(condition)
    return state


def _trip_count(lower: Value, upper: Value, stride: Value) -> int | None:
    span = add(upper, multiply(lower, -1))
    return max(0, -(-span // stride)) if isinstance(span, int) and isinstance(stride, int) and stride > 0 else None


_HOLDERS: dict[Kind, Callable[[Machine, Step, list[Any], State], tuple[Sequence[Known], State]]] = {
    Kind.SCOPE: Machine._scope,
    Kind.TASK: Machine._task,
    Kind.FOR: Machine._for,
    Kind.GENERATE: Machine._payload,
    Kind.STRUCTURED: Machine._payload,
    Kind.CALL: Machine._call,
}
