"""Buffers, the memrefs that show them, and what reads and writes do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple

from inplace._analysis.checker.symbolic.code import Origin
from inplace._analysis.checker.symbolic.facts import Facts
from inplace._analysis.checker.symbolic.integers import both, choice, either, equal, negation
from inplace._analysis.checker.symbolic.outcomes import Fault, Mark
from inplace._analysis.checker.symbolic.terms import Term, Value, given, make, now
from inplace._analysis.checker.values import arrays
from inplace._analysis.checker.values.arrays import Box, Index


@dataclass(slots=True, eq=False)
class Buffer:
    shape: Index
    born: int = field(default_factory=now)
    name: object = None  # if code outside can see it, the same in both programs
    is_read_only: bool = False
    is_arena: bool = True  # whether views may be carved out of it
    # A loop's memref may lie in other buffers. It is given one of its own, and a write to either spoils the other.
    overlaps: dict[View, None] = field(default_factory=dict)
    moves: bool = False
    version: Term | None = None  # of one that moves: the name of its contents at the loop's head
    is_loose: bool = False  # it may overlap a buffer without lying in it
    is_exact: bool = True  # wherever it overlaps a view, it is that view
    aliases: list[Pointer] = field(default_factory=list)  # memory that the caller may have passed for this too
    is_unranked: bool = False  # an argument that has no elements until it is given a layout. It is taken for a row.
    foreign: Term | None = None  # the result of an external function that it is, if that may still use it

    @property
    def is_derived(self) -> bool:
        """Does it stand for a memref that may lie in other buffers?"""
        return self.foreign is None and (self.moves or self.is_loose)


class View(NamedTuple):
    buffer: Buffer
    shape: Index
    path: tuple[tuple[str, Any], ...] = ()  # each has a key of `_THROUGH`, and how it is applied

    def then(self, kind: str, how: Any) -> View:
        shape = how if kind == "reshape" else tuple(self.shape[dim] for dim in how) if kind == "permute" else how[1]
        if how == (arrays.whole(self.shape) if kind == "slice" else self.shape) and kind in ("slice", "reshape"):
            return self
        return View(self.buffer, shape, (*self.path, (kind, how)))

    def passes(self, kind: str) -> bool:
        return any(step[0] == kind for step in self.path)

    def read(self, contents: Term) -> Term:
        for kind, how in self.path:
            contents = _THROUGH[kind](contents, how)
        return contents

    def written(self, contents: Term, array: Term) -> Term:
        levels = [contents]
        for kind, how in self.path[:-1]:
            levels.append(_THROUGH[kind](levels[-1], how))
        array = arrays.resized(array, self.shape)
        for (kind, how), outer in reversed(list(zip(self.path, levels, strict=False))):
            if kind == "slice":
                array = arrays.updated(outer, how, array)
            elif kind == "reshape":
                array = arrays.reshaped(array, outer.shape)
            elif kind == "spread":
                array = arrays.scattered(outer, how, array)
            else:
                array = arrays.permuted(array, arrays.inverse(how))
        return array

    def locate(self, index: Index) -> Index:
        """In the buffer."""
        views = [View(self.buffer, self.buffer.shape)]
        for kind, how in self.path:
            views.append(View(self.buffer, views[-1].then(kind, how).shape))
        for (kind, how), outer, inner in reversed(list(zip(self.path, views, views[1:], strict=False))):
            if kind == "slice":
                index = arrays.placed(how, index)
            elif kind == "spread":
                index = arrays.spread_to(how, index)
            elif kind == "row":
                index = tuple(anything(0) for _ in outer.shape)
            elif kind == "reshape":
                index = arrays.reindexed(index, inner.shape, outer.shape)
            else:
                index = tuple(index[dim] for dim in arrays.inverse(how))
        return index


_THROUGH: dict[str, Any] = {
    "slice": arrays.sliced,
    "reshape": arrays.reshaped,
    "permute": arrays.permuted,
    "spread": arrays.spread,
    "row": lambda array, how: arrays.filled(how[1], how[0]),  # what lies between a memref's elements is not known
}


@dataclass(slots=True, eq=False)
class Pointer:
    """A memref: one of some views, each under a condition. It remembers the memrefs that it was made from."""

    choices: tuple[tuple[Value, View], ...]
    shape: Index
    parents: tuple[Pointer, ...] = ()
    born: int = field(default_factory=now)
    base_of: Pointer | None = None  # it stands for the allocation under that, and shows nothing

    @classmethod
    def to(cls, buffer: Buffer) -> Pointer:
        return cls(((1, View(buffer, buffer.shape)),), buffer.shape)

    def then(self, kind: str, how: Any) -> Pointer:
        choices = tuple((condition, view.then(kind, how)) for condition, view in self.choices)
        shape = View(self.choices[0][1].buffer, self.shape).then(kind, how).shape
        return self if choices == self.choices and shape == self.shape else Pointer(choices, shape, (self,))

    def base(self) -> Pointer:
        return Pointer(self.choices, (), (self,), base_of=self)

    def sliced(self, window: Box) -> Pointer:
        return self.then("slice", arrays.box(*window))

    def possible(self, facts: Facts) -> list[tuple[Value, View]]:
        if len(self.choices) == 1:
            return [(1, self.choices[0][1])]
        kept = [pair for pair in self.choices if facts.decide(pair[0]) is not False]
        return kept if len(kept) > 1 else [(1, (kept or self.choices)[0][1])]

    def made_before(self, time: int) -> list[Pointer]:
        """The last memrefs of that age from which this one was made."""
        pending, found = [self], []
        seen = {self}
        for pointer in pending:
            if pointer.born < time:
                found.append(pointer)
            else:
                pending += [parent for parent in pointer.parents if parent not in seen]
                seen.update(pointer.parents)
        return found


def choose_pointer(condition: Value, a: Pointer, b: Pointer) -> Pointer:
    if isinstance(condition, int) or a.choices == b.choices:
        return a if condition else b
    conditions: dict[View, list[Value]] = {}
    for holds, side in ((condition, a), (negation(condition), b)):
        for inner, view in side.choices:
            conditions.setdefault(view, []).append(both(holds, inner))
    choices = tuple((holds, view) for view, each in conditions.items() if (holds := either(*each)) != 0)
    shape = tuple(choice(condition, m, n) for m, n in zip(a.shape, b.shape, strict=True))
    return Pointer(choices, shape, (a, b), base_of=Pointer(choices, shape) if a.base_of or b.base_of else None)


class Access(NamedTuple):
    pointer: Pointer
    writes: bool
    facts: Facts
    origin: Origin
    is_atomic: bool = False


@dataclass(slots=True)
class Log:
    """What the body of a loop or a payload does to memory."""

    accesses: list[Access] = field(default_factory=list)
    spoiled: dict[tuple[View, Value], Term] = field(default_factory=dict)


def wrong(kind: str | None, message: str, *marks: Mark) -> Term:
    """A value that equals no other. If it is looked at, this is why the programs differ, or may."""
    return make("wrong", Fault(kind, message, marks))


def anything(low: float = -inf) -> Term:
    return given(now(), low)


@dataclass(slots=True)
class State:
    contents: dict[Buffer, Term]
    trace: Value  # the effects so far
    facts: Facts
    guard: Value = 1  # when control gets here, if it enters the region

    def copy(self) -> State:
        return State(dict(self.contents), self.trace, self.facts, self.guard)

    def new(self, array: Term, **traits: Any) -> Pointer:
        buffer = Buffer(array.shape, **traits)
        self.contents[buffer] = array
        return Pointer.to(buffer)

    def read(self, pointer: Pointer) -> Term:
        *others, (_, last) = pointer.possible(self.facts)
        array = last.read(self.contents[last.buffer])
        for condition, view in reversed(others):
            array = arrays.chosen(condition, view.read(self.contents[view.buffer]), array)
        return array

    def put(self, pointer: Pointer, array: Term) -> list[tuple[Value, View]]:
        """With no regard for what else lies there. It gives the views whose contents have changed."""
        changed = []
        for condition, view in pointer.possible(self.facts):
            old = self.contents[view.buffer]
            if (new := view.written(old, array)) is not old:
                self.contents[view.buffer] = arrays.chosen(condition, new, old)
                changed.append((condition, view))
        return changed

    def spoil(self, views: Mapping[tuple[View, Value], Term]) -> None:
        """Each under its condition."""
        for (view, condition), value in views.items():
            if view.buffer in self.contents:
                view = everything(view.buffer) if view.passes("spread") or view.passes("row") else view
                old = self.contents[view.buffer]
                new = arrays.filled(view.shape if view.path else old.shape, value)
                self.contents[view.buffer] = arrays.chosen(condition, view.written(old, new) if view.path else new, old)

    def trap(self, condition: Value, why: Term) -> None:
        """From here on the program may do anything."""
        self.trace = choice(condition, make("trap", self.trace, why), self.trace)


def everything(buffer: Buffer) -> View:
    """For saying what overlaps. It has no shape, since that of a loop's buffer changes."""
    return View(buffer, ())


