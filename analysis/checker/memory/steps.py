"""What the steps on numbers, and those that make, view and free buffers, do to a state."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from inplace._analysis.checker.memory.rules import Rules
from inplace._analysis.checker.memory.states import Cell, Known, Loan, Reference, State, lent
from inplace._analysis.checker.memory.stripes import stripes
from inplace._analysis.checker.symbolic import integers
from inplace._analysis.checker.symbolic.code import (
    Argument,
    Kind,
    Module,
    Origin,
    Sort,
    Step,
    Storage,
    Type,
    Variable,
    thirds,
)
from inplace._analysis.checker.symbolic.facts import Facts
from inplace._analysis.checker.symbolic.integers import add, negation, product, truth
from inplace._analysis.checker.symbolic.outcomes import Exactness, Mark, doubt
from inplace._analysis.checker.symbolic.terms import Value, fresh, make

NUMBERS = (Sort.INDEX, Sort.INTEGER, Sort.BOOLEAN)
_MAX_LENT = 64


def cases(state: State, condition: Value) -> Iterator[tuple[State, int]]:
    """The state for each truth value that the condition may have. The last is the given one."""
    condition = truth(condition)
    if (known := state.facts.decide(condition)) is not None:
        yield state, int(known)
        return
    other = state.copy()
    other.facts, state.facts = state.facts.given(condition), state.facts.given(negation(condition))
    yield other, 1
    yield state, 0


def unknown_shape(type_: Type, unknown: Callable[[int], Value] = fresh) -> tuple[Value, ...] | None:
    return None if type_.shape is None else tuple(unknown(0) if size is None else size for size in type_.shape)


def bytes_of(type_: Type, shape: Sequence[Value] | None) -> Value | None:
    return None if shape is None or type_.element_bytes is None else product(type_.element_bytes, *shape)


class Steps:
    def __init__(self, module: Module, rules: Rules, comparisons: dict[Step, Exactness]) -> None:
        self.stripes = stripes(module)
        self.comparisons = comparisons
        self.rules = rules
        self.level = 0  # how many calls and scopes deep the run is
        self.carved: list[tuple[Cell, Facts, Cell]] | None = None  # in a trip of a parallel loop
        self._table: dict[Kind, Callable[[State, Step], list[State] | None]] = {
            kind: getattr(self, f"_{kind.name.lower()}", self._opaque) for kind in Kind
        }

    def begin(self, rules: Rules) -> None:
        """Another function is entered from outside."""
        self.rules, self.level, self.carved = rules, 0, None

    def run(self, state: State, step: Step) -> list[State] | None:
        """It changes the state. If it splits that, it gives the parts."""
        if self.rules.is_mixed and step.kind not in (Kind.DIM, Kind.RANK, Kind.FREE):
            self.use_tensors(state, step)
        return self._table[step.kind](state, step)

    def use_tensors(self, state: State, step: Step) -> None:
        """A tensor or a handle that a step gives may lie wherever its destinations do, or else any argument."""
        values = list(map(state.get, step.arguments))
        self.rules.access_through(state, values, step.origin)
        first = step.data.inputs if step.kind is Kind.STRUCTURED else step.kind in (Kind.INSERT, Kind.STORE)
        if len(cells := lent(values[first:])) > _MAX_LENT:
            raise doubt(step.origin, "there are too many buffers in which a tensor may lie")
        state.values.update({r: Loan(cells) if cells else None for r in step.results if r.type.may_refer})

    def number(self, state: State, argument: Argument, origin: Origin) -> Value:
        value = state.get(argument)
        if isinstance(value, Reference):
            if state.cells[state.cells[value.cell].root].storage is Storage.HEAP:
                message = f"{origin.name} uses the address of a buffer, which the checker cannot follow"
                raise self.rules.broken(state, None, message, Mark(origin, "here"))
            return fresh()
        return fresh() if value is None or isinstance(value, Loan) else value

    def numbers(self, state: State, step: Step, start: int = 0) -> list[Value]:
        return [self.number(state, argument, step.origin) for argument in step.arguments[start:]]

    def buffer(self, state: State, step: Step, position: int = 0) -> Reference:
        value = state.get(step.arguments[position])
        if not isinstance(value, Reference):
            raise self.on_tensors(state, step)
        return value

    def on_tensors(self, state: State, step: Step) -> Exception:
        return self.rules.broken(state, None, f"{step.origin.name} is not on memrefs", Mark(step.origin, "here"))

    def new_buffer(self, state: State, origin: Origin, storage: Storage, type_: Type, shape: Any = None) -> Reference:
        shape = unknown_shape(type_) if shape is None else tuple(shape)
        cell = state.add(origin, storage, end=bytes_of(type_, shape), level=self.level * (storage is Storage.STACK))
        if storage is Storage.HEAP:
            state.just_freed = frozenset()
        return Reference(cell, shape, True)

    def anything(self, state: State, origin: Origin, type_: Type, storage: Storage) -> Known:
        if type_.sort is Sort.TOKEN:
            return Reference(state.add(origin, None))
        return self.new_buffer(state, origin, storage, type_) if type_.sort is Sort.BUFFER else fresh()

    # Numbers

    def _opaque(self, state: State, step: Step) -> None:
        for argument in step.arguments:
            if isinstance(state.get(argument), Reference):
                self.number(state, argument, step.origin)
        self.give_unknowns(state, step)

    def _pure(self, state: State, step: Step) -> None:
        """A function of numbers gives the same each time, as one that sizes a workspace must."""
        if all(isinstance(x, int) or x.type.sort in NUMBERS for x in (*step.arguments, *step.results)):
            numbers = tuple(self.numbers(state, step))
            state.values.update({result: make("apply", step.data, k, numbers) for k, result in enumerate(step.results)})
        else:
            self._opaque(state, step)

    def give_unknowns(self, state: State, step: Step) -> None:
        for result in step.results:
            if result.type.sort in NUMBERS or result.type.sort is Sort.TOKEN:
                state.values[result] = self.anything(state, step.origin, result.type, Storage.HEAP)

    def _unknown(self, state: State, step: Step) -> None:
        raise self.rules.broken(state, None, step.data, Mark(step.origin, "here"))

    def _integer(self, state: State, step: Step) -> list[State] | None:
        (operator, width), (result,) = step.data, step.results
        a, b = state.get(step.arguments[0]), state.get(step.arguments[-1])
        if isinstance(a, Reference) and isinstance(b, Reference) and operator in ("eq", "ne"):
            is_equal = _have_one_address(state, a.cell, b.cell)
            if so_far := self.comparisons.get(step, Exactness.ALWAYS):
                self.comparisons[step] = min(so_far, self._exactness(state, a, b, is_equal))
            parts = list(cases(state, is_equal))
            for part, is_same in parts:
                part.values[result] = int(is_same == (operator == "eq"))
            return [part for part, _ in parts]
        state.values[result] = integers.wrapping(operator, self.numbers(state, step), result.type, width)
        return None

    def _exactness(self, state: State, a: Reference, b: Reference, is_equal: Value) -> Exactness:
        if self.rules.is_guessing:
            return Exactness.NONE
        if is_equal == int(a.cell == b.cell):
            return Exactness.ALWAYS
        cells = state.cells[a.cell], state.cells[b.cell]
        if any(cell.start is None or cell.end is None for cell in cells):
            return Exactness.NONE
        is_misleading = integers.both(is_equal, *(integers.less(cell.start, cell.end) for cell in cells))
        return Exactness.NONE if self.rules.may_hold(state, is_misleading) else Exactness.UNLESS_EMPTY

    def _affine(self, state: State, step: Step) -> None:
        state.values[step.results[0]] = integers.affine(step.data, self.numbers(state, step))

    def _select(self, state: State, step: Step) -> list[State] | None:
        (result,), (a, b) = step.results, map(state.get, step.arguments[1:])
        condition = self.number(state, step.arguments[0], step.origin)
        if isinstance(a, Reference) or isinstance(b, Reference) or result.type.sort is Sort.BOOLEAN:
            parts = list(cases(state, condition))
            for part, holds in parts:
                part.values[result] = a if holds else b
            return [part for part, _ in parts]
        if result.type.sort in NUMBERS:
            state.values[result] = integers.choice(truth(condition), *self.numbers(state, step, 1))
        return None

    def _dim(self, state: State, step: Step) -> None:
        shaped, dim = step.arguments[0], state.get(step.arguments[1])
        value = state.get(shaped)
        shape = value.shape if isinstance(value, Reference) else None
        is_known = shape is not None and isinstance(dim, int) and 0 <= dim < len(shape)
        state.values[step.results[0]] = shape[dim] if is_known else fresh(0)  # type: ignore[index]

    def _rank(self, state: State, step: Step) -> None:
        shape = value.shape if isinstance(value := state.get(step.arguments[0]), Reference) else None
        state.values[step.results[0]] = fresh(0) if shape is None else len(shape)

    # Buffers and their views

    def _new(self, state: State, step: Step) -> None:
        if step.data:
            (result,), shape = step.results, self.numbers(state, step)
            state.facts = state.facts.given(*filter(None, map(integers.nonnegative, shape)))
            state.values[result] = self.new_buffer(state, step.origin, step.data, result.type, shape)
            if step in self.rules.demands.unmanaged:
                state.change(len(state.cells) - 1, may_leak=True)

    def _global(self, state: State, step: Step) -> None:
        (result,) = step.results
        # It has no size here, and so cannot be carved: other calls may hold views of it.
        state.values[result] = Reference(state.add(step.data.origin, Storage.STATIC), result.type.shape, True)

    def _free(self, state: State, step: Step) -> None:
        buffer = state.get(step.arguments[0])
        if isinstance(buffer, Reference) or (isinstance(buffer, Loan) and self.rules.demands.frees_all):
            self.rules.free(state, self.buffer(state, step), step.origin)

    def _view(self, state: State, step: Step, shape: Sequence[Value] | None, keeps_all: bool) -> None:
        result, source = step.results[0], state.get(step.arguments[0])
        if isinstance(source, Reference):
            stripes = frozenset() if step.kind is Kind.REINTERPRET else self._striped(step, source).stripes
            static = result.type.shape
            if static is not None:
                sizes = unknown_shape(result.type) if shape is None or len(shape) != len(static) else shape
                shape = [size if n is None else n for size, n in zip(sizes or (), static, strict=True)]
            shape = None if shape is None else tuple(shape)
            state.values[result] = Reference(source.cell, shape, source.is_whole and keeps_all, stripes)

    def _striped(self, step: Step, buffer: Reference) -> Reference:
        """Only of a whole buffer is it sure that other indices are other elements."""
        own = self.stripes.get(step)
        return buffer._replace(stripes=buffer.stripes | own) if own and buffer.is_whole else buffer

    def _unfold(self, state: State, step: Step) -> None:
        self._view(state, step, None, True)

    def _spread(self, state: State, step: Step) -> None:
        self._view(state, step, None, False)

    def _cast(self, state: State, step: Step) -> None:
        source = state.get(step.arguments[0])
        self._view(state, step, source.shape if isinstance(source, Reference) else None, True)

    def _reshape(self, state: State, step: Step) -> None:
        shape, source = self.numbers(state, step, 1), state.get(step.arguments[0])
        if step.data and isinstance(source, Reference) and source.shape is not None:  # loaded sizes must fit
            promised = [integers.equal(product(*shape), product(*source.shape)), *map(integers.nonnegative, shape)]
            state.facts = state.facts.given(*filter(None, promised))
        self._view(state, step, shape, True)

    def _permute(self, state: State, step: Step) -> None:
        shape = self.buffer(state, step).shape
        self._view(state, step, shape and [shape[dim] for dim in step.data], True)

    def _slice(self, state: State, step: Step) -> None:
        source = state.get(step.arguments[0])
        if isinstance(source, Reference):
            offsets, sizes, strides = window = tuple(thirds(self.numbers(state, step, 1)))
            self._require_in_bounds(state, step, source, window)
            is_whole = sizes == source.shape and not any(offsets) and all(stride == 1 for stride in strides)
            self._view(state, step, [sizes[dim] for dim in step.data], is_whole)

    def _require_in_bounds(
        self, state: State, step: Step, source: Reference, window: Sequence[Sequence[Value]]
    ) -> None:
        """Only where the op spells out its place: that a computed index is inside is the program's promise."""
        is_literal = all(isinstance(a, int) for a in step.arguments[2 if step.kind is Kind.STORE else 1 :])
        shaped = step.arguments[step.kind is Kind.STORE]
        is_literal &= isinstance(shaped, Variable) and None not in (shaped.type.shape or ())
        if is_literal and source.shape is not None and state.facts.decide(integers.leaves_bounds(window, source.shape)):
            message = f"{step.origin.name} reaches outside its memref"
            raise self.rules.broken(state, "out of bounds", message, Mark(step.origin, "here"))

    def _reinterpret(self, state: State, step: Step) -> None:
        numbers: list[Any] = self.numbers(state, step, 1)
        offset, *rest = numbers
        sizes, strides = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        cell, size = state.cells[self.buffer(state, step).cell], step.results[0].type.element_bytes
        # What is computed from a memref's own metadata is an index like any other.
        is_stated = bool(self.buffer(state, step).shape) or all(isinstance(number, int) for number in numbers)
        if size and is_stated and cell.end is not None and cell.storage not in (Storage.FOREIGN, Storage.STATIC):
            spans = [integers.multiply(add(n, -1), stride) for n, stride in zip(sizes, strides, strict=True)]
            first = integers.total(0, [(offset, size), *((integers.minimum(0, span), size) for span in spans)])
            end = integers.total(size, [(offset, size), *((integers.maximum(0, span), size) for span in spans)])
            has_elements = integers.both(*(integers.less(0, n) for n in sizes))
            view = cell._replace(origin=step.origin, start=first, end=integers.choice(has_elements, end, first))
            self.rules.require_inside(state, view, integers.subtract(cell.end, cell.start))
        self._view(state, step, sizes, False)

    def _metadata(self, state: State, step: Step) -> None:
        source, (base, *numbers) = self.buffer(state, step), step.results
        state.values.update({number: fresh() for number in numbers})
        state.values.update(zip(numbers[1:], source.shape or (), strict=False))
        state.values[base] = Reference(source.cell, ())

    def _address(self, state: State, step: Step) -> None:
        state.values[step.results[0]] = Reference(self.buffer(state, step).cell)

    def _carve(self, state: State, step: Step) -> None:
        source, (offset, *shape), (result,) = self.buffer(state, step), self.numbers(state, step, 1), step.results
        outer, size = state.cells[source.cell], bytes_of(result.type, shape)
        if outer.end is None or size is None:
            message = f"the checker has lost track of the bytes that {step.origin.name} is a view of"
            raise self.rules.broken(state, None, message, Mark(step.origin, "here"))
        state.facts = state.facts.given(*filter(None, map(integers.nonnegative, shape)))
        view = Cell(step.origin, None, outer.root, offset, add(offset, size))
        self.rules.require_inside(state, view, integers.subtract(outer.end, outer.start))
        state.cells.append(view._replace(start=add(outer.start, view.start), end=add(outer.start, view.end)))
        state.values[result] = Reference(len(state.cells) - 1, tuple(shape), True)
        if self.carved is not None:
            self.carved.append((state.cells[-1], state.facts, state.cells[outer.root]))


def _have_one_address(state: State, one: int, other: int) -> Value:
    a, b = state.cells[one], state.cells[other]
    if one == other:
        return 1
    if a.root == b.root:
        return fresh() if a.start is None or b.start is None else integers.equal(a.start, b.start)
    roots = [state.cells[a.root], state.cells[b.root]]
    is_reusable = any(root.freed and root.root not in state.just_freed for root in roots)
    # Two of a caller's buffers may be one, but a workspace is no other argument.
    are_callers = all(cell.storage in (Storage.FOREIGN, Storage.STATIC) for cell in (a, b))
    # A new buffer may get the address of a freed one, but an argument was there before.
    are_own = all(root.storage is Storage.HEAP for root in roots)
    return fresh() if (is_reusable and are_own) or are_callers else 0
