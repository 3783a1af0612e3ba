"""Runs each function that can be called from outside, through its branches, loops and calls."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import combinations_with_replacement
from typing import TypeAlias

from inplace._analysis.checker.memory.lifetimes import Lifetimes
from inplace._analysis.checker.memory.rules import Demands, Impossible, Rules, overlap
from inplace._analysis.checker.memory.states import Cell, Known, Reference, State
from inplace._analysis.checker.memory.steps import Steps, cases
from inplace._analysis.checker.solver import Solver
from inplace._analysis.checker.symbolic.code import (
    INDEX,
    Argument,
    Block,
    Cycle,
    Function,
    Kind,
    Module,
    Origin,
    Sort,
    Step,
    Storage,
    Variable,
    schedule,
)
from inplace._analysis.checker.symbolic.facts import Facts, Oracle
from inplace._analysis.checker.symbolic.integers import add, at_most, both, has_trip, less, multiply, negation
from inplace._analysis.checker.symbolic.outcomes import Budget, Fault, Mark, doubt
from inplace._analysis.checker.symbolic.terms import Term, Value, free_in, fresh, new_universe, now, substitute

__all__ = ["Demands", "check_memory"]

_MAX_STATES = 2_000  # at one point
_MAX_OFFSETS = 16  # that one variable takes before states no longer stay apart by it
_MAX_UNROLLED = 16
_BUDGET, _BUDGET_PER_STEP = 2_000_000, 50
Yielded: TypeAlias = list[tuple[State, list[Known]]]


def check_memory(
    module: Module, solver: Solver, demands: Demands, comparisons: dict[Step, bool] | None = None
) -> Fault | None:
    """A refutation if there is one, else a doubt. None means that all is proved.

    `comparisons` is told, of each one of two addresses, whether they are always equal just if their buffers are one.
    """
    faults = [doubt(origin, f"{origin.name} holds code that the checker cannot follow") for origin in module.loose]
    with new_universe():
        machine = _Machine(module, Oracle(solver), demands, {} if comparisons is None else comparisons)
        for function in module.entries():
            try:
                machine.enter(function)
            except Fault as fault:
                if fault.kind:
                    return fault
                faults.append(fault)
    return faults[0] if faults else None


class _Machine:
    def __init__(self, module: Module, oracle: Oracle, demands: Demands, comparisons: dict[Step, bool]) -> None:
        self._oracle, self._demands, self._comparisons = oracle, demands, comparisons
        self._lifetimes_of, self._schedule = cache(Lifetimes), cache(schedule)
        size = sum(self._lifetimes_of(function).size for function in module.functions.values() if function.body)
        self._budget = Budget(_BUDGET + _BUDGET_PER_STEP * size)
        self._recursive = set(module.recursive())
        self._order: dict[Variable, int] = defaultdict(lambda: len(self._order))
        self._held = cache(lambda owner, position: Variable(INDEX))  # a variable that no pruning drops

    def enter(self, function: Function) -> None:
        self._rules = Rules(self._oracle, self._demands)
        self._steps = Steps(self._rules, self._comparisons)
        self._summaries: dict[Hashable, dict[Hashable, State]] = {}
        self._visited: set[Hashable] | None = None
        self._lifetimes = self._lifetimes_of(function)
        state = State()
        arguments = [self._steps.anything(state, function.origin, t, Storage.FOREIGN) for t in function.inputs]
        self._assume_workspace(function, state, arguments)
        for end, values in self._invoke(function, [(state, arguments)]):
            with suppress(Impossible):
                self._return(function, end, values)

    def _assume_workspace(self, function: Function, state: State, arguments: list[Known]) -> None:
        """It has at least the bytes that the function's `_workspace_bytes` asks for."""
        if not (function.sizer and function.sizer.body and isinstance(workspace := arguments[-1], Reference)):
            return
        sizes: list[Known] = []
        for argument, type_, parameter in zip(arguments[:-1], function.inputs, function.parameters, strict=False):
            if isinstance(argument, Reference) and not parameter.is_added:
                sizes += [size for size, n in zip(argument.shape or (), type_.shape or (), strict=True) if n is None]
        if len(sizes) == len(function.sizer.inputs) and len(function.sizer.outputs) == 1:
            ends = self._invoke(function.sizer, [(State(), sizes)])
            if len(ends) == 1 and isinstance(needed := ends[0][1][0], int | Term):
                end = state.cells[workspace.cell].end
                state.facts = state.facts.given(at_most(needed, end))

    def _return(self, function: Function, state: State, values: list[Known]) -> None:
        here = Mark(function.origin, "returned by this function")
        buffers = [
            v
            for v, t in zip(values, function.outputs, strict=True)
            if isinstance(v, Reference) and t.sort is Sort.BUFFER
        ]
        for buffer in buffers * 2:
            self._rules.access(state, buffer, function.origin, False)
        for value, type_ in zip(values, function.outputs, strict=True):
            if isinstance(value, Reference) and type_.sort is Sort.INDEX:
                raise self._rules.broken(state, None, "the address of a buffer is returned", here)
        roots = [state.cells[buffer.cell].root for buffer in buffers]
        are_new = len(set(roots)) == len(roots) and all(state.cells[k].storage is Storage.HEAP for k in roots)
        if function.is_address_taken and self._demands.frees_all and not are_new:
            raise self._rules.broken(state, None, "an indirect caller would free a result that is not new", here)
        if self._demands.is_sequential and state.holds:
            raise self._rules.broken(state, None, "a task may outlive this function", here)
        self._rules.lose(state, [cell for k, cell in enumerate(state.cells) if k not in roots], function.origin)

    # Blocks and regions

    def _block(self, block: Block, states: list[State]) -> list[State]:
        """Up to its terminator."""
        for step in block.steps[:-1]:
            if not states:
                break
            self._budget.spend(step.origin, len(states))
            if step.region or step.kind is Kind.CALL:
                states = _HOLDERS[step.kind](self, step, states)
            else:
                states = self._each(states, partial(self._steps.run, step=step))
            if len(states) > _MAX_STATES // 8 and step.kind is Kind.FREE:
                states = self._merge(states, self._lifetimes.time[step] + 1, step.origin)
        return states

    def _each(self, states: Iterable[State], action: Callable[[State], list[State] | None]) -> list[State]:
        after = []
        for state in states:
            with suppress(Impossible):
                parts = action(state)
                after += [state] if parts is None else parts
        return after

    def _region(self, entry: Block, states: list[State]) -> Yielded:
        yielded: Yielded = []
        self._parts(self._schedule(entry), defaultdict(list, {entry: states}), yielded, entry)
        return yielded

    def _parts(
        self, parts: Sequence[Block | Cycle], waiting: dict[Block, list[State]], yielded: Yielded, first: Block
    ) -> None:
        for part in parts:
            if isinstance(part, Cycle):
                self._cycle(part, waiting, yielded)
            elif states := waiting.pop(part, None):
                if part is not first and len(states) > 1:
                    states = self._merge(states, self._lifetimes.time[part], part.steps[-1].origin)
                self._leave(part.steps[-1], self._block(part, states), waiting, yielded)

    def _leave(self, end: Step, states: list[State], waiting: dict[Block, list[State]], yielded: Yielded) -> None:
        if end.kind is Kind.YIELD:
            yielded += [(state, list(map(state.get, end.arguments))) for state in states]
            return
        for number, edge in enumerate(end.data):
            parts = [p for s in states for p in cases(s, self._steps.number(s, edge.condition, end.origin))]
            states = [state for state, holds in parts if not holds]
            for state in (state for state, holds in parts if holds):
                if len(end.data) > 1:
                    state.trail = Mark(end.origin, f"takes way {number + 1} of {len(end.data)}"), state.trail
                waiting[edge.target] += self._bind(state, edge.target.parameters, list(map(state.get, edge.values)))

    def _bind(self, state: State, variables: Sequence[Variable], values: Sequence[Known]) -> list[State]:
        """A flag that is passed on is made a constant, so that it stays with the buffers that it tells of."""
        state.values.update(zip(variables, values, strict=True))
        states = [state]
        for variable, value in zip(variables, values, strict=True):
            if variable.type.sort is Sort.BOOLEAN and not isinstance(value, int | Reference):
                parts = [part for each in states for part in cases(each, fresh() if value is None else value)]
                for part, holds in parts:
                    part.values[variable] = holds
                states = [part for part, _ in parts]
                self._budget.spend(self._lifetimes.origin, len(states) * (1 + len(state.values) // 16))
        return states

    def _tidy(self, state: State, time: int, origin: Origin) -> None:
        self._budget.spend(origin, len(state.values) // 16)
        is_live = self._lifetimes.is_live
        state.values = {variable: value for variable, value in state.values.items() if is_live(variable, time)}
        self._rules.lose(state, state.compact(self._order.__getitem__), origin)

    def _merge(self, states: list[State], time: int, origin: Origin) -> list[State]:
        groups: dict[Hashable, State] = {}
        for state in self._each(states, lambda state: self._tidy(state, time, origin)):
            if (first := groups.setdefault(state.key(self._lifetimes.offsets), state)) is not state:
                first.absorb(state)
        if len(groups) > _MAX_STATES:
            raise doubt(origin, "there are too many ways in which the buffers may lie")
        return [state.name_unknowns() for state in groups.values()]

    def _give(self, step: Step, yielded: Yielded) -> list[State]:
        states = [part for state, values in yielded for part in self._bind(state, step.results, values)]
        time = self._lifetimes.end.get(step, self._lifetimes.time[step])
        return self._merge(states, time + 1, step.origin) if len(states) > 1 else states

    def _scope(self, step: Step, states: list[State]) -> list[State]:
        assert step.region
        self._steps.level += bool(step.data)
        yielded = self._region(step.region, states)
        if step.data:
            yielded = self._leave_scope(yielded, step.origin)
        return self._give(step, yielded)

    def _leave_scope(self, yielded: Yielded, origin: Origin) -> Yielded:
        kept = []
        for state, values in yielded:
            with suppress(Impossible):
                self._rules.leave_scope(state, self._steps.level, origin)
                kept.append((state, values))
        self._steps.level -= 1
        return kept

    def _task(self, step: Step, states: list[State]) -> list[State]:
        """It is run at once, and holds what it accesses until it is waited for."""
        assert step.region
        if self._rules.task:
            raise doubt(step.origin, "a task starts another")
        token = self._held(step, 0)
        for state in states:
            state.values[token] = Reference(state.add(step.origin, None))
            for k in range(len(step.arguments)):
                self._steps.pass_holds(state, self._steps.buffer(state, step, k).cell, len(state.cells) - 1)
        self._rules.task = token
        yielded = [(end, [end.values.pop(token), *values]) for end, values in self._region(step.region, states)]
        self._rules.task = None
        return self._give(step, yielded)

    # Loops

    def _repeat(
        self, entering: list[State], time: int, origin: Origin, trip: Callable[[list[State]], list[State]]
    ) -> None:
        """Run trips from the head until they bring nothing new to it."""
        start, heads = now(), dict[Hashable, State]()
        offsets, seen = self._lifetimes.offsets, defaultdict[Variable, set[Known]](set)
        while entering:
            changed = {}
            for state in self._each(entering, lambda state: self._tidy(state, time, origin)):
                state.forget_since(start)
                for variable in offsets.intersection(state.values):
                    seen[variable].add(state.values[variable])
                    if len(seen[variable]) > _MAX_OFFSETS:
                        state.values[variable] = None
                head = heads.setdefault(key := state.key(offsets), state)
                if head is state or head.absorb(state):
                    changed[key] = head
            if len(heads) > _MAX_STATES:
                raise doubt(origin, "there are too many ways in which the buffers may lie")
            entering = trip([head.copy().name_unknowns() for head in changed.values()]) if changed else []
            for state in entering:
                state.trail = Mark(origin, "makes another trip"), state.trail

    def _cycle(self, cycle: Cycle, waiting: dict[Block, list[State]], yielded: Yielded) -> None:
        for head in cycle.blocks:
            if states := waiting.pop(head, None):
                self._cycle_from(head, cycle, states, waiting, yielded)

    def _cycle_from(
        self, head: Block, cycle: Cycle, states: list[State], waiting: dict[Block, list[State]], yielded: Yielded
    ) -> None:
        def trip(heads: list[State]) -> list[State]:
            inner = defaultdict(list, {head: heads})
            self._parts(self._schedule(head, cycle.blocks), inner, yielded, head)
            again = inner.pop(head, [])
            for block, leaving in inner.items():
                waiting[block] += leaving
            return again

        self._repeat(states, self._lifetimes.time[head], head.steps[-1].origin, trip)

    def _for(self, step: Step, states: list[State]) -> list[State]:
        assert step.region
        if step not in self._lifetimes.on_memory:
            return self._each(states, partial(self._steps.give_unknowns, step=step))
        if (unrolled := self._unrolled(step, states)) is not None:
            return unrolled
        body, (index, *carried), leaving = step.region, step.region.parameters, Yielded()

        def bounds(state: State) -> list[Value]:
            return [self._steps.number(state, argument, step.origin) for argument in step.arguments[:3]]

        def has_second_trip(state: State) -> Value:
            lower, upper, stride = bounds(state)
            return has_trip(lower, upper, stride, 1)

        def trip(heads: list[State]) -> list[State]:
            start, number = now(), fresh(0)
            for head in heads:
                lower, upper, stride = bounds(head)
                head.values[index] = add(lower, multiply(number, stride))
                head.facts = head.facts.given(has_trip(lower, upper, stride, number))
            ends = self._trip(step, body, heads, bool(step.data), start, [number])
            leaving.extend((end.copy(), values) for end, values in ends)
            repeating = [(end, values) for end, values in ends if end.facts.decide(has_second_trip(end)) is not False]
            return [part for end, values in repeating for part in self._bind(end, carried, values)]

        entering = []
        for state, runs in [part for each in states for part in cases(each, less(*bounds(each)[:2]))]:
            inits = list(map(state.get, step.arguments[3:]))
            if runs:
                entering += self._bind(state, carried, inits)
            else:
                state.trail = Mark(step.origin, "makes no trip"), state.trail
                leaving.append((state, inits))
        self._repeat(entering, self._lifetimes.time[body], step.origin, trip)
        return self._give(step, leaving)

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

    # Calls

    def _call(self, step: Step, states: list[State]) -> list[State]:
        callee: Function = step.data
        if not callee.body:
            return self._each(states, partial(self._call_outside, step=step))
        if callee in self._recursive:
            yielded: Yielded = []
            for state in states:
                with suppress(Impossible):
                    yielded += self._call_recursive(step, state)
            return self._give(step, yielded)
        time = self._lifetimes.time[step]
        states = self._each(states, lambda state: self._tidy(state, time, step.origin))
        for state in states:
            state.trail = Mark(step.origin, f"calls @{callee.name}"), state.trail
        return self._give(step, self._invoke(callee, [(s, list(map(s.get, step.arguments))) for s in states]))

    def _invoke(self, function: Function, calls: Yielded) -> Yielded:
        assert function.body
        outer, self._lifetimes = self._lifetimes, self._lifetimes_of(function)
        self._steps.level += 1
        states = [part for state, values in calls for part in self._bind(state, function.body.parameters, values)]
        yielded = self._leave_scope(self._region(function.body, states), function.origin)
        for state, _ in yielded:
            state.values = {v: value for v, value in state.values.items() if v not in self._lifetimes.born}
        self._lifetimes = outer
        return yielded

    def _call_outside(self, state: State, step: Step) -> None:
        """It neither frees nor keeps an argument, and its caller owns its results."""
        parameters = step.data.parameters
        for argument, parameter in [*zip(step.arguments, parameters, strict=True)] * 2:
            if isinstance(value := state.get(argument), Reference) and _sort_of(argument) is Sort.INDEX:
                self._rules.access(state, value, step.origin, True)
            self._steps.touch(state, step, argument, parameter.is_written)
        homes = {p.result: a for p, a in zip(parameters, step.arguments, strict=True) if not p.is_added}
        keeps_homes = not any(p.is_added for p in parameters)
        for k, result in enumerate(step.results):
            if k in homes and keeps_homes and result.type.sort is Sort.BUFFER:
                state.values[result] = state.get(homes[k])
            else:
                state.values[result] = self._steps.anything(state, step.origin, result.type, Storage.HEAP)

    def _call_recursive(self, step: Step, state: State) -> Yielded:
        """The callee is run on the buffers that it is given alone, once for each way in which those may lie."""
        values = list(map(state.get, step.arguments))
        given = [value for value in values if isinstance(value, Reference)]
        for buffer in given * 2:
            cell = state.cells[buffer.cell]
            if not state.cells[cell.root].freed:
                self._rules.access(state, buffer, step.origin, True)
        if state.holds or self._rules.task:
            raise doubt(step.origin, "a recursive call runs beside a task")
        shared = list(dict.fromkeys([*(b.cell for b in given), *(state.cells[b.cell].root for b in given)]))
        entry = State({self._held(None, k): Reference(cell) for k, cell in enumerate(shared)}, list(state.cells))
        entry.intact, entry.trail = dict(state.intact), state.trail
        for k, (value, type_) in enumerate(zip(values, step.data.inputs, strict=True)):
            if isinstance(value, Reference):
                entry.values[self._held(step.data, k)] = value._replace(shape=type_.shape, is_whole=False)
            elif isinstance(value, int) and type_.sort is Sort.BOOLEAN:
                entry.values[self._held(step.data, k)] = value
        entry.compact(self._order.__getitem__)
        # With no size it cannot be carved, so the callee overwrites no view but those that it is given.
        entry.cells = [
            cell._replace(level=0, end=None) if cell.root == k else cell for k, cell in enumerate(entry.cells)
        ]
        return [self._resume(step, state.copy(), shared, end) for end in self._summary(step.data, entry)]

    def _summary(self, function: Function, entry: State) -> list[State]:
        """All the states in which it may return. They grow from none until no summary changes."""
        key = function, self._rules.is_parallel, entry.key(frozenset(entry.values))
        exits = self._summaries.setdefault(key, {})
        if self._visited is not None:
            if key not in self._visited:
                self._visited.add(key)
                self._summarize(function, entry, exits)
            return list(exits.values())
        sizes = None
        while sizes != (sizes := [len(each) for each in self._summaries.values()]):
            self._visited = {key}
            self._summarize(function, entry, exits)
        self._visited = None
        return list(exits.values())

    def _summarize(self, function: Function, entry: State, exits: dict[Hashable, State]) -> None:
        state, level = entry.copy().name_unknowns(), self._steps.level
        arguments = [state.values.pop(self._held(function, k), None) for k in range(len(function.inputs))]
        self._steps.level = 0
        names = [self._held("results", k) for k in range(len(function.outputs))]
        for end, values in self._invoke(function, [(state, [fresh() if a is None else a for a in arguments])]):
            for name, value, type_ in zip(names, values, function.outputs, strict=True):
                if isinstance(value, Reference):
                    end.values[name] = value._replace(shape=type_.shape, is_whole=False)
                elif isinstance(value, int) and type_.sort is Sort.BOOLEAN:
                    end.values[name] = value
            with suppress(Impossible):
                self._rules.lose(end, end.compact(self._order.__getitem__), function.origin)
                exits.setdefault(end.key(frozenset(end.values)), end)
        self._steps.level = level

    def _resume(self, step: Step, state: State, shared: list[int], end: State) -> tuple[State, list[Known]]:
        places = {end.values[self._held(None, k)].cell: cell for k, cell in enumerate(shared)}  # type: ignore[union-attr]
        for inner, outer in places.items():
            cell = end.cells[inner]
            state.change(outer, freed=cell.freed, hit=cell.hit, is_surely_hit=cell.is_surely_hit)
        new = [k for k in range(len(end.cells)) if k not in places]
        places |= {inner: len(state.cells) + k for k, inner in enumerate(new)}
        for inner in new:
            cell = end.cells[inner]
            state.cells.append(
                cell._replace(root=places[cell.root], born=now(), end=None, start=0 if cell.root == inner else None)
            )
            state.intact[places[inner]] = frozenset(places[part] for part in end.intact.get(inner, ()))
        state.just_freed = frozenset()
        results = [end.values.get(self._held("results", k)) for k in range(len(step.results))]
        for k, result in enumerate(results):
            if isinstance(result, Reference):
                shape = result.shape and tuple(fresh(0) if size is None else size for size in result.shape)
                results[k] = Reference(places[result.cell], shape)
        return state, [fresh() if result is None else result for result in results]


def _sort_of(argument: Argument) -> Sort:
    return Sort.INDEX if isinstance(argument, int) else argument.type.sort


_HOLDERS: dict[Kind, Callable[[_Machine, Step, list[State]], list[State]]] = {
    Kind.SCOPE: _Machine._scope,
    Kind.TASK: _Machine._task,
    Kind.FOR: _Machine._for,
    Kind.GENERATE: _Machine._payload,
    Kind.STRUCTURED: _Machine._payload,
    Kind.CALL: _Machine._call,
}
