"""Arrays as terms. A tensor program and its memref form mostly give the very same ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from inplace._analysis.checker.symbolic.integers import (
    add,
    at_most,
    both,
    choice,
    equal,
    less,
    multiply,
    nonnegative,
    product,
    quotient,
    remainder,
    subtract,
    total,
    zero,
)
from inplace._analysis.checker.symbolic.terms import Term, Value, builds, make, substitute, universe

Index = tuple[Value, ...]
Box = tuple[Index, Index, Index]  # offsets, sizes and strides


def undefined() -> Term:
    return make("undefined")


def box(offsets: Sequence[Value], sizes: Sequence[Value], strides: Sequence[Value] | None = None) -> Box:
    steps = [1] * len(sizes) if strides is None else [1 if n == 1 else s for n, s in zip(sizes, strides, strict=True)]
    return tuple(offsets), tuple(sizes), tuple(steps)


def whole(shape: Sequence[Value]) -> Box:
    return box([0] * len(shape), shape)


@builds("named")
def named(name: Value, shape: Index) -> Term:
    """An array of which nothing is known but what it is."""
    return make("named", name, shape, shape=shape)


@builds("table")
def table(variables: tuple[Term, ...], shape: Index, body: Value) -> Term:
    """The body gives the element at each index. With no variables, all elements are alike."""
    if isinstance(body, int) or body.free.isdisjoint(variables):
        variables = ()
    elif body.op == "element" and body.args[1] == variables and body.args[0].free.isdisjoint(variables):
        return resized(body.args[0], shape)
    return make("table", variables, shape, body, shape=shape, binds=variables)


def filled(shape: Sequence[Value], value: Value) -> Term:
    return table((), tuple(shape), value)


def _is_filled(array: Term) -> bool:
    return array.op == "table" and not array.args[0]


def resized(array: Term, shape: Sequence[Value]) -> Term:
    """The program promises that it has this shape."""
    return sliced(array, whole(shape))


@builds("slice")
def sliced(array: Term, window: Box) -> Term:
    window = box(*window)
    while window != whole(array.shape):
        if _is_filled(array):
            return filled(window[1], array.args[2])
        if array.op == "slice":
            array, window = array.args[0], _composed(array.args[1], window)
        elif array.op == "update" and array.args[1] == window:
            return array.args[2]  # type: ignore[no-any-return]
        elif array.op == "update" and _are_apart(array.args[1], window):
            array = array.args[0]
        elif array.op == "update" and _contains(array.args[1], window):
            array, window = array.args[2], box(list(map(subtract, window[0], array.args[1][0])), window[1])
        else:
            return make("slice", array, window, shape=window[1])
    return array


def _composed(outer: Box, inner: Box) -> Box:
    return box(placed(outer, inner[0]), inner[1], list(map(multiply, outer[2], inner[2])))


def _are_apart(a: Box, b: Box) -> bool:
    for at, size, stride, other, count, step in zip(*a, *b, strict=True):
        if stride != 1 or step != 1:
            continue
        if type(at) is int and type(size) is int and type(other) is int and type(count) is int:
            if at + size <= other or other + count <= at:
                return True
        elif 1 in (at_most(add(at, size), other), at_most(add(other, count), at)):
            return True
    return False


def _contains(outer: Box, inner: Box) -> bool:
    return all(
        stride == step == 1 and at_most(at, other) == at_most(add(other, count), add(at, size)) == 1
        for at, size, stride, other, count, step in zip(*outer, *inner, strict=True)
    )


@builds("update")
def updated(array: Term, window: Box, part: Term) -> Term:
    window = box(*window)
    part = resized(part, window[1])
    if window == whole(array.shape):
        return part
    if array.op == "update" and array.args[1] == window:
        array = array.args[0]
    if 0 in window[1] or (part.op == "slice" and part.args == (array, window)):
        return array
    return make("update", array, window, part, shape=array.shape)


@builds("reshape")
def reshaped(array: Term, shape: Index) -> Term:
    array = array.args[0] if array.op == "reshape" else array
    if array.shape == shape:
        return array
    return filled(shape, array.args[2]) if _is_filled(array) else make("reshape", array, shape, shape=shape)


@builds("permute")
def permuted(array: Term, order: tuple[int, ...]) -> Term:
    return make("permute", array, order, shape=tuple([array.shape[dim] for dim in order]))


@builds("spread")
def spread(row: Term, layout: Box) -> Term:
    """The elements of a row at an offset and with strides, which may repeat them."""
    return make("spread", row, layout, shape=layout[1])


def scattered(row: Term, layout: Box, array: Term) -> Term:
    """The row after a write to such elements. Since they may repeat, it does not say what any of them now holds."""
    return row if array is spread(row, layout) else named(make("scattered", row, layout, array), row.shape)


def spread_to(layout: Box, index: Index) -> Index:
    return (total(0, [(layout[0][0], 1), *[(multiply(i, n), 1) for i, n in zip(index, layout[2], strict=True)]]),)


def inverse(order: Sequence[int]) -> tuple[int, ...]:
    return tuple(map(order.index, range(len(order))))


@builds("lent")
def lent(array: Term) -> Term:
    """What memory holds that ops on a tensor may have overwritten, or not."""
    return make("lent", array, shape=array.shape)


def placed(window: Box, index: Sequence[Value]) -> Index:
    return tuple([add(at, multiply(i, stride)) for at, stride, i in zip(window[0], window[2], index, strict=True)])


def reindexed(index: Index, shape: Index, other: Index) -> Index:
    """The same element in row-major order. Runs of dimensions with equal products are converted one by one."""
    result: list[Value] = [0] * len(other)
    mine = [dim for dim, size in enumerate(shape) if size != 1]
    theirs = [dim for dim, size in enumerate(other) if size != 1]
    while mine and theirs:
        m, n = _shortest_runs([shape[dim] for dim in mine], [other[dim] for dim in theirs])
        flat: Value = 0
        for dim in mine[:m]:
            flat = add(multiply(flat, shape[dim]), index[dim])
        for dim in reversed(theirs[1:n]):
            result[dim], flat = remainder(flat, other[dim]), quotient(flat, other[dim])
        result[theirs[0]] = flat
        mine, theirs = mine[m:], theirs[n:]
    return tuple(result)


def _shortest_runs(these: list[Value], those: list[Value]) -> tuple[int, int]:
    for m in range(1, len(these)):
        for n in range(1, len(those)):
            if product(*these[:m]) == product(*those[:n]):
                return m, n
    return len(these), len(those)


class Position(NamedTuple):
    is_inside: Value
    inner: Index


def position(window: Box, index: Index) -> Position:
    """Of an element in a window whose strides are not 0."""
    conditions, inner = [], []
    for at, size, stride, i in zip(*window, index, strict=True):
        distance = subtract(i, at)
        if size == 1:
            k, holds = 0, zero(distance)
        else:
            if isinstance(stride, int) and stride < 0:
                distance, stride = subtract(0, distance), -stride
            k = quotient(distance, stride)  # type: ignore[assignment]
            holds = both(equal(multiply(k, stride), distance), nonnegative(k), less(k, size))
        conditions.append(holds)
        inner.append(k)
    return Position(both(*conditions), tuple(inner))


@builds("element")
def element(array: Term, index: Index) -> Value:
    """At a constant index it is worked out at once. Anywhere else that waits until the facts are known."""
    if _is_filled(array):
        return array.args[2]  # type: ignore[no-any-return]
    if array.op in ("named", "lent") or any([type(i) is Term for i in index]):  # noqa: C419
        return make("element", array, index)
    found = universe.memo.get((array, index))
    if found is None:
        is_open = array.op == "update" and type(position(array.args[1], index).is_inside) is Term
        found = universe.memo[array, index] = make("element", array, index) if is_open else opened(array, index)
    return found


def opened(array: Term, index: Index) -> Value:
    """The element, in terms of what the array is made of."""
    if array.op == "table":
        variables, _, body = array.args
        return substitute(body, dict(zip(variables, index, strict=False)))  # type: ignore[no-any-return]
    if array.op == "choice":
        return choice(array.args[0], element(array.args[1], index), element(array.args[2], index))
    source = array.args[0]
    if array.op == "slice":
        return element(source, placed(array.args[1], index))
    if array.op == "reshape":
        return element(source, reindexed(index, array.shape, source.shape))
    if array.op == "spread":
        return element(source, spread_to(array.args[1], index))
    if array.op == "permute":
        return element(source, tuple([index[dim] for dim in inverse(array.args[1])]))
    if array.op == "lent":
        return element(source, index)
    is_inside, inner = position(array.args[1], index)
    if isinstance(is_inside, int):
        return element(array.args[2], inner) if is_inside else element(source, index)
    return choice(is_inside, element(array.args[2], inner), element(source, index))


def chosen(condition: Value, a: Term, b: Term) -> Term:
    found = choice(condition, a, b)
    assert isinstance(found, Term)
    return found


@builds("fold")
def fold(variables: tuple[Term, ...], *rest: object) -> Term:
    """A reduction: its loops' variables and then its accumulators; the loops' sizes; and what it is made of."""
    return make("fold", variables, *rest, binds=variables)


@builds("loop")
def loop(variables: tuple[Term, ...], *rest: object) -> Term:
    """The trip's number and a variable for each value that changes; whether there is such a trip; and those values
    before the loop, before the trip and after it."""
    return make("loop", variables, *rest, binds=variables)
