"""Loops as tiling leaves them, and loops that change a tensor's size."""

from collections.abc import Sequence

import numpy as np

from tests.fuzz.builder import RAGGED, Builder, statement
from tests.fuzz.indices import compute, index
from tests.fuzz.operands import any_tensor, cast, with_shape
from tests.fuzz.sources import empty, fill, fresh, scalar
from tests.fuzz.statements.copies import concatenate
from tests.fuzz.statements.generic import destination, elementwise
from tests.fuzz.statements.scf import for_loop
from tests.fuzz.statements.tensor import update
from tests.fuzz.syntax import Tensor, Value
from tests.fuzz.windows import Span, extract_slice, insert_slice


def _compute_tile(b: Builder, inputs: Sequence[Value], dest: Value, window: Sequence[Span]) -> Value:
    tile = Tensor.of(size for _, size, _ in window)
    pieces = [extract_slice(b, tensor, window, tile) for tensor in inputs]
    if b.chance(0.3):  # a fused producer
        pieces[0] = elementwise(b, empty(b, tile), pieces[:1])
    out = extract_slice(b, dest, window, tile) if b.chance(0.75) else empty(b, tile)
    result = elementwise(b, fill(b, out) if b.chance(0.3) else out, pieces)
    if b.chance(0.2):
        b.statements(2)
    return insert_slice(b, result, dest, window)


def _tile_loops(b: Builder, inputs: Sequence[Value], dest: Value, window: Sequence[Span]) -> Value:
    """A loop for each axis that `window` does not yet span. The last tile may be smaller, or left out."""

    def body(inner: Builder, offset: Value, state: Value) -> list[Value]:
        size = step if upper % step == 0 else compute(inner, compute(inner, upper, "-", offset), "min", step)
        return [_tile_loops(inner, inputs, state, [*window, (offset, size, 1)])]

    if len(window) == dest.type.rank:
        return _compute_tile(b, inputs, dest, window)
    extent = dest.type.shape[len(window)]
    if window and b.chance(0.5):
        return _tile_loops(b, inputs, dest, [*window, (0, extent, 1)])
    step = b.rng.randint(1, min(extent, 3)) if b.chance(0.4) else min(extent, 3)
    upper = extent - (extent > 1 and b.chance(0.15))
    return for_loop(b, (0, upper, step), [dest], [dest.type], body)[0]


@statement(1, nests=True, kind="tiles")
def tiled_loops(b: Builder) -> None:
    """One or two nests, which may share their init or read it."""
    source = any_tensor(b, lambda tensor: tensor.rank in (1, 2) and tensor.is_fixed)
    shape = source.type.shape
    init = empty(b, Tensor.of(shape)) if b.chance(0.4) else destination(b, shape)
    for _ in range(b.rng.choice([1, 1, 2])):
        source = _tile_loops(b, [source, *([with_shape(b, shape)] if b.chance(0.3) else [])], init, [])


def _resized(b: Builder, tensor: Value) -> Value:
    """Of one to two more elements, or fewer."""
    (size,) = tensor.type.shape
    match b.rng.choice(["append", "pad", "pad", "halve", "regrow"]):
        case "append":
            return concatenate(b, b.rng.sample([tensor, with_shape(b, [b.rng.randint(1, 2)])], 2), 0, ragged=True)
        case "pad":
            number, result = scalar(b), Tensor((RAGGED,), (True,))
            text = f"tensor.pad {tensor} low[0] high[1] {{\n^bb0(%i: index):\n  tensor.yield {number} : i32\n}}"
            return b.op(f"{text} : {tensor.type} to {result}", result, np.append, tensor, number)
        case "halve":
            window = [(compute(b, size, "//", 2) if b.chance(0.5) else 0, compute(b, size, "ceildiv", 2), 1)]
            return b.hide(extract_slice(b, tensor, window))
        case _:
            larger = b.hide(fill(b, b.hide(empty(b, Tensor.of([b.hide(compute(b, size, "+", 1))])))))
            return b.hide(insert_slice(b, tensor, larger, [(b.rng.randint(0, 1), size, 1)]))


@statement(1, nests=True, kind="resizing")
def loop_changes_size(b: Builder) -> None:
    """At most 4 elements, 3 trips of 2 more, and 2 after the loop: no more than any extent may be."""

    def body(inner: Builder, _counter: Value, state: Value) -> list[Value]:
        inner.statements(1)
        return [_resized(inner, update(inner, state) if inner.chance(0.4) else state)]

    size = b.rng.randint(1, 4)
    if b.chance(0.5):
        init = b.hide(fill(b, b.hide(empty(b, Tensor((size,), (True,))))))
    else:
        init = cast(b, with_shape(b, [size]), [True])
    (result,) = for_loop(b, (0, index(b, 0, 3), 1), [init], [Tensor((RAGGED,), (True,))], body)
    if b.chance(0.7):
        b.hide(result)
        result = update(b, result) if b.chance(0.3) else result
        concatenate(b, b.rng.sample([result, fresh(b, [2])], 2), 0, ragged=True)
