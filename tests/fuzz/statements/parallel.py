"""Loops whose iterations may run in any order."""

from collections.abc import Callable

import numpy as np

from tests.fuzz.builder import Builder, statement
from tests.fuzz.indices import compute
from tests.fuzz.operands import any_tensor, with_shape, with_type
from tests.fuzz.sources import scalar
from tests.fuzz.statements.generic import elementwise
from tests.fuzz.statements.tensor import update
from tests.fuzz.syntax import Index, Value, commas, types
from tests.fuzz.validity import require
from tests.fuzz.windows import (
    Span,
    Window,
    extract,
    extract_slice,
    random_position,
    replaced,
    slice_type,
    slices,
    window_text,
)


def _tile_span(b: Builder, extent: int, counter: Value, trips: int) -> Span:
    """A span that no other value of `counter` shares. Together they may leave some elements out."""
    size = b.rng.choice([extent // trips, extent // trips, 1])
    if b.chance(0.2):
        counter = compute(b, trips - 1, "-", counter)
    return (counter, size, trips) if b.chance(0.25) else (compute(b, counter, "*", size), size, 1)


def _tile(b: Builder, shared: Value, init: Value, window: Window) -> Value:
    """What an iteration writes. Of the shared tensor it reads only its own tile: the others are being written."""
    tile_type = slice_type(b, window)
    own = extract_slice(b, shared if b.chance(0.75) else init, window, tile_type) if b.chance(0.85) else None
    b.statements(2)
    if own is None or b.chance(0.2):
        other = with_type(b, tile_type)
        return update(b, other) if b.chance(0.6) else other
    return update(b, own) if b.chance(0.6) else elementwise(b, own, [with_shape(b, tile_type.shape)])


@statement(3, nests=True)
def forall(b: Builder) -> None:
    def meaning(inits: tuple[np.ndarray, ...], run: Callable) -> tuple[np.ndarray, ...]:
        results, writes = list(inits), [np.zeros(init.shape) for init in inits]
        for point in np.ndindex(*trips):
            for position, (tile, window) in enumerate(run(*point, *inits)):
                results[position] = replaced(results[position], window, tile)
                writes[position][slices(writes[position], window)] += 1
        require(all(counts.max() <= 1 for counts in writes), "tiles overlap")
        return tuple(results)

    first = any_tensor(b, lambda tensor: tensor.rank > 0 and tensor.is_fixed and tensor.shape[0] > 1)
    inits, shape = [first, *([with_shape(b, first.type.shape)] if b.chance(0.25) else [])], first.type.shape
    trips = [min(extent, b.rng.choice([2, 2, 3, 4])) for extent in shape[: b.rng.choice([1, 1, 2])]]
    counters = b.values(Index.among(range(count)) for count in trips)
    shared = [Value(b.name("%shared"), init.type, pinned=True) for init in inits]
    inner = b.nested([*counters, *shared], quiet=True)
    tiles, lines = [], ["scf.forall.in_parallel {"]
    for dest, init in zip(shared, inits, strict=True):
        window = [_tile_span(inner, *axis) for axis in zip(shape, counters, trips, strict=False)]
        window += [(0, extent, 1) for extent in shape[len(trips) :]]
        tile = _tile(inner, dest, init, window)
        tiles.append((tile, window))
        lines.append(
            f"  tensor.parallel_insert_slice {tile} into {dest}{window_text(window)} : {tile.type} into {dest.type}"
        )
    inner.emit("\n".join([*lines, "}"]), [], lambda *tiles: tiles, *tiles)
    outs = commas(f"{dest} = {init}" for dest, init in zip(shared, inits, strict=True))
    text = f"scf.forall ({commas(counters)}) in ({commas(trips)}) shared_outs({outs}) -> ({types(inits)}) $"
    b.emit(text, [init.type for init in inits], meaning, inits, regions=(inner.region,))


@statement(1, nests=True)
def parallel_sum(b: Builder) -> None:
    def meaning(bounds: tuple[int, int, int], total: float, run: Callable) -> float:
        return total + sum(run(i)[0] for i in range(*bounds))

    trips, outer = b.rng.randint(2, 3), any_tensor(b)
    (counter,) = b.values([Index.among(range(trips))])
    inner = b.nested([counter], quiet=True)
    update(inner, outer)
    inner.statements(2)
    tensor = any_tensor(inner, lambda _: True)
    term = extract(inner, tensor, random_position(inner, tensor))
    reduction = "^bb0(%x: i32, %y: i32):\n  %sum = arith.addi %x, %y : i32\n  scf.reduce.return %sum : i32"
    inner.emit(f"scf.reduce({term} : i32) {{\n{reduction}\n}}", [], lambda *terms: terms, term)
    bounds, start = [b.constant(bound) for bound in (0, trips, 1)], scalar(b)
    text = "scf.parallel ({}) = ({}) to ({}) step ({}) init ({}) -> i32 $".format(counter, *bounds, start)
    b.emit(text, ["i32"], meaning, bounds, start, regions=(inner.region,))
