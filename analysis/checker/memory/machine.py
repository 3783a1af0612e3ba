"""Runs blocks and regions on states, and keeps those few where paths meet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import TypeAlias

from inplace._analysis.checker.memory.accesses import Accesses
from inplace._analysis.checker.memory.lifetimes import Lifetimes
from inplace._analysis.checker.memory.rules import Demands, Impossible, Rules
from inplace._analysis.checker.memory.states import Known, Loan, Reference, State
from inplace._analysis.checker.memory.steps import cases
from inplace._analysis.checker.symbolic.code import (
    INDEX,
    Block,
    Cycle,
    Kind,
    Module,
    Origin,
    Sort,
    Step,
    Variable,
    schedule,
)
from inplace._analysis.checker.symbolic.facts import Oracle
from inplace._analysis.checker.symbolic.outcomes import Budget, Exactness, Mark, doubt
from inplace._analysis.checker.symbolic.terms import fresh, now

_MAX_STATES = 2_000  # at one point
_MAX_OFFSETS = 16  # that one variable takes before states no longer stay apart by it
_BUDGET, _BUDGET_PER_STEP = 2_000_000, 50
Yielded: TypeAlias = list[tuple[State, list[Known]]]


class Machine:
    """Subclasses add to `_holders` how the steps that hold a region or call a function are run."""

    def __init__(self, module: Module, oracle: Oracle, demands: Demands, comparisons: dict[Step, Exactness]) -> None:
        self._oracle, self._demands = oracle, demands
        self._rules = Rules(oracle, demands, not module.is_on_memrefs)
        self._steps = Accesses(module, self._rules, comparisons)
        self._lifetimes: Lifetimes  # of the function that is running
        self._holders: dict[Kind, Callable[[Step, list[State]], list[State]]] = {
            Kind.SCOPE: self._scope,
            Kind.TASK: self._task,
        }
        self._lifetimes_of, self._schedule = cache(Lifetimes), cache(schedule)
        size = sum(self._lifetimes_of(function).size for function in module.functions.values() if function.body)
        self._budget = Budget(_BUDGET + _BUDGET_PER_STEP * size)
        self._order: dict[Variable, int] = defaultdict(lambda: len(self._order))
        self._held = cache(lambda owner, position: Variable(INDEX))  # a variable that no pruning drops

    # Blocks and regions

    def _block(self, block: Block, states: list[State]) -> list[State]:
        """Up to its terminator."""
        for step in block.steps[:-1]:
            if not states:
                break
            self._budget.spend(step.origin, len(states))
            if step.region or step.kind is Kind.CALL:
                states = self._holders[step.kind](step, states)
            else:
                states = self._each(states, partial(self._steps.run, step=step))
            if len(states) > _MAX_STATES // 8 and step.kind in (Kind.FREE, Kind.LEND):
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
            if variable.type.sort is Sort.BOOLEAN and not isinstance(value, int | Reference | Loan):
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

    # Cycles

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
