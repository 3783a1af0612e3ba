"""What the steps that hold no region and call nothing compute."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass
from itertools import product as every_index
from typing import Any, TypeAlias

from inplace._analysis.checker.symbolic import integers
from inplace._analysis.checker.symbolic.code import Contents, Global, Kind, Origin, Sort, Step, Type, thirds
from inplace._analysis.checker.symbolic.facts import Oracle
from inplace._analysis.checker.symbolic.integers import both, choice, either, equal, multiply, negation, product, truth
from inplace._analysis.checker.symbolic.outcomes import Mark, doubt
from inplace._analysis.checker.symbolic.terms import Term, Value, builds, given, make, now
from inplace._analysis.checker.values import arrays, hazards
from inplace._analysis.checker.values.arrays import Box, Index
from inplace._analysis.checker.values.hazards import Hazard, Walk
from inplace._analysis.checker.values.memory import (
    Access,
    Buffer,
    Log,
    Pointer,
    State,
    View,
    choose_pointer,
    everything,
    is_one_buffer,
    link,
    sharing,
    wrong,
)
from inplace._analysis.checker.values.promises import Promises

Known: TypeAlias = Value | Pointer
_DIVISIONS = ("divs", "divu", "rems", "remu", "floordiv", "ceildiv", "ceildivu")
_MAX_CHOICES = 64  # of views that one memref may be


@dataclass(frozen=True)
class Reading:
    """How a program is to be taken."""

    is_original: bool
    is_memory_proved: bool  # so its frees do no harm, and each view of an arena is a buffer of its own
    hides_writes: bool
    identities: Container[Step] = ()  # the comparisons of addresses that are equal just for one buffer


def choose(condition: Value, a: Any, b: Any, origin: Origin) -> Known:
    if a is b:
        return a  # type: ignore[no-any-return]
    if hasattr(a, "shape") != hasattr(b, "shape") or len(getattr(a, "shape", ())) != len(getattr(b, "shape", ())):
        raise doubt(origin, "values of different ranks meet")
    if not isinstance(a, Pointer):
        return choice(condition, a, b)
    pointer = choose_pointer(condition, a, b)
    if len(pointer.choices) > _MAX_CHOICES:
        raise doubt(origin, "there are too many ways in which a memref may lie")
    return pointer


def constant(contents: Contents, type_: Type) -> Value:
    def scalar(value: Hashable) -> Value:
        return value if isinstance(value, int) else make("constant", value)

    if type_.shape is None:
        return scalar(contents.key)
    shape = tuple(size or 0 for size in type_.shape)
    if contents.elements is None:
        return arrays.named(make("constant", contents.key), shape)
    array = arrays.filled(shape, scalar(contents.elements[0]))
    for value, index in list(zip(contents.elements, every_index(*map(range, shape)), strict=False))[1:]:
        array = arrays.updated(array, _one(index), arrays.filled([1] * len(index), scalar(value)))
    return array


@builds("size")
def size_of(name: Value, dim: int) -> Term:
    return make("size", name, dim, low=0)


def opaque(name: Term, type_: Type, origin: Origin, like: Index | None = None) -> Term:
    """The value of that name. What the type leaves open of its shape is as in `like`, or follows from the name."""
    if type_.sort not in (Sort.ARRAY, Sort.BUFFER):
        return name
    if type_.shape is None:
        raise doubt(origin, f"{origin.name} deals with something of unknown rank")
    dims = enumerate(type_.shape)
    return arrays.named(name, tuple(n if n is not None else like[k] if like else size_of(name, k) for k, n in dims))


def divides(step: Step) -> bool:
    return step.kind is Kind.INTEGER and step.data[0] in _DIVISIONS


def _one(index: Sequence[Value]) -> Box:
    return arrays.box(index, [1] * len(index))


class Steps:
    def __init__(self, oracle: Oracle, reading: Reading, promises: Promises) -> None:
        self.oracle, self.reading, self._promises = oracle, reading, promises
        self.log: Log | None = None
        self.globals: dict[Global, Pointer] = {}
        self.addresses: dict[Value, Pointer] = {}
        self.layouts: dict[Pointer, tuple[Value, list[Value]]] = {}  # of those whose metadata was asked for
        self.table: dict[Kind, Callable[[State, Step, list[Any]], Sequence[Known] | None]] = {
            kind: getattr(self, name) for kind in Kind if hasattr(self, name := f"_{kind.name.lower()}")
        }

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
        return state.read(value)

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
            for window in (how for kind, how in view.path if kind == "slice"):
                self._require_distinct(state, holds, window, origin)
        for condition, view in state.put(pointer, array):
            buffer = view.buffer
            if buffer.is_read_only:
                state.trap(condition, wrong("read-only", f"{origin.name} writes to read-only memory", here))
            if fixed := [sharing(buffer, other.buffer) for other in buffer.overlaps if other.buffer.is_read_only]:
                state.trap(
                    both(condition, either(*fixed)), wrong(None, f"{origin.name} may write to read-only memory", here)
                )
            if buffer.overlaps:
                why = wrong(None, f"{origin.name} may overwrite, through another memref, what is read later", here)
                self.spoil(
                    state, {(other, both(condition, sharing(buffer, other.buffer))): why for other in buffer.overlaps}
                )
            for alias in buffer.aliases:
                self._write_behind(state, alias, condition, buffer, origin)

    def _require_writable(self, pointer: Pointer, origin: Origin) -> None:
        if any(kind == "spread" for _, view in pointer.choices for kind, _ in view.path):
            raise doubt(origin, f"{origin.name} writes through a memref whose elements may overlap")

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

    def trap_overlap(self, state: State, written: Pointer, other: Pointer, origin: Origin) -> None:
        walk = Walk(written, lambda index: index)
        for condition, _ in hazards.within_op(self.oracle, state.facts, written.shape, walk, Walk(other), False, False):
            message = f"{origin.name} may write a buffer that it is also given as another argument"
            state.trap(condition, wrong(None, message, Mark(origin, "here")))

    def beside(self, array: Term, target: Pointer, others: Sequence[Any]) -> Term:
        """What an op writes depends on how its caller has laid out the memory that it uses meanwhile."""
        aliases = {alias.choices[0][1].buffer for _, view in target.choices for alias in view.buffer.aliases}
        views = [view for other in others if isinstance(other, Pointer) for _, view in other.choices]
        names = tuple(view.buffer.name for view in views if view.buffer in aliases)
        return arrays.named(make("behind", array, names), array.shape) if names else array

    # Scalars

    def _unknown(self, state: State, step: Step, values: list[Any]) -> None:
        raise doubt(step.origin, step.data)

    def _pure(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        like = getattr(values[0], "shape", None) if values else None
        return [
            opaque(
                make("apply", step.data, k, tuple(values)),
                result.type,
                step.origin,
                like if like and len(like) == len(result.type.shape or ()) else None,
            )
            for k, result in enumerate(step.results)
        ]

    def _effect(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        state.trace = effect = make("effect", state.trace, step.data, tuple(values))
        return [opaque(make("result", effect, k), result.type, step.origin) for k, result in enumerate(step.results)]

    def _integer(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        if divides(step):
            self.require(state, negation(integers.zero(values[1])), "a divisor of 0", step.origin)
        if step in self.reading.identities and all(value in self.addresses for value in values):
            pairs = list(every_index(*(self.addresses[value].choices for value in values)))
            if not any(view.buffer.is_loose for pair in pairs for _, view in pair):
                is_same = either(*[both(x, y, is_one_buffer(a.buffer, b.buffer)) for (x, a), (y, b) in pairs])
                return [is_same if step.data[0] == "eq" else negation(is_same)]
        return [integers.compute(step.data[0], values, step.results[0].type, step.data[1])]

    def _affine(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        return [integers.affine(step.data, values)]

    def _select(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        return [choose(truth(values[0]), values[1], values[2], step.origin)]

    def _constant(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        return [constant(step.data, step.results[0].type)]

    def _dim(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        shaped, dim = values
        size: Value = arrays.undefined()
        for k in range(len(shaped.shape)):
            size = choice(equal(dim, k), shaped.shape[k], size) if k else shaped.shape[k]
        return [size]

    def _address(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        self.addresses[address := make("layout", now())] = values[0]
        return [address]

    # Buffers

    def _new(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        self.require_sizes(state, values, step.origin)
        array = arrays.filled(values, arrays.undefined())
        return [state.new(array) if step.data else array]

    def _global(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        return [self.globals[step.data]]

    def _free(self, state: State, step: Step, values: list[Any]) -> None:
        pointer = values[0]
        if isinstance(pointer, Pointer) and not (self.reading.is_original or self.reading.is_memory_proved):
            why = wrong(None, "a buffer may be read after its free", Mark(step.origin, "freed here"))
            buffers = [view.buffer for _, view in pointer.possible(state.facts)]
            views = [view for buffer in buffers for view in (everything(buffer), *buffer.overlaps)]
            self.spoil(state, {(view, 1): why for view in views if view.buffer.name is None})

    def _carve(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        source, _, *shape = values
        buffers = [view.buffer for _, view in source.choices]
        if not all(buffer.is_arena for buffer in buffers):
            raise doubt(step.origin, f"{step.origin.name} shows memory that others see as bytes")
        why = wrong(None, "bytes are written as one type and read as another", Mark(step.origin, "here"))
        if self.reading.is_memory_proved:
            self.spoil(state, {(everything(buffer), 1): why for buffer in buffers})
            return [state.new(arrays.filled(shape, arrays.undefined()))]
        pointer = state.new(arrays.filled(shape, why), is_exact=False, is_loose=True)
        for view in [view for buffer in buffers for view in (everything(buffer), *buffer.overlaps)]:
            link(pointer.choices[0][1].buffer, view)
        return [pointer]

    def _read(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        return [self.read(state, values[0], step.origin)]

    def _lend(self, state: State, step: Step, values: list[Any]) -> None:
        if step.data and not self.reading.hides_writes:
            return
        array = arrays.lent(state.read(values[0]))
        if self.reading.hides_writes:
            message = "what is materialized may reach this memref in ways that the checker cannot follow"
            array = arrays.filled(array.shape, wrong(None, message, Mark(step.origin, "here")))
        self._require_writable(values[0], step.origin)
        self._note(state, values[0], True, step.origin, True)
        state.put(values[0], array)

    def _write(self, state: State, step: Step, values: list[Any]) -> None:
        source, target = values
        self.require_equal(state, source.shape, target.shape, step.origin)
        array = self.read(state, source, step.origin)
        if isinstance(source, Pointer):
            write, read = Walk(target, lambda index: index), Walk(source, lambda index: index)
            found = list(hazards.within_op(self.oracle, state.facts, target.shape, write, read, True, True))
            array = self.beside(self.unless_hazard(found, array, step.origin), target, [source])
        self.write(state, target, array, step.origin)

    # Views

    def _window(self, state: State, step: Step, shaped: Any, window: Box) -> Box:
        is_inside = negation(integers.leaves_bounds(window, shaped.shape))
        self.require(state, is_inside, "a place outside its operand", step.origin)
        if self.reading.is_original:
            self.require_sizes(state, window[1], step.origin)
        return arrays.box(*window)

    def _sliced(self, shaped: Any, window: Box) -> Any:
        return shaped.sliced(window) if isinstance(shaped, Pointer) else arrays.sliced(shaped, window)

    def _reshaped(self, shaped: Any, shape: Sequence[Value]) -> Known:
        is_buffer = isinstance(shaped, Pointer)
        return shaped.then("reshape", tuple(shape)) if is_buffer else arrays.reshaped(shaped, tuple(shape))

    def as_typed(self, shaped: Any, type_: Type, origin: Origin) -> Any:
        """With the sizes that its type states."""
        if type_.shape is None or shaped.shape == type_.shape:
            return shaped
        if len(type_.shape) != len(shaped.shape):
            raise doubt(origin, f"{origin.name} changes a rank")
        shape = [size if n is None else n for size, n in zip(shaped.shape, type_.shape, strict=True)]
        return self._sliced(shaped, arrays.whole(shape))

    def _cast(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        if isinstance(values[0], Pointer) and values[0].base_of:
            return values
        result = self.as_typed(values[0], step.results[0].type, step.origin)
        self.require_equal(state, values[0].shape, result.shape, step.origin)
        return [result]

    def _slice(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        offsets, sizes, strides = thirds(values[1:])
        part = self._sliced(values[0], self._window(state, step, values[0], (offsets, sizes, strides)))
        return [self._reshaped(part, [sizes[dim] for dim in step.data])]

    def _reshape(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        if self.reading.is_original:
            self.require_sizes(state, values[1:], step.origin)
        self.require_equal(state, [product(*values[0].shape)], [product(*values[1:])], step.origin)
        return [self._reshaped(values[0], values[1:])]

    def _permute(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        return [values[0].then("permute", step.data)]

    def _layout(self, pointer: Pointer, step: Step) -> tuple[Value, list[Value]]:
        offset, strides = step.data
        if strides is None:
            return 0, _contiguous(pointer.shape)
        known = [make("layout", pointer.born, k) if n is None else n for k, n in enumerate((offset, *strides))]
        return known[0], known[1:]

    def _metadata(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        pointer = values[0]
        offset, strides = self._layout(pointer, step)
        self.layouts[pointer] = offset, strides
        return [Pointer(pointer.choices, (), (pointer,), base_of=pointer), offset, *pointer.shape, *strides]

    def _reinterpret(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        """It is followed if it shows the same elements, or a box of a contiguous buffer."""
        pointer, offset, *rest = values
        sizes, strides = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        start, steps = self.layouts[pointer.base_of] if pointer.base_of else self._layout(pointer, step)
        pointer = pointer.base_of or pointer
        spans = _long(sizes, strides)
        if start == offset and _long(pointer.shape, steps) == spans:
            return [self._reshaped(pointer, sizes)]
        if _long(pointer.shape, steps) == _long(pointer.shape, _contiguous(pointer.shape)):
            flat, offset = pointer.then("reshape", (product(*pointer.shape),)), integers.subtract(offset, start)
            is_dense = spans == _long(sizes, _contiguous(sizes))
            if is_dense or len(spans) == 1:
                window = (offset,), (product(*sizes),), (1 if is_dense else spans[0][1],)
                # Beyond a whole allocation there is nothing to show, so there it may be trusted to stay inside.
                is_whole = all(
                    not (view.path or view.buffer.moves) and view.buffer.is_arena for _, view in pointer.choices
                )
                is_outside = integers.leaves_bounds(window, flat.shape)
                if is_outside == 0 or (is_whole and is_outside != 1):
                    return [self._reshaped(flat.sliced(window), sizes)]
            elif all(isinstance(number, int) and number >= 0 for number in (offset, *sizes, *strides)):
                (last,) = arrays.spread_to(((offset,), (), tuple(strides)), tuple(size - 1 for size in sizes))
                if integers.less(last, flat.shape[0]) == 1:
                    return [flat.then("spread", ((offset,), tuple(sizes), tuple(strides)))]
        raise doubt(step.origin, f"{step.origin.name} lays its memory out in a way that the checker cannot follow")

    # Elements and windows

    def _load(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        shaped, *index = values
        if step.results[0].type.sort is Sort.ARRAY:
            raise doubt(step.origin, f"{step.origin.name} loads a vector as one element")
        window = self._window(state, step, shaped, _one(index))
        if isinstance(shaped, Pointer):
            if self.log is not None or shaped.base_of:
                self._note(
                    state, shaped if shaped.base_of else shaped.sliced(window), False, step.origin, bool(step.data)
                )
            shaped = state.read(shaped)
        return [arrays.element(shaped, tuple(index))]

    def _store(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        value, shaped, *index = values
        if hasattr(value, "shape"):
            raise doubt(step.origin, f"{step.origin.name} stores a vector as one element")
        window, array = self._window(state, step, shaped, _one(index)), arrays.filled([1] * len(index), value)
        if not isinstance(shaped, Pointer):
            return [arrays.updated(shaped, window, array)]
        self.write(state, shaped.sliced(window), array, step.origin, bool(step.data))
        return []

    def _insert(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        part, target = values[:2]
        offsets, sizes, strides = thirds(values[2:])
        window = self._window(state, step, target, (offsets, sizes, strides))
        self._require_distinct(state, 1, window, step.origin)
        self.require_equal(state, part.shape, [sizes[dim] for dim in step.data], step.origin)
        part = arrays.reshaped(arrays.resized(part, [sizes[dim] for dim in step.data]), sizes)
        return [arrays.updated(target, window, part)]

    # Tasks are run where they start. The check of the memory shows that this makes no odds.

    def _group(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        return [given("token")]

    def _join(self, state: State, step: Step, values: list[Any]) -> None:
        pass

    _wait = _join


def _contiguous(shape: Sequence[Value]) -> list[Value]:
    strides: list[Value] = [1] * len(shape)
    for dim in range(len(shape) - 1, 0, -1):
        strides[dim - 1] = multiply(strides[dim], shape[dim])
    return strides


def _long(sizes: Sequence[Value], strides: Sequence[Value]) -> list[tuple[Value, Value]]:
    return [(size, stride) for size, stride in zip(sizes, strides, strict=True) if size != 1]
