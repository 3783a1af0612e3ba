"""Ops that copy their operands into a new tensor."""

import functools
from collections.abc import Sequence

import numpy as np

from tests.fuzz.builder import MAX_EXTENT, RAGGED, Builder, statement
from tests.fuzz.indices import compute, index, most
from tests.fuzz.operands import any_tensor, with_type
from tests.fuzz.sources import empty, generate, scalar
from tests.fuzz.statements.generic import elementwise
from tests.fuzz.statements.tensor import update
from tests.fuzz.syntax import Tensor, Value, commas, types
from tests.fuzz.validity import require
from tests.fuzz.windows import (
    element,
    random_position,
)


@statement(1.5)
def pad(b: Builder) -> None:
    source = any_tensor(b, lambda tensor: tensor.rank > 0 and max(map(most, tensor.shape)) <= MAX_EXTENT - 3, (4,))
    lows = [index(b, 0, 2, symbolic=0.2) for _ in source.type.shape]
    highs = [b.rng.randint(0, 1) for _ in source.type.shape]
    shape = [
        compute(b, compute(b, lo, "+", hi), "+", n) for n, lo, hi in zip(source.type.shape, lows, highs, strict=True)
    ]
    dynamic = [hidden or isinstance(n, Value) for n, hidden in zip(shape, source.type.dynamic, strict=True)]
    result = Tensor(tuple(shape), tuple(dynamic))
    if b.chance(0.25):
        border = any_tensor(b)
        at = random_position(b, border)
        body = f"%e = tensor.extract {border}[{commas(at)}] : {border.type}\n  tensor.yield %e : i32"
    else:
        border, at = scalar(b), []
        body = f"tensor.yield {border} : i32"

    def meaning(array: np.ndarray, widths: tuple, border: np.ndarray | float, at: tuple) -> np.ndarray:
        return np.pad(array, widths, constant_values=element(np.asarray(border), at))

    text = f"""tensor.pad {source} low[{commas(lows)}] high[{commas(highs)}] {{
^bb0({commas(f"%i{axis}: index" for axis in range(result.rank))}):
  {body}
}} : {source.type} to {result}"""
    b.op(text, result, meaning, source, list(zip(lows, highs, strict=True)), border, at)


def concatenate(b: Builder, pieces: Sequence[Value], axis: int, *, ragged: bool = False) -> Value:
    """Joins pieces of different sizes. If `ragged`, the caller vouches that they sum to no more than MAX_EXTENT."""
    shape, extents = list(pieces[0].type.shape), [piece.type.shape[axis] for piece in pieces]
    shape[axis] = RAGGED if ragged else functools.reduce(lambda x, y: compute(b, x, "+", y), extents)
    dynamic = [any(piece.type.dynamic[n] for piece in pieces) for n in range(len(shape))]
    result = Tensor(tuple(shape), tuple(dynamic))
    text = f"tensor.concat dim({axis}) {commas(pieces)} : ({types(pieces)}) -> {result}"
    return b.op(text, result, lambda *arrays: np.concatenate(arrays, axis), *pieces)


@statement(1.5)
def concat(b: Builder) -> None:
    first = any_tensor(b, lambda tensor: tensor.rank > 0 and max(map(most, tensor.shape)) <= 4, (4,))
    axis = b.rng.randrange(first.type.rank)
    pieces = [first, *(with_type(b, first.type) for _ in range(b.rng.randint(1, 2)))]
    pieces = [update(b, piece) if b.chance(0.3) else piece for piece in pieces]
    shape = list(first.type.shape)
    shape[axis] = compute(b, shape[axis], "*", len(pieces))
    result = Tensor(tuple(shape), first.type.dynamic)

    def meaning(*arrays: np.ndarray) -> np.ndarray:
        require(len({array.shape for array in arrays}) == 1, "operand shapes differ")
        return np.concatenate(arrays, axis)

    b.op(f"tensor.concat dim({axis}) {commas(pieces)} : ({types(pieces)}) -> {result}", result, meaning, *pieces)


@statement(1)
def generate_from(b: Builder) -> None:
    """A tensor.generate whose body reads another tensor backwards."""
    source = any_tensor(b, lambda tensor: tensor.dynamic == (False,), (4,))
    if source.type.dynamic[0]:
        return
    text = f"""tensor.generate {{
^bb0(%i: index):
  %j = affine.apply affine_map<(d0) -> ({source.type.shape[0] - 1} - d0)>(%i)
  %e = tensor.extract {source}[%j] : {source.type}
  tensor.yield %e : i32
}} : {source.type}"""
    b.op(text, source.type, np.flip, source)


@statement(1)
def explicit_copy(b: Builder) -> None:
    source = any_tensor(b)
    b.op(f"bufferization.alloc_tensor() copy({source}) : {source.type}", source.type, np.copy, source)


@statement(1)
def materialize(b: Builder) -> None:
    """The destination has no other reader: the op promises to write it in place, and could not if it had."""
    source = any_tensor(b)
    if b.chance(0.5):
        source = elementwise(b, empty(b, source.type), [source])
    dest = b.pin(b.rng.choice([empty, generate])(b, source.type))

    def meaning(source: np.ndarray, dest: np.ndarray) -> np.ndarray:
        require(source.shape == dest.shape, "operand shapes differ")
        return source

    text = f"bufferization.materialize_in_destination {source} in {dest} : ({types([source, dest])}) -> {dest.type}"
    b.op(text, dest.type, meaning, source, dest)
