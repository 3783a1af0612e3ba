"""Slices, reshapes, and memrefs that are laid out anew."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from inplace._analysis.checker.symbolic import integers
from inplace._analysis.checker.symbolic.code import Origin, Step, Type, thirds
from inplace._analysis.checker.symbolic.facts import Oracle
from inplace._analysis.checker.symbolic.integers import (
    add,
    both,
    multiply,
    negation,
    product,
)
from inplace._analysis.checker.symbolic.outcomes import Mark, doubt
from inplace._analysis.checker.symbolic.terms import Value, make
from inplace._analysis.checker.values import arrays
from inplace._analysis.checker.values.accesses import Accesses, Known, Reading
from inplace._analysis.checker.values.arrays import Box
from inplace._analysis.checker.values.memory import (
    Pointer,
    State,
    View,
    wrong,
)
from inplace._analysis.checker.values.promises import Promises


class _Layout(NamedTuple):
    offset: Value
    strides: Sequence[Value]


class Views(Accesses):
    def __init__(self, oracle: Oracle, reading: Reading, promises: Promises) -> None:
        super().__init__(oracle, reading, promises)
        self._layouts: dict[Pointer, _Layout] = {}  # of those that were reshaped, or whose metadata was asked for
        self._rows: dict[Pointer, tuple[Pointer, _Layout]] = {}  # all the allocation under a memref, as one row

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

    def require_ranked(self, shaped: Any, origin: Origin) -> None:
        if getattr(shaped, "base_of", None) and any(view.buffer.is_unranked for _, view in shaped.choices):
            raise doubt(origin, f"{origin.name} deals with something of unknown rank")

    def _rank(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        self.require_ranked(values[0], step.origin)
        return [len(values[0].shape)]

    def _cast(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        if isinstance(values[0], Pointer) and values[0].base_of:
            if step.results[0].type.shape is not None:
                self.require_ranked(values[0], step.origin)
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
        self.require_ranked(values[0], step.origin)
        self.require_equal(state, [product(*values[0].shape)], [product(*values[1:])], step.origin)
        result = self._reshaped(values[0], values[1:])
        if isinstance(result, Pointer) and values[0] in self._rows and len(result.shape) == 1:
            self._rows[result] = self._rows[values[0]]
        return [result]

    def _unfold(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        shaped, sizes = values
        if not isinstance(rank := sizes.shape[0], int):
            raise doubt(step.origin, f"{step.origin.name} gives something of unknown rank")
        (result,) = self._reshape(state, step, [shaped, *(arrays.element(sizes, (dim,)) for dim in range(rank))])
        if isinstance(result, Pointer):
            self._layouts.setdefault(result, _Layout(0, _contiguous(result.shape)))
        return [result]

    def _like(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        return self._reshape(
            state, step, [values[0], *(values[1].shape if values[1:] else [product(*values[0].shape)])]
        )

    def _spread(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        shaped, offset, *rest = values
        row: Any = self._reshaped(shaped, [product(*shaped.shape)])
        layout = (offset,), tuple(rest[: len(rest) // 2]), tuple(rest[len(rest) // 2 :])
        return [row.then("spread", layout) if isinstance(row, Pointer) else arrays.spread(row, layout)]

    def _permute(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        return [values[0].then("permute", step.data)]

    def _layout(self, pointer: Pointer, step: Step) -> _Layout | None:
        if step.data is None or pointer.base_of:
            return self._layouts.get(pointer.base_of or pointer)
        offset, strides = step.data
        if strides is None:
            return _Layout(0, _contiguous(pointer.shape))
        known = [make("layout", pointer.born, k) if n is None else n for k, n in enumerate((offset, *strides))]
        return _Layout(known[0], known[1:])

    def _metadata(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        (pointer,) = values
        if pointer.base_of:
            return [pointer, 0]
        layout = self._layout(pointer, step)
        assert layout
        self._layouts[pointer] = layout
        return [pointer.base(), layout.offset, *pointer.shape, *layout.strides]

    def _reinterpret(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        given, offset, *rest = values
        sizes, strides = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        if all(view.buffer.is_unranked for _, view in given.choices):
            rows = tuple((holds, View(view.buffer, view.buffer.shape)) for holds, view in given.choices)
            row = Pointer(rows, rows[0][1].shape, (given,))
            return [row.then("spread", ((offset,), tuple(sizes), tuple(strides)))]
        pointer, layout = given.base_of or given, self._layout(given, step)
        if layout and (result := _laid_out(pointer, layout, offset, sizes, strides)):
            return [result]
        message = f"{step.origin.name} lays its memory out in a way that the checker cannot follow"
        if not (layout and offset == 0 and sizes and strides[-1] == 1 and all(size == 1 for size in sizes[:-1])):
            raise doubt(step.origin, message)
        row = pointer.then("row", (wrong(None, message, Mark(step.origin, "here")), tuple(sizes)))
        self._rows[row] = pointer, layout
        return [row]

    def element_in(self, shaped: Any, index: Sequence[Value]) -> tuple[Any, Sequence[Value], Value]:
        """For a row, the memref that it was made for, an index in that, and when that is the row's element."""
        if shaped not in self._rows:
            return shaped, index, 1
        pointer, (offset, strides) = self._rows[shaped]
        rest, found = integers.subtract(index[-1], offset), dict[int, Value]()

        def coarsest_first(dim: int) -> tuple[bool, bool, int]:
            stride = strides[dim]
            return isinstance(stride, int), pointer.shape[dim] == 1, -abs(stride) if isinstance(stride, int) else 0

        for dim in sorted(range(len(strides)), key=coarsest_first):
            found[dim] = integers.multiples(rest, strides[dim])
            rest = integers.subtract(rest, multiply(found[dim], strides[dim]))
        inner = [found[dim] for dim in range(len(strides))]
        return pointer, inner, both(integers.zero(rest), integers.within(inner, pointer.shape))


