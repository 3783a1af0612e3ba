"""Reads and writes at listed positions: tensor.gather, tensor.scatter and vector.gather."""

import math
from collections.abc import Sequence

import numpy as np

from tests.fuzz.builder import Builder, statement
from tests.fuzz.operands import any_tensor, cast, with_type
from tests.fuzz.statements import vector
from tests.fuzz.statements.tensor import update
from tests.fuzz.syntax import Tensor, Value, commas, types
from tests.fuzz.validity import require
from tests.fuzz.windows import extract_slice, span_of_size


def _subject(b: Builder) -> tuple[Value, list[int]]:
    """A tensor, and the axes that coordinates are given for."""
    tensor = any_tensor(b, lambda tensor: tensor.rank in (1, 2) and tensor.is_fixed)
    axes = sorted(b.rng.sample(range(tensor.type.rank), b.rng.randint(1, tensor.type.rank)))
    return cast(b, tensor, [False] * tensor.type.rank), axes


def _coordinates(b: Builder, shape: Sequence[int], axes: Sequence[int], *, unique: bool) -> Value:
    points, count = list(np.ndindex(*(shape[axis] for axis in axes))), b.rng.randint(1, 4)
    chosen = np.array(b.rng.sample(points, min(count, len(points))) if unique else b.rng.choices(points, k=count))
    result = Tensor.of(chosen.shape, b.rng.choice(["index", "index", "i64", "i8"]))
    return b.pin(b.op(f"arith.constant dense<{chosen.tolist()}> : {result}", result, lambda: chosen))


def _listed_type(b: Builder, tensor: Value, axes: Sequence[int], coordinates: Value) -> Tensor:
    reduce_rank = b.chance(0.6)
    rest = [1 if axis in axes else n for axis, n in enumerate(tensor.type.shape) if not (reduce_rank and axis in axes)]
    return Tensor.of([coordinates.type.shape[0], *rest])


def _at(rank: int, axes: Sequence[int], point: np.ndarray) -> tuple:
    return tuple(int(point[axes.index(axis)]) if axis in axes else slice(None) for axis in range(rank))


@statement(1, kind="gathers")
def gather(b: Builder) -> None:
    def meaning(array: np.ndarray, points: np.ndarray) -> np.ndarray:
        return np.reshape([array[_at(array.ndim, axes, point)] for point in points], result.shape)

    source, axes = _subject(b)
    coordinates = _coordinates(b, source.type.shape, axes, unique=False)
    result = _listed_type(b, source, axes, coordinates)
    text = f"tensor.gather {source}[{coordinates}] gather_dims({axes}) : ({types([source, coordinates])}) -> {result}"
    b.op(text, result, meaning, source, coordinates)


@statement(1.5, kind="gathers")
def scatter(b: Builder) -> None:
    def meaning(pieces: np.ndarray, array: np.ndarray, points: np.ndarray) -> np.ndarray:
        array = array.copy()
        for piece, point in zip(pieces, points, strict=True):
            at = _at(array.ndim, axes, point)
            array[at] = piece.reshape(np.shape(array[at]))
        return array

    dest, axes = _subject(b)
    coordinates = _coordinates(b, dest.type.shape, axes, unique=True)
    operands = [with_type(b, _listed_type(b, dest, axes, coordinates)), dest, coordinates]
    text = f"tensor.scatter {operands[0]} into {dest}[{coordinates}] scatter_dims({axes}) unique"
    b.op(f"{text} : ({types(operands)}) -> {dest.type}", dest.type, meaning, *operands)


def _vector(b: Builder, numbers: Sequence[int], element: str = "i32") -> Value:
    literal = commas(str(bool(n)).lower() if element == "i1" else n for n in numbers)
    result = f"vector<{len(numbers)}x{element}>"
    return b.pin(b.op(f"arith.constant dense<[{literal}]> : {result}", result, lambda: np.array(numbers)))


@statement(1, kind="vector_gathers")
def gather_from_view(b: Builder) -> None:
    """The indices count elements in row-major order, whatever gaps the view's buffer has."""

    def meaning(
        array: np.ndarray, _start: tuple, offsets: np.ndarray, mask: np.ndarray, others: np.ndarray
    ) -> np.ndarray:
        require(array.shape == view.type.shape, "operand shapes differ")
        return np.where(mask, array.ravel()[offsets], others)

    whole = any_tensor(b, lambda tensor: tensor.rank in (1, 2) and tensor.is_fixed)
    if b.chance(0.4):
        whole = cast(b, whole, [True] * whole.type.rank)
    sizes = [b.rng.choice([(extent + 1) // 2, b.rng.randint(1, extent)]) for extent in whole.type.shape]
    window = [span_of_size(b, extent, size) for extent, size in zip(whole.type.shape, sizes, strict=True)]
    view = extract_slice(b, whole, window, Tensor.of(sizes))
    view = update(b, view) if b.chance(0.3) else view
    lanes, start = b.rng.randint(2, 4), [b.constant(0)] * len(sizes)
    offsets = _vector(b, [b.rng.randrange(math.prod(sizes)) for _ in range(lanes)])
    mask, others = _vector(b, [b.chance(0.85) for _ in range(lanes)], "i1"), _vector(b, range(1, lanes + 1))
    text = f"vector.gather {view}[{commas(start)}] [{offsets}], {mask}, {others}"
    text += f" : {types([view, offsets, mask, others])} into {others.type}"
    gathered = b.op(text, others.type, meaning, view, start, offsets, mask, others)
    dest = any_tensor(b, lambda tensor: tensor.rank == 1 and tensor.is_fixed and tensor.shape[0] >= lanes, (4,))
    vector.write(b, gathered, vector.along_first_axis(b, dest, 0, lanes))
