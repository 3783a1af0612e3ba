"""Follow one element back to the values that it shares a cell with, or forward to its reads, gathering facts."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from inplace._analysis.checker.aliasing import Goal, Step
from inplace._analysis.checker.effects import Effects, Tie
from inplace._analysis.checker.elements import Element, Elements, coincide, in_order, reshaped
from inplace._analysis.checker.findings import Event, Note
from inplace._analysis.checker.flow import Flow, Point, definition
from inplace._analysis.checker.integers import Integers, Scope
from inplace._analysis.checker.solver import Names, Solver, Term
from inplace._analysis.checker.trips import Trips
from inplace._analysis.model.program import Block, Link, Op, Operand, Value

T = TypeVar("T")

_MAX_STEPS = 2000  # of all the walks for one question
_STEPS_PER_OP = 8  # more, in a larger function


class Exhausted(Exception):
    """There are too many paths."""


class Spot(NamedTuple):
    """An element of a value, at a moment when the value is in scope."""

    value: Value
    element: Element
    scope: Scope


class Log(Generic[T]):
    """A list that shares its start with others, since a path may be as long as the function."""

    __slots__ = ("_before", "_items")

    def __init__(self, before: Log[T] | None = None, *items: T) -> None:
        self._before, self._items = before, items

    def __iter__(self) -> Iterator[T]:
        logs = [self]
        while logs[-1]._before:
            logs.append(logs[-1]._before)
        return (item for log in reversed(logs) for item in log._items)


class Path(NamedTuple):
    facts: Log[Term] = Log()
    notes: Log[Note] = Log()
    is_exact: bool = True  # otherwise it has lost track of an element in a loop
    followed: frozenset[Value] = frozenset()  # results of loops, which the element was passed to from their inits

    def given(self, *facts: Term) -> Path:
        return self._replace(facts=Log(self.facts, *facts))

    def noting(self, event: Event, subject: Operand | Op | Block) -> Path:
        return self._replace(notes=Log(self.notes, Note(event, subject)))


Spots: TypeAlias = tuple[Spot, ...]
# The block arguments on a path so far: their elements, and which of those were made arbitrary.
_History: TypeAlias = dict[object, tuple[Spots, list[bool]]]


class Walker:
    """The walks for one question. A quick walker drops the conditions of past branches, so that their arms merge."""

    def __init__(self, flow: Flow, effects: Effects, solver: Solver, is_quick: bool) -> None:
        self._flow, self._effects, self._solver, self._is_quick = flow, effects, solver, is_quick
        self._steps_left = _MAX_STEPS + _STEPS_PER_OP * len(flow.ops)
        self.names = Names()
        self.integers = Integers(self.names)
        self.elements = Elements(self.names, self.integers)
        self._trips = Trips(effects, self.integers, self.elements)
        self.trusts_order = False  # whether `in_order` may be assumed of views that are not known

    def is_possible(self, path: Path) -> bool:
        return self._solver.answer(self.names.script(path.facts)) != "unsat"

    def start(self, block: Block) -> tuple[Scope, Path]:
        return self.move(Scope({}), Path(), block, None)

    def move(
        self, scope: Scope, path: Path, block: Block, kept: Block | None, is_earlier: bool = False
    ) -> tuple[Scope, Path]:
        """A moment in `block`. Its dominators down to `kept` are in the same run as in `scope`; the others are not."""
        chain = self._flow.dominators(block)
        count = chain.index(kept) + 1 if kept else 0
        moved = Scope({b: scope.runs[b] if k < count else object() for k, b in enumerate(chain)})
        for entered in chain[count:]:
            path = path.given(*self.integers.on_entry(entered, moved))
            is_again = entered is chain[count] and entered in scope.runs
            if is_again:
                first, then = (moved, scope) if is_earlier else (scope, moved)
                path = path.given(*self.integers.another_trip(entered, first, then))
            if kept and not is_earlier:
                path = path.noting(Event.REPEATS if is_again else Event.ENTERS, entered)
        return moved, path

    def spot(self, value: Value, scope: Scope, path: Path) -> tuple[Spot, Path]:
        element = self.elements.of(value, scope)
        return Spot(value, element, scope), path.given(element.exists)

    def touched(self, operand: Operand, scope: Scope, path: Path) -> tuple[Spot, Element, Path]:
        """Any element in the operand's window, and the same as a view through the window shows it."""
        spot, path = self.spot(operand.value, scope, path)
        part, is_inside = self.elements.within(spot.element, operand.window, scope)
        return spot, part, path.given(is_inside)

    def _kept(self, target: Value) -> Block | None:
        """The last dominator that passing something to `target` does not enter."""
        return target.block if target.op else self._flow.parent[target.block]

    def _cross(self, tie: Tie, spot: Spot, scope: Scope, path: Path, is_back: bool) -> tuple[Spot, Path]:
        """The same cell at the tie's other end, in `scope`."""
        operand = tie.operand
        value = operand.value if is_back else tie.target
        if tie.link is Link.SAME and (value.shape is None) == (spot.value.shape is None):
            return Spot(value, spot.element, scope), path
        new, path = self.spot(value, scope, path.given(self.elements.is_of(spot.element, spot.value, spot.scope)))
        whole, part = (new.element, spot.element) if is_back else (spot.element, new.element)
        if tie.link is Link.WINDOW:
            shown, is_shown = self.elements.within(
                whole, operand.window, scope if is_back else spot.scope, self._effects.access[operand].protects
            )
            return new, path.given(is_shown, coincide(shown, part))
        if tie.link is Link.ANY:
            return new, path.given(in_order(whole, part)) if self.trusts_order and tie.is_in_order else path
        return new, path.given(reshaped(whole, part))

    def step_back(self, step: Step, spots: Spots, path: Path) -> tuple[Spots, Path]:
        tie, spot = next((tie, spot) for tie, spot in zip(step, spots, strict=True) if tie)
        scope, guarded = self.move(spot.scope, path, tie.operand.op.block, self._kept(tie.target), is_earlier=True)
        path, earlier = path if self._is_quick else guarded, []
        for source, spot in zip(step, spots, strict=True):
            if source:
                path = (
                    path if source.operand.value in self._effects.pools else path.noting(Event.SHARES, source.operand)
                )
                spot, path = self._cross(source, spot, scope, path, is_back=True)
            earlier.append(spot)
        return tuple(earlier), path

    def back(self, goal: Goal, spots: Spots, path: Path) -> Iterator[tuple[Spots, Path]]:
        """Every way in which the spots lie in values that meet the goal."""
        pending: list[tuple[Spots, Path, _History]] = [(spots, path, {})]
        seen = set()
        while pending:
            spots, path, history = pending.pop()
            values = tuple(spot.value for spot in spots)
            # For a quick walker, the same elements mean the same facts.
            state = tuple((value, element, scope.runs.get(value.block)) for value, element, scope in spots)
            if not goal.is_reachable(values) or (self._is_quick and state in seen):
                continue
            seen.add(state)
            if goal.is_met(values):
                yield spots, path
            if settled := self._settle(max(spots, key=lambda spot: goal.age(spot.value)), spots, path, history):
                spots, path, history = settled
                pending += reversed([(*self.step_back(step, spots, path), history) for step in goal.steps(values)])

    def forward(
        self, spot: Spot, point: Point, path: Path, spare: Callable[[Operand, bool], Term]
    ) -> Iterator[tuple[Operand, Scope, Path]]:
        """Every read of the element after `point`.

        `spare` says when a use of the spot's own value does not count. It is told if the use is in the point's run.
        """
        pending: deque[tuple[Spot, Point, Path, _History, int]] = deque([(spot, point, path, {}, 0)])
        while pending:
            spot, point, path, history, depth = pending.popleft()
            uses = self._effects.needing(spot.value)
            if (len(uses) > 1 or depth & (depth - 1) == 0) and depth and not self.is_possible(path):
                continue  # along a plain chain it is enough to ask now and then
            if depth:
                if not (settled := self._settle(spot, (spot,), path, history)):
                    continue
                (spot,), path, history = settled
            for use in uses:
                for kept in self._flow.ways(point, self._effects.last_point(use), spot.value):
                    is_spared = "false" if depth else spare(use, kept is use.op.block)
                    if is_spared == "true":
                        continue
                    scope, there = self.move(spot.scope, path.given(f"(not {is_spared})"), use.op.block, kept)
                    if self._effects.access[use].reads:
                        is_read = self.elements.within(spot.element, use.window, scope)[1]
                        yield use, scope, there.given(is_read, self.elements.is_of(spot.element, spot.value, scope))
                    for later, passed in self._pass_on(use, spot._replace(scope=scope), there):
                        pending.append((later, definition(later.value), passed, history, depth + 1))

    def _pass_on(self, use: Operand, spot: Spot, path: Path) -> Iterator[tuple[Spot, Path]]:
        access = self._effects.access[use]
        if access.overwrites:
            path = path.given(f"(not {self.elements.holds(use.window, spot.element, spot.scope)})")
        if result := self._trips.result_of(use):
            if result in self._effects.needed:
                is_spared = self._trips.spare(use, spot.element, spot.scope)
                yield spot._replace(value=result), path.noting(Event.PASSES, use).given(is_spared)
            path = path._replace(followed=path.followed | {result})
        for tie in self._effects.ties[use] if access.keeps else ():
            if tie.target in self._effects.needed and tie.target not in path.followed:
                scope, there = self.move(
                    spot.scope, path.noting(Event.PASSES, use), tie.target.block, self._kept(tie.target)
                )
                yield self._cross(tie, spot, scope, there, is_back=False)

    def _keeps_order(self, value: Value) -> bool:
        """Does no view shuffle the elements of this value's buffer, on any round of a loop?"""
        members = self._effects.members[self._effects.alias_class[value]]
        return all(tie.is_in_order for member in members for tie in self._effects.sources[member])

    def _settle(self, last: Spot, spots: Spots, path: Path, history: _History) -> tuple[Spots, Path, _History] | None:
        """End walks around loops: None if all that can follow was open to the last visit here already.

        A jump leads to *any* earlier or later trip, so a round that leaves the elements as they were adds
        nothing. Elements that a round moves are made arbitrary, which covers all further rounds.
        """
        self._steps_left -= 1
        if self._steps_left < 0:
            raise Exhausted
        outer = self._flow.parent[last.value.block]
        if last.value.op or outer is None:
            return spots, path, history
        key = tuple(spot.value for spot in spots), last.scope.runs[outer]
        earlier, were_free = history.get(key, (spots, [False] * len(spots)))
        are_free = [
            was_free or (a is not b and self.is_possible(path.given(f"(not {coincide(a, b)})")))
            for was_free, (_, a, _), (_, b, _) in zip(were_free, earlier, spots, strict=True)
        ]
        if key in history and are_free == were_free:
            return None
        widened = []
        for spot, is_free in zip(spots, are_free, strict=True):
            if is_free:
                free = self.elements.any(len(spot.element.index))
                order = in_order(free, spot.element) if self.trusts_order and self._keeps_order(spot.value) else "true"
                spot, path = spot._replace(element=free), path.given(free.exists, order)._replace(is_exact=False)
            widened.append(spot)
        return tuple(widened), path, history | {key: (tuple(widened), are_free)}