def _laid_out(
    pointer: Pointer, layout: _Layout, offset: Value, sizes: Sequence[Value], strides: Sequence[Value]
) -> Pointer | None:
    """If the new layout shows the same elements, or some of those of a contiguous memref."""
    spans, old = _long(sizes, strides), _long(pointer.shape, layout.strides)
    if layout.offset == offset and old == spans:
        return pointer.then("reshape", tuple(sizes))
    if old != _long(pointer.shape, _contiguous(pointer.shape)):
        return None
    flat, offset = pointer.then("reshape", (product(*pointer.shape),)), integers.subtract(offset, layout.offset)
    is_dense = spans == _long(sizes, _contiguous(sizes))
    if is_dense or len(spans) == 1:
        window = (offset,), (product(*sizes),), (1 if is_dense else spans[0][1],)
        # Beyond a whole allocation there is nothing to show, so there it may be trusted to stay inside.
        is_whole = all(not (view.path or view.buffer.moves) and view.buffer.is_arena for _, view in pointer.choices)
        is_outside = integers.leaves_bounds(window, flat.shape)
        if is_outside == 0 or (is_whole and is_outside != 1):
            return flat.sliced(window).then("reshape", tuple(sizes))
    elif all(isinstance(number, int) and number >= 0 for number in (offset, *sizes, *strides)):
        (last,) = arrays.spread_to(((offset,), (), tuple(strides)), tuple(add(size, -1) for size in sizes))
        if integers.less(last, flat.shape[0]) == 1:
            return flat.then("spread", ((offset,), tuple(sizes), tuple(strides)))
    return None


def _contiguous(shape: Sequence[Value]) -> list[Value]:
    strides: list[Value] = [1] * len(shape)
    for dim in range(len(shape) - 1, 0, -1):
        strides[dim - 1] = multiply(strides[dim], shape[dim])
    return strides


def _long(sizes: Sequence[Value], strides: Sequence[Value]) -> list[tuple[Value, Value]]:
    return [(size, stride) for size, stride in zip(sizes, strides, strict=True) if size != 1]
