"""A loop as a term: what changes from trip to trip becomes a variable, and one trip is run on those.

Which values change is found by trial. At first none is taken to; each run of the trip adds those that did, until it
adds none. Memory changes by the memrefs from outside through which it is written, so the rest of a buffer stays known.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations, product
from math import inf
from typing import Any, NamedTuple

from inplace._analysis.checker.symbolic.code import Origin
from inplace._analysis.checker.symbolic.facts import Facts, atoms_of
from inplace._analysis.checker.symbolic.integers import both, either
from inplace._analysis.checker.symbolic.outcomes import doubt
from inplace._analysis.checker.symbolic.terms import Term, Value, builds, free_in, make, now, variable
from inplace._analysis.checker.values import arrays
from inplace._analysis.checker.values.accesses import Known
from inplace._analysis.checker.values.memory import Buffer, Log, Pointer, State, View, everything, link, sharing
from inplace._analysis.checker.values.steps import Steps

_MAX_RUNS = 40


class Trip(NamedTuple):
    """It is made if `happens`, and then leaves these."""

    happens: Value
    values: Sequence[Known]
    state: State


@builds("final")
def final(loop: Term, position: int, low: float) -> Term:
    return make("final", loop, position, low, low=low)


class Induction:
    def __init__(self, steps: Steps, level: int, origin: Origin, inits: Sequence[Known], before: State) -> None:
        self._steps, self._level, self._origin, self._inits, self._before = steps, level, origin, inits, before
        self.start, self.trip, self.log = now(), variable(("trip", level), 0), Log()
        self._changing: dict[
            tuple[Any, ...], None
        ] = {}  # ("value", k), ("size", k, dim), ("memory", pointer), ("trace",)
        self._own: dict[int, Buffer] = {}  # for each memref that moves
        self._spoiled: dict[tuple[View, Value], Term] = {}

    def run(self, trip: Callable[[list[Known], State], Trip]) -> tuple[list[Known], State]:
        """The values and the state at the head, when no trip follows."""
        outer = self._steps.log
        try:
            for _ in range(_MAX_RUNS):
                names = {key: variable(("state", self._level, k), _low(key)) for k, key in enumerate(self._changing)}
                values, state = self._at_head(names)
                current = self._observe(values, state, names)
                self.log = self._steps.log = Log()
                after = trip(values, state.copy())
                if not self._learn(values, state, after):
                    break
            else:
                raise doubt(self._origin, "the checker cannot tell what this loop changes")
        finally:
            self._steps.log = outer
        if outer is not None:
            outer.accesses += self.log.accesses
            outer.spoiled |= self.log.spoiled
        first, following = self._observe(self._inits, self._before), self._observe(after.values, after.state)
        term = arrays.loop((self.trip, *names.values()), after.happens, first, current, following)
        return self._at_head({key: final(term, k, _low(key)) for k, key in enumerate(names)})

    def _at_head(self, names: dict[tuple[Any, ...], Term]) -> tuple[list[Known], State]:
        state, values = self._before.copy(), list(self._inits)
        state.trace = names.get(("trace",), state.trace)
        state.spoil(self._spoiled)
        for key, name in names.items():
            if key[0] == "memory":
                state.put(key[1], arrays.named(name, key[1].shape))
            elif key[0] == "value":
                values[key[1]] = self._value(key[1], name, names, state)
        return values, state

    def _value(self, k: int, name: Term, names: dict[tuple[Any, ...], Term], state: State) -> Known:
        init: Any = self._inits[k]
        if not hasattr(init, "shape"):
            return name
        array = arrays.named(name, tuple(names.get(("size", k, dim), size) for dim, size in enumerate(init.shape)))
        if k not in self._own:
            return array
        self._own[k].shape, state.contents[self._own[k]] = array.shape, array
        self._own[k].version = name
        return Pointer.to(self._own[k])

    def _observe(
        self, values: Sequence[Any], state: State, names: dict[tuple[Any, ...], Term] | None = None
    ) -> tuple[Value, ...]:
        found: list[Value] = []
        for key in self._changing:
            if key[0] == "memory":
                found.append(arrays.named(names[key], key[1].shape) if names else state.read(key[1]))
            elif key[0] == "trace":
                found.append(state.trace)
            else:
                value = values[key[1]] if key[0] == "value" else values[key[1]].shape[key[2]]
                found.append(state.read(value) if isinstance(value, Pointer) else value)
        return tuple(found)

    def _learn(self, values: Sequence[Any], state: State, after: Trip) -> bool:
        """Say whether the trip changed anything that was taken to stay."""
        known = (
            list(self._changing),
            len(self._spoiled),
            [(each.is_exact, each.is_loose) for each in self._own.values()],
        )
        if after.state.trace != state.trace:
            self._changing["trace",] = None
        for k, (old, new) in enumerate(zip(values, after.values, strict=True)):
            self._learn_value(k, old, new)
        for access in self.log.accesses:
            for pointer in access.pointer.made_before(self.start) if access.writes else ():
                self._learn_memory(pointer)
        for (view, condition), why in self.log.spoiled.items():
            if view.buffer.born < self.start:
                is_lasting = not self._varies(condition) and not any(
                    self._is_new(atom) for atom in atoms_of([condition])
                )
                self._spoiled.setdefault((self._lasting(view), condition if is_lasting else 1), why)
        has_new_links = self._learn_overlaps(after.values)
        exact = [(each.is_exact, each.is_loose) for each in self._own.values()]
        return has_new_links or known != (list(self._changing), len(self._spoiled), exact)

    def _learn_value(self, k: int, old: Any, new: Any) -> None:
        if old.choices == new.choices if isinstance(old, Pointer) else old == new:
            return
        self._changing["value", k] = None
        if isinstance(old, Pointer) and k not in self._own:
            self._own[k] = Buffer(old.shape, is_arena=False, moves=True)
        if len(getattr(old, "shape", ())) != len(getattr(new, "shape", ())):
            raise doubt(self._origin, "this loop changes a rank")
        for dim, size in enumerate(getattr(old, "shape", ())):
            if size != new.shape[dim]:
                self._changing["size", k, dim] = None

    def _learn_memory(self, pointer: Pointer) -> None:
        """A memref stands for all that were made from it."""
        written = [key[1] for key in self._changing if key[0] == "memory"]
        if not any(_shows(other, pointer) for other in written):
            for other in written:
                if _shows(pointer, other):
                    del self._changing["memory", other]
            self._changing["memory", pointer] = None

    def _learn_overlaps(self, following: Sequence[Any]) -> bool:
        """On the next trip a memref lies where the one that is passed to it lies on this one."""
        links = []
        passed: list[Sequence[Any]] = [self._inits, following]
        for sources in passed:
            views = {k: [view for _, view in sources[k].choices] for k in self._own}
            for k, buffer in self._own.items():
                for view in views[k]:
                    if view.buffer.foreign or view.buffer.is_unranked:
                        raise doubt(self._origin, "this loop carries a memref that may lie anywhere")
                    places = [view, *view.buffer.overlaps]
                    links += [(buffer, self._lasting(place)) for place in places if place.buffer.born < self.start]
                    buffer.is_loose |= view.buffer.is_loose
                    is_part_of_moving = bool(view.path) and view.buffer.moves
                    buffer.is_exact &= view.buffer.is_exact and not is_part_of_moving and self._lasting(view) == view
            for j, k in combinations(self._own, 2):
                pairs = product(sources[j].choices, sources[k].choices)
                meet = either(*[both(x, y, sharing(a.buffer, b.buffer)) for (x, a), (y, b) in pairs])
                if self._steps.oracle.possible(Facts(), meet) != "unsat":
                    links.append((self._own[j], everything(self._own[k])))
                    self._own[j].is_exact = self._own[k].is_exact = False
        return any([link(buffer, view) for buffer, view in links])  # noqa: C419

    def _lasting(self, view: View) -> View:
        """A window that depends on the trip is another on the next, so all of its buffer stands for it."""
        return everything(view.buffer) if self._varies(view.path) else view

    def _is_new(self, atom: Term) -> bool:
        """Each run of the trip makes another such unknown."""
        return atom.op in ("given", "layout") and isinstance(atom.args[0], int) and atom.args[0] > self.start

    def _varies(self, part: object) -> bool:
        return any(name.args[0][1] >= self._level for name in free_in((part,)))


def _low(key: tuple[Any, ...]) -> float:
    return 0 if key[0] == "size" else -inf


def _shows(outer: Pointer, inner: Pointer) -> bool:
    """Is each view of the inner memref made from that of the outer?"""
    return len(outer.choices) == len(inner.choices) and all(
        holds == same and part.buffer is view.buffer and part.path[: len(view.path)] == view.path
        for (holds, view), (same, part) in zip(outer.choices, inner.choices, strict=True)
    )
