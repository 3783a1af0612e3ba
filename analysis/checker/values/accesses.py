"""What ops require of their operands, and what their reads and writes do besides moving elements."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from inplace._analysis.checker.symbolic import integers
from inplace._analysis.checker.symbolic.code import Origin, Step
from inplace._analysis.checker.symbolic.facts import Oracle
from inplace._analysis.checker.symbolic.integers import both, choice, either, equal, negation
from inplace._analysis.checker.symbolic.outcomes import Exactness, Mark, doubt
from inplace._analysis.checker.symbolic.terms import Term, Value, make
from inplace._analysis.checker.values import arrays, hazards
from inplace._analysis.checker.values.arrays import Box
from inplace._analysis.checker.values.hazards import Hazard, Walk
from inplace._analysis.checker.values.memory import (
    Access,
    Buffer,
    Log,
    Pointer,
    State,
    View,
    sharing,
    wrong,
)
from inplace._analysis.checker.values.promises import Promises

Known: TypeAlias = Value | Pointer


@dataclass(frozen=True)
class Reading:
    """How a program is to be taken."""

    is_original: bool  # the other has had its memory checked, so each view of an arena is a buffer of its own
    hides_writes: bool
    comparisons: Mapping[Step, Exactness] = field(default_factory=dict)  # of addresses


class Accesses:
    def __init__(self, oracle: Oracle, reading: Reading, promises: Promises) -> None:
        self.oracle, self.reading, self._promises = oracle, reading, promises
        self.log: Log | None = None
        self.races: dict[
            tuple[Origin, Buffer], Term
        ] = {}  # the reads of what another thread writes, and what they give

    def require(self, state: State, condition: Value, what: str, origin: Origin, is_strict: bool = False) -> None:
        """The op is invalid unless the condition holds. `what` says what it then has."""
        if condition == 1:
            return
        if self.reading.is_original and condition != 0:
            self._promises.add(state.facts, condition)
        elif condition == 0 or self._promises.may_break(state.facts, condition, is_strict):
            message = f"{origin.name} {'may have' if condition else 'has'} {what}"
            state.trap(negation(condition), wrong(None if condition else "invalid", message, Mark(origin, "here")))

    def require_equal(self, state: State, these: Sequence[Value], those: Sequence[Value], origin: Origin) -> None:
        if tuple(these) != tuple(those):
            self.require(state, both(*map(equal, these, those)), "sizes that do not agree", origin)

    def require_sizes(self, state: State, sizes: Sequence[Value], origin: Origin) -> None:
        self.require(state, both(*map(integers.nonnegative, sizes)), "a negative size", origin)

    def _require_distinct(self, state: State, holds: Value, window: Box, origin: Origin) -> None:
        """Of a window that is written."""
        for size, stride in zip(*window[1:], strict=True):
            if stride != 1:
                repeats = both(holds, integers.zero(stride), integers.less(1, size))
                self.require(state, negation(repeats), "a destination that repeats an element", origin, is_strict=True)

    # Memory

    def read(self, state: State, value: Any, origin: Origin, is_atomic: bool = False) -> Any:
        """A memref's contents. Anything else is itself."""
        if not isinstance(value, Pointer):
            return value
        self._note(state, value, False, origin, is_atomic)
        return self.contents(state, value, origin)

    def contents(self, state: State, pointer: Pointer, origin: Origin) -> Term:
        array = state.read(pointer)
        for holds, view in pointer.possible(state.facts) if self.races else ():
            if race := self.races.get((origin, view.buffer)):
                array = arrays.chosen(holds, arrays.filled(array.shape, race), array)
        return array

    def _note(self, state: State, pointer: Pointer, writes: bool, origin: Origin, is_atomic: bool = False) -> None:
        if pointer.base_of:
            raise doubt(origin, f"{origin.name} accesses the base of a memref")
        if self.log is not None:
            self.log.accesses.append(Access(pointer, writes, state.facts, origin, is_atomic))

    def write(self, state: State, pointer: Pointer, array: Term, origin: Origin, is_atomic: bool = False) -> None:
        self._note(state, pointer, True, origin, is_atomic)
        here = Mark(origin, "written here")
        self._require_writable(pointer, origin)
        for holds, view in pointer.possible(state.facts):
            self._trap_read_only(state, both(holds, 0 not in view.shape), view.buffer, here)
            for window in (how for kind, how in view.path if kind == "slice"):
                self._require_distinct(state, holds, window, origin)
        for condition, view in state.put(pointer, array):
            buffer = view.buffer
            if buffer.overlaps:
                why = wrong(None, f"{origin.name} may overwrite, through another memref, what is read later", here)
                self.spoil(
                    state, {(other, both(condition, sharing(buffer, other.buffer))): why for other in buffer.overlaps}
                )
            self._show_write(state, condition, buffer, origin)
            for alias in buffer.aliases:
                self._write_behind(state, alias, condition, buffer, origin)

    def _trap_read_only(self, state: State, condition: Value, buffer: Buffer, here: Mark) -> None:
        """A constant's page is protected, so even a write that changes nothing is a fault."""
        name = here.origin.name
        if buffer.is_read_only:
            state.trap(condition, wrong("read-only", f"{name} writes to read-only memory", here))
        if fixed := [sharing(buffer, other.buffer) for other in buffer.overlaps if other.buffer.is_read_only]:
            state.trap(both(condition, either(*fixed)), wrong(None, f"{name} may write to read-only memory", here))

    def replace(self, state: State, pointer: Pointer, array: Term, origin: Origin) -> None:
        """With no regard for what else lies there."""
        self._note(state, pointer, True, origin, True)
        state.put(pointer, array)

    def _show_write(self, state: State, condition: Value, buffer: Buffer, origin: Origin) -> None:
        """Code outside may look at memory that it has handed out, so a write to that is an effect."""
        if buffer.foreign is not None:
            effect = make("effect", state.trace, "foreign", (buffer.foreign, state.contents[buffer]))
            state.trace = choice(condition, effect, state.trace)
        elif buffer.is_derived and any(view.buffer.foreign for view in buffer.overlaps):
            raise doubt(origin, f"{origin.name} may write to memory that an external function has given")

    def _require_writable(self, pointer: Pointer, origin: Origin) -> None:
        if any(view.passes("row") for _, view in pointer.choices):
            raise doubt(origin, f"{origin.name} may write between the elements of a memref")

    def spoil(self, state: State, views: dict[tuple[View, Value], Term]) -> None:
        state.spoil(views)
        if self.log is not None:
            self.log.spoiled.update(views)

    def _write_behind(self, state: State, alias: Pointer, condition: Value, written: Buffer, origin: Origin) -> None:
        """However the caller has laid the two out, what one holds now follows from what both do."""
        old = state.read(alias)
        new = arrays.named(make("behind", old, state.contents[written], written.name), old.shape)
        state.put(alias, arrays.chosen(condition, new, old))
        why = wrong(None, f"{origin.name} may overwrite, through an argument, what is read later", Mark(origin, "here"))
        self.spoil(state, {(view, 1): why for view in alias.choices[0][1].buffer.overlaps})
        if self.log is not None:
            self.log.accesses.append(Access(alias, True, state.facts.given(0), origin))

    def unless_hazard(self, found: Sequence[Hazard], array: Term, origin: Origin) -> Term:
        if not found:
            return array
        condition, is_sure = hazards.any_of(found)
        message = f"{origin.name} {'overwrites' if is_sure else 'may overwrite'} elements that it has yet to use"
        why = wrong("conflict" if is_sure else None, message, Mark(origin, "here"))
        return arrays.chosen(condition, arrays.filled(array.shape, why), array)

    def trap_overlap(
        self, state: State, written: Pointer, other: Pointer, origin: Origin, in_step: bool = False
    ) -> None:
        in_step = in_step and written.shape == other.shape
        walks = Walk(written, tuple), Walk(other, tuple if in_step else None)
        for condition, _ in hazards.within_op(self.oracle, state.facts, written.shape, *walks, in_step, in_step):
            message = f"{origin.name} may write a buffer that it is also given as another argument"
            state.trap(condition, wrong(None, message, Mark(origin, "here")))

    def beside(self, array: Term, target: Pointer, others: Sequence[Any]) -> Term:
        """What an op writes depends on how its caller has laid out the memory that it uses meanwhile."""
        aliases = {alias.choices[0][1].buffer for _, view in target.choices for alias in view.buffer.aliases}
        views = [view for other in others if isinstance(other, Pointer) for _, view in other.choices]
        names = tuple(view.buffer.name for view in views if view.buffer in aliases)
        return arrays.named(make("behind", array, names), array.shape) if names else array