def link(buffer: Buffer, view: View) -> bool:
    """Let the two overlap. Say whether that is news."""
    view = view if view.path else everything(view.buffer)
    is_new = view not in buffer.overlaps
    buffer.overlaps[view] = view.buffer.overlaps[everything(buffer)] = None
    return is_new


def is_one_buffer(a: Buffer, b: Buffer) -> Value:
    """The condition that the two are one allocation, or one view of an arena."""
    if a is b or not may_share(a, b):
        return int(a is b)
    return equal(*(make("layout", each.version) if each.moves else each.born for each in (a, b)))


def sharing(a: Buffer, b: Buffer) -> Value:
    """Unless this holds, the two do not overlap."""
    return int(may_share(a, b)) if a.is_loose or b.is_loose else is_one_buffer(a, b)


def may_share(a: Buffer, b: Buffer) -> bool:
    return a is b or any(view.buffer is b for view in a.overlaps)


def merged(states: Sequence[State], conditions: Sequence[Value], facts: Facts) -> State:
    """The last state is the one that holds if no condition does."""
    result = states[-1]
    for state, condition in zip(states[-2::-1], conditions[-2::-1], strict=True):
        contents = result.contents
        for buffer, array in state.contents.items():
            if contents.setdefault(buffer, array) is not array:
                contents[buffer] = arrays.chosen(condition, array, contents[buffer])
        result.trace = choice(condition, state.trace, result.trace)
    result.guard = either(*[state.guard for state in states])
    result.facts = facts.given(result.guard)
    return result
