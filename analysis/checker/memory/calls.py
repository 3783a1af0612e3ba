"""Runs each function that can be called from outside, and those that it calls."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from functools import partial

from inplace._analysis.checker.memory.loops import LoopMachine
from inplace._analysis.checker.memory.machine import Yielded
from inplace._analysis.checker.memory.rules import Demands, Impossible, Rules
from inplace._analysis.checker.memory.states import Known, Loan, Reference, State, forgotten, lent
from inplace._analysis.checker.solver import Solver
from inplace._analysis.checker.symbolic.code import (
    Argument,
    Function,
    Kind,
    Module,
    Sort,
    Step,
    Storage,
)
from inplace._analysis.checker.symbolic.facts import Oracle
from inplace._analysis.checker.symbolic.integers import (
    at_most,
)
from inplace._analysis.checker.symbolic.outcomes import Exactness, Fault, Mark, doubt
from inplace._analysis.checker.symbolic.terms import Term, fresh, new_universe, now

_MAX_EXITS = 16  # of a recursive function, before the sizes of its results no longer keep them apart


def check_memory(
    module: Module, solver: Solver, demands: Demands, comparisons: dict[Step, Exactness] | None = None
) -> Fault | None:
    """A refutation if there is one, else a doubt. None means that all is proved.

    `comparisons` is told how exact each comparison of two addresses is.
    """
    faults = [doubt(origin, f"{origin.name} holds code that the checker cannot follow") for origin in module.loose]
    with new_universe():
        machine = _ModuleMachine(module, Oracle(solver), demands, {} if comparisons is None else comparisons)
        for function in module.entries():
            try:
                machine.enter(function)
            except Fault as fault:
                if fault.kind:
                    return fault
                faults.append(fault)
    return faults[0] if faults else None


class _ModuleMachine(LoopMachine):
    def __init__(self, module: Module, oracle: Oracle, demands: Demands, comparisons: dict[Step, Exactness]) -> None:
        super().__init__(module, oracle, demands, comparisons)
        self._holders[Kind.CALL] = self._call
        self._recursive = set(module.recursive())

    def enter(self, function: Function) -> None:
        self._rules = Rules(self._oracle, self._demands, self._rules.is_mixed)
        self._steps.begin(self._rules)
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
        self._return_tensors(function, state, values)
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

    def _return_tensors(self, function: Function, state: State, values: list[Known]) -> None:
        """A buffer that a tensor among them may lie in counts as returned."""
        self._rules.access_through(state, values, function.origin)
        for cell in lent(values):
            state.change(state.cells[cell].root, may_leak=True)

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
        self._steps.use_tensors(state, step)
        for argument, parameter in [*zip(step.arguments, parameters, strict=True)] * 2:
            if isinstance(value := state.get(argument), Reference) and _sort_of(argument) is Sort.INDEX:
                self._rules.access(state, value, step.origin, True)
            self._steps.touch(state, step, argument, parameter.is_written)
        homes = {p.result: a for p, a in zip(parameters, step.arguments, strict=True) if not p.is_added}
        keeps_homes = not any(p.is_added for p in parameters)
        for k, result in enumerate(step.results):
            if k in homes and keeps_homes and result.type.sort is Sort.BUFFER:
                state.values[result] = state.get(homes[k])
            elif not result.type.may_refer:
                state.values[result] = self._steps.anything(state, step.origin, result.type, Storage.HEAP)

    def _call_recursive(self, step: Step, state: State) -> Yielded:
        """The callee is run on the buffers that it is given alone, once for each way in which those may lie."""
        values = list(map(state.get, step.arguments))
        given = [value for value in values if isinstance(value, Reference)]
        for buffer in given * 2:
            cell = state.cells[buffer.cell]
            if not state.cells[cell.root].freed:
                self._rules.access(state, buffer, step.origin, True)
        self._steps.use_tensors(state, step)
        if lent(values) and (
            given or self._demands.may_free_arguments or any(r.type.sort is Sort.BUFFER for r in step.results)
        ):
            raise doubt(step.origin, "a recursive call deals with memrefs, and takes a tensor that may lie in one")
        loan = Loan(lent(values).union(buffer.cell for buffer in given))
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
        for k, cell in enumerate(entry.cells):
            if cell.root == k:
                entry.change(k, level=0, end=None)
            elif not isinstance(cell.start, int) or not isinstance(cell.end, int):  # or no two calls would be alike
                entry.change(k, start=None, end=None)
        ends = [self._resume(step, state.copy(), shared, end) for end in self._summary(step.data, entry)]
        return [
            (end, [loan if result.type.may_refer else v for result, v in zip(step.results, results, strict=True)])
            for end, results in ends
        ]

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
                    sizes = value.shape if value.shape and len(exits) < _MAX_EXITS else type_.shape
                    shape = sizes and tuple(size if isinstance(size, int) else None for size in sizes)
                    end.values[name] = Reference(value.cell, shape)
                elif isinstance(value, int) and type_.sort is Sort.BOOLEAN:
                    end.values[name] = value
            with suppress(Impossible):
                self._return_tensors(function, end, values)
                self._rules.lose(end, end.compact(self._order.__getitem__), function.origin)
                if any(cell.stored for cell in end.cells):
                    raise doubt(function.origin, "a recursive function leaves one buffer in another")
                shapes = tuple(getattr(end.values.get(name), "shape", None) for name in names)
                exits.setdefault((end.key(frozenset(end.values)), shapes), end)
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
                shape = result.shape and tuple(forgotten(0) if size is None else size for size in result.shape)
                results[k] = Reference(places[result.cell], shape)
        return state, [fresh() if result is None else result for result in results]


def _sort_of(argument: Argument) -> Sort:
    return Sort.INDEX if isinstance(argument, int) else argument.type.sort
