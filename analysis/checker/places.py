"""Where values are sure to lie. This spares z3 the questions whose answer is plain from the windows.

A place is a node of a tree: a root, or a window or a reshape of another place. Two values that are in scope at once
and have one place are the same cells, in the same order.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from math import gcd, inf
from typing import NamedTuple, TypeAlias

from inplace._analysis.checker.effects import Effects, Tie, reached
from inplace._analysis.checker.flow import Age, Flow, definition
from inplace._analysis.checker.windows import dimensions
from inplace._analysis.model.index import Index
from inplace._analysis.model.program import Link, Op, Operand, Storage, Value
from inplace._analysis.model.windows import Window

_GUESSES = 3  # rounds in which loops are guessed to keep their tensors where they are
_UNKNOWN_BIRTH: Age = (-1, 0)
NO_KIN: Hashable = "none"
_ALONE = "alone"  # the kin of the roots that start a buffer

Axis: TypeAlias = tuple["Place", int]  # a dimension of that place


class Span(NamedTuple):
    """The indices from `low` to `high` that differ from `sample` by a multiple of `step`."""

    low: float
    high: float
    step: int
    sample: int

    def join(self, other: Span) -> Span:
        step = gcd(self.step, other.step, self.sample - other.sample)
        return Span(min(self.low, other.low), max(self.high, other.high), step, self.sample)

    def is_apart(self, other: Span) -> bool:
        step = gcd(self.step, other.step)
        return self.high < other.low or other.high < self.low or bool(step and (self.sample - other.sample) % step)


class Hull(NamedTuple):
    """What some places have in common."""

    first: int  # of their numbers
    last: int
    spans: dict[Axis, Span]
    birth: Age  # if all their roots start a buffer that nothing else is in, the age of the oldest
    kin: Hashable

    def join(self, other: Hull) -> Hull:
        spans = {axis: span.join(other.spans[axis]) for axis, span in self.spans.items() if axis in other.spans}
        first, last, birth = min(self.first, other.first), max(self.last, other.last), min(self.birth, other.birth)
        return Hull(first, last, spans, birth, self.kin if self.kin == other.kin else NO_KIN)


@dataclass(slots=True, eq=False)
class Place:
    parent: Place | None
    spans: dict[Axis, Span]  # bounds on the indices of its cells in the places around it
    axes: tuple[tuple[Axis, int] | None, ...] = ()  # for each dimension, one that it is a constant shift of
    is_reshape: bool = False  # it is all of its parent, in row-major order
    children: dict[Hashable, Place] = field(default_factory=dict)
    root: Place = field(init=False)
    # Of a root. Two of one kin that are in scope at once are in different buffers.
    birth: Age = _UNKNOWN_BIRTH
    kin: Hashable = NO_KIN
    # It has the number `first`, and the places inside it those up to `last`.
    first: int = 0
    last: int = 0

    def __post_init__(self) -> None:
        self.root = self.parent.root if self.parent else self

    @property
    def hull(self) -> Hull:
        return Hull(self.first, self.first, self.spans, self.root.birth, self.root.kin)

    @property
    def cells(self) -> Place:
        """The same for all places that are reshapes of each other."""
        return self.parent if self.parent and self.is_reshape else self

    def outward(self) -> Iterator[Place]:
        place: Place | None = self
        while place:
            yield place
            place = place.parent

    def axis(self, dim: int) -> tuple[Axis, int]:
        return (self.axes[dim] if dim < len(self.axes) else None) or ((self, dim), 0)

    def contains(self, hull: Hull) -> bool:
        return self.first <= hull.first and hull.last <= self.last

    def is_apart(self, hull: Hull) -> bool:
        root = self.root
        if root.kin is not NO_KIN and root.kin == hull.kin and (hull.last < root.first or root.last < hull.first):
            return True
        return any(axis in hull.spans and span.is_apart(hull.spans[axis]) for axis, span in self.spans.items())

    def has_within(self, window: Window, hull: Hull) -> bool:
        """Does a constant window of this place hold all of the hull?"""
        for dim, (offset, size, stride) in enumerate(dimensions(window)):
            axis, shift = self.axis(dim)
            span = hull.spans.get(axis)
            if not (span and isinstance(offset, int) and isinstance(size, int) and stride == 1):
                return False
            if span.low < shift + offset or shift + offset + size <= span.high:
                return False
        return self.contains(hull)

    def through(self, window: Window | None) -> Place:
        """With all its dimensions, whichever a view drops."""
        if window is None:
            return self
        key = window.offsets, window.sizes, window.strides, window.in_bounds
        if key not in self.children:
            spans, axes = dict(self.spans), []
            for dim, (offset, size, stride) in enumerate(dimensions(window)):
                axis, shift = self.axis(dim)
                if span := _span(shift, offset, size, stride):
                    spans[axis] = span
                axes.append((axis, shift + offset) if isinstance(offset, int) and stride == 1 else None)
            self.children[key] = Place(self, spans, tuple(axes))
        return self.children[key]

    def reshaped(self, key: Hashable, axes: tuple[tuple[Axis, int], ...] = ()) -> Place:
        cells = self.cells
        if (key, axes) not in cells.children:
            cells.children[key, axes] = Place(cells, self.spans, axes, is_reshape=True)
        return cells.children[key, axes]


class Places:
    """Of the values of one may-alias class, and of the windows that their uses name."""

    def __init__(self, flow: Flow, effects: Effects, members: list[Value]) -> None:
        self._flow, self._effects = flow, effects
        members = sorted(members, key=lambda value: flow.position[definition(value)])
        self.of: dict[Value, Place] = {}
        self._roots: dict[Place, Value] = {}
        roots: set[Value] = set()
        for guess in range(_GUESSES + 1):
            if not (moved := self._locate(members, roots, may_guess=guess < _GUESSES)):
                break
            points = set(map(definition, moved))  # and so do their neighbours, which can then be their kin
            roots.update(value for value in members if definition(value) in points)
        self._find_kin()
        self.touched = {use: self.of[value].through(use.window) for value in members for use in effects.uses[value]}
        self.numbered = _number(list(self._roots))

    def shown(self, use: Operand) -> Place:
        """All that a use can read, or pass on."""
        access = self._effects.access[use]
        return self.touched[use] if access.link is Link.WINDOW or not access.keeps else self.of[use.value]

    def _locate(self, members: list[Value], roots: set[Value], may_guess: bool) -> set[Value]:
        """Guess that what jumps back to a loop lies where its init does. Gives the values for which that is wrong."""
        self.of, self._roots, guessed = {}, {}, list[Tie]()
        for value in members:
            ties = () if value in roots or self._effects.may_own(value) else self._effects.sources[value]
            found = [self._passed(tie) for tie in ties if tie.operand.value in self.of]
            is_guess = len(found) < len(ties)
            place = found[0] if len(set(found)) == 1 and (may_guess or not is_guess) else None
            # A root in a region is out of scope for the region's results.
            if place and self._flow.age(self._roots[place.root]) < self._flow.age(value):
                guessed += ties if is_guess else ()
            else:
                self._roots[place := Place(None, {})] = value
            self.of[value] = place
        return {tie.target for tie in guessed if self._passed(tie) is not self.of[tie.target]}

    def _passed(self, tie: Tie) -> Place | None:
        place, window = self.of[tie.operand.value], tie.operand.window
        if tie.link is Link.WINDOW:
            place = place.through(window)
            if window and window.dropped:
                kept = tuple(place.axis(dim) for dim in range(len(window.offsets)) if dim not in window.dropped)
                return place.reshaped(window.dropped, kept)
        elif tie.link is Link.RESHAPE:
            return place.reshaped(tie.target if tie.target.shape is None else tie.target.shape)
        return None if tie.link is Link.ANY else place

    def _find_kin(self) -> None:
        """Roots that are defined at once are kin if each jump gives them different roots of one kin.

        So it is with the arguments of a loop that swaps them: by induction, they may be given each other.
        """
        together: dict[Hashable, list[Value]] = defaultdict(list)
        for root, value in self._roots.items():
            if self._is_alone(value):
                root.kin, root.birth = _ALONE, self._flow.age(value)
            else:
                root.kin = definition(value)
                together[root.kin].append(value)
        grounds = [(ground, kin) for kin, some in together.items() if len(some) > 1 for ground in self._grounds(some)]
        wrong = reached([NO_KIN], grounds) if grounds else set()
        for root in (root for root in self._roots if root.kin in wrong):
            root.kin = NO_KIN

    def _grounds(self, values: list[Value]) -> Iterator[Hashable]:
        """The kin that each jump gives them, or none if it may give two of them one buffer."""
        effects = self._effects
        jumps: dict[tuple[Op, int], list[Operand]] = defaultdict(list)
        for tie in (tie for value in values for tie in effects.sources[value]):
            jumps[tie.operand.op, tie.operand.edge].append(tie.operand)
        if any(effects.storage[value] is not Storage.DERIVED for value in values):
            yield NO_KIN
        for operands in jumps.values():
            roots = [self.of[operand.value].root for operand in operands if effects.in_place(operand)]
            kins = {root.kin for root in roots}
            is_plain = len(set(operands)) == len(operands) and len(set(roots)) == len(roots) and len(kins) < 2
            yield from kins if is_plain else [NO_KIN]

    def _is_alone(self, value: Value) -> bool:
        """Does it start a buffer, and share it with no value that is defined before it or with it?"""
        effects = self._effects
        return not effects.has_sibling(value) and not any(
            effects.in_place(tie.operand)
            or sum(definition(other.target) == definition(value) for other in effects.ties[tie.operand]) > 1
            for tie in effects.sources[value]
        )


def _span(shift: int, offset: Index, size: Index, stride: Index) -> Span | None:
    step = 0 if size == 1 else abs(stride) if isinstance(stride, int) else 1
    if not isinstance(offset, int):
        step = gcd(step, 1 << 64, *(factor for _, factor in offset.terms))  # wrapping keeps only powers of two
        return Span(-inf, inf, step, shift + offset.constant) if step > 1 else None
    start = shift + offset
    if isinstance(size, int) and (size == 1 or isinstance(stride, int)):
        end = start + (size - 1) * stride if isinstance(stride, int) else start
        return Span(min(start, end), max(start, end), step, start)
    return Span(start, inf, step, start) if isinstance(stride, int) and stride > 0 else None


def _number(roots: list[Place]) -> list[Place]:
    order: list[Place] = []
    pending = roots[::-1]
    while pending:
        place = pending.pop()
        place.first = place.last = len(order)
        order.append(place)
        pending += place.children.values()
    for place in reversed(order):
        if place.parent:
            place.parent.last = max(place.parent.last, place.last)
    return order
