"""What the steps that hold no region and call nothing compute."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from itertools import product as every_index
from typing import Any

from inplace._analysis.checker.symbolic import integers
from inplace._analysis.checker.symbolic.code import Contents, Global, Kind, Origin, Sort, Step, Type, thirds
from inplace._analysis.checker.symbolic.facts import Oracle
from inplace._analysis.checker.symbolic.integers import both, choice, either, equal, negation, truth
from inplace._analysis.checker.symbolic.outcomes import Exactness, Mark, doubt
from inplace._analysis.checker.symbolic.terms import Term, Value, builds, given, make, now, op_of
from inplace._analysis.checker.values import arrays, hazards
from inplace._analysis.checker.values.accesses import Known, Reading
from inplace._analysis.checker.values.arrays import Box, Index
from inplace._analysis.checker.values.hazards import Walk
from inplace._analysis.checker.values.memory import (
    Pointer,
    State,
    choose_pointer,
    everything,
    is_one_buffer,
    link,
    wrong,
)
from inplace._analysis.checker.values.promises import Promises
from inplace._analysis.checker.values.views import Views

_DIVISIONS = ("divs", "divu", "rems", "remu", "floordiv", "ceildiv", "ceildivu")
_MAX_CHOICES = 64  # of views that one memref may be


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


def _between(origin: Origin) -> Term:
    return wrong(None, f"{origin.name} may reach between the elements of a memref", Mark(origin, "here"))


class Steps(Views):
    def __init__(self, oracle: Oracle, reading: Reading, promises: Promises) -> None:
        super().__init__(oracle, reading, promises)
        self.globals: dict[Global, Pointer] = {}
        self.addresses: dict[Value, Pointer] = {}
        self._stored: dict[Value, Pointer] = {}  # the memrefs that are elements of others, by the terms for them
        self.table: dict[Kind, Callable[[State, Step, list[Any]], Sequence[Known] | None]] = {
            kind: getattr(self, name) for kind in Kind if hasattr(self, name := f"_{kind.name.lower()}")
        }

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
        if (exactness := self.reading.comparisons.get(step)) and all(value in self.addresses for value in values):
            pairs = list(every_index(*(self.addresses[value].choices for value in values)))
            if not any(view.buffer.is_loose for pair in pairs for _, view in pair):
                is_same = either(*[both(x, y, is_one_buffer(a.buffer, b.buffer)) for (x, a), (y, b) in pairs])
                if exactness is Exactness.UNLESS_EMPTY:
                    is_empty = either(*[integers.zero(n) for pair in pairs for _, view in pair for n in view.shape])
                    is_same = either(is_same, both(is_empty, integers.zero(make("layout", now()))))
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
        self.require_ranked(shaped, step.origin)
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
        """The check of the memory shows that it does no harm."""

    def _carve(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        source, _, *shape = values
        buffers = [view.buffer for _, view in source.choices]
        if not all(buffer.is_arena for buffer in buffers):
            raise doubt(step.origin, f"{step.origin.name} shows memory that others see as bytes")
        why = wrong(None, "bytes are written as one type and read as another", Mark(step.origin, "here"))
        if not self.reading.is_original:
            self.spoil(state, {(everything(buffer), 1): why for buffer in buffers})
            return [state.new(arrays.filled(shape, arrays.undefined()))]
        pointer = state.new(arrays.filled(shape, why), is_exact=False, is_loose=True)
        for view in [view for buffer in buffers for view in (everything(buffer), *buffer.overlaps)]:
            link(pointer.choices[0][1].buffer, view)
        return [pointer]

    def _read(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        return [self.read(state, values[0], step.origin)]

    def _lend(self, state: State, step: Step, values: list[Any]) -> None:
        # No tensor is written where its elements may repeat, nor in the buffer that was taken of it.
        is_safe = len(values) > 1 or any(
            view.passes("spread") and not view.buffer.is_unranked for _, view in values[0].choices
        )
        if is_safe and not self.reading.hides_writes:
            return
        array = arrays.lent(state.read(values[0]))
        if self.reading.hides_writes:
            message = "what is materialized may reach this memref in ways that the checker cannot follow"
            array = arrays.filled(array.shape, wrong(None, message, Mark(step.origin, "here")))
        self._require_writable(values[0], step.origin)
        if any(view.buffer.foreign for _, view in values[0].choices):
            raise doubt(step.origin, f"{step.origin.name} lends out memory that an external function has given")
        self.replace(state, values[0], array, step.origin)

    def _apart(self, state: State, step: Step, values: list[Any]) -> None:
        self.trap_overlap(state, values[0], values[1], step.origin, step.data)

    def _write(self, state: State, step: Step, values: list[Any]) -> None:
        source, target = values
        if len(source.shape) != len(target.shape):
            raise doubt(step.origin, f"{step.origin.name} changes a rank")
        self.require_equal(state, source.shape, target.shape, step.origin)
        array = self.read(state, source, step.origin)
        if isinstance(source, Pointer):
            write, read = Walk(target, lambda index: index), Walk(source, lambda index: index)
            found = list(hazards.within_op(self.oracle, state.facts, target.shape, write, read, True, True))
            for condition, is_sure in () if self.reading.is_original else found:  # memcpy forbids it, read or not
                message = f"the source and the target of {step.origin.name} {'overlap' if is_sure else 'may overlap'}"
                state.trap(condition, wrong("conflict" if is_sure else None, message, Mark(step.origin, "here")))
            array = self.beside(self.unless_hazard(found, array, step.origin), target, [source])
        self.write(state, target, array, step.origin)

    # Elements and windows

    def _load(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        shaped, *index = values
        if step.results[0].type.sort is Sort.ARRAY:
            raise doubt(step.origin, f"{step.origin.name} loads a vector as one element")
        self._window(state, step, shaped, _one(index))
        shaped, inner, is_there = self.element_in(shaped, index)
        if isinstance(shaped, Pointer):
            if self.log is not None or shaped.base_of:
                part = shaped if shaped.base_of else shaped.sliced(_one(inner))
                self._note(state, part, False, step.origin, bool(step.data))
            shaped = self.contents(state, shaped, step.origin)
        element = arrays.element(shaped, tuple(inner))
        if step.results[0].type.sort is Sort.INDEX and shaped.op == "table":  # so that an address shows its parts
            element = arrays.opened(shaped, tuple(inner))
        if step.results[0].type.sort is Sort.BUFFER:
            return [self._stored_memref(element, step.origin)]
        return [element if is_there == 1 else choice(is_there, element, _between(step.origin))]

    def _stored_memref(self, element: Any, origin: Origin) -> Known:
        if op_of(element) == "choice":
            condition, a, b = element.args
            return choose(condition, self._stored_memref(a, origin), self._stored_memref(b, origin), origin)
        if element not in self._stored:
            raise doubt(origin, f"the checker cannot tell which memref {origin.name} gives")
        return self._stored[element]

    def _store(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        value, shaped, *index = values
        if isinstance(value, Pointer):
            self._stored[name := make("layout", now())] = value
            value = name
        if hasattr(value, "shape"):
            raise doubt(step.origin, f"{step.origin.name} stores a vector as one element")
        window = self._window(state, step, shaped, _one(index))
        if not isinstance(shaped, Pointer):
            return [arrays.updated(shaped, window, arrays.filled([1] * len(index), value))]
        shaped, inner, is_there = self.element_in(shaped, index)
        if is_there != 1:
            state.trap(negation(is_there), _between(step.origin))
        self.write(
            state, shaped.sliced(_one(inner)), arrays.filled([1] * len(inner), value), step.origin, bool(step.data)
        )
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
