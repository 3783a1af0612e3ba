"""Views that keep every element: casts and changes of shape."""

import math

import numpy as np

from tests.fuzz.builder import MAX_EXTENT, Builder, statement
from tests.fuzz.operands import any_tensor, cast
from tests.fuzz.syntax import Tensor, Value, commas, types
from tests.fuzz.validity import require


def _reshaped(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    require(array.size == math.prod(shape), "sizes differ")
    return array.reshape(shape)


def _groups(rank: int, axis: int) -> list[list[int]]:
    """The reassociation of `rank` dimensions that joins `axis` and the next."""
    return [[i, i + 1] if i == axis else [i] for i in range(rank) if i != axis + 1]


def _factors(b: Builder, number: int) -> list[int]:
    pairs = [[n, number // n] for n in range(1, MAX_EXTENT + 1) if number % n == 0 and number // n <= MAX_EXTENT]
    proper = [pair for pair in pairs if 1 not in pair]
    return b.rng.choice(proper if proper and b.chance(0.8) else pairs)


@statement(2.5)
def cast_any(b: Builder) -> None:
    source = any_tensor(b)
    if b.chance(0.15):
        unranked = b.op(f"tensor.cast {source} : {source.type} to tensor<*xi32>", "tensor<*xi32>", np.asarray, source)
        b.op(f"tensor.cast {b.pin(unranked)} : tensor<*xi32> to {source.type}", source.type, np.asarray, unranked)
    else:
        extents = zip(source.type.shape, source.type.dynamic, strict=True)
        cast(b, source, [isinstance(extent, Value) or hidden != b.chance(0.8) for extent, hidden in extents])


@statement(2.5)
def collapse(b: Builder) -> None:
    source = any_tensor(b, lambda t: t.rank > 1 and t.is_fixed and math.prod(t.shape[-2:]) <= MAX_EXTENT, (2, 4))
    (*rest, rows, columns), hidden = source.type.shape, source.type.dynamic
    result = Tensor((*rest, rows * columns), (*hidden[:-2], any(hidden[-2:])))
    text = f"tensor.collapse_shape {source} {_groups(source.type.rank, len(rest))} : {source.type} into {result}"
    b.op(text, result, lambda array: array.reshape(*array.shape[:-2], -1), source)


@statement(2)
def expand(b: Builder) -> None:
    source = any_tensor(b, lambda tensor: tensor.rank in (1, 2) and tensor.is_fixed)
    shape, hidden = list(source.type.shape), list(source.type.dynamic)
    axis = b.rng.randrange(len(shape))
    shape[axis : axis + 1] = _factors(b, shape[axis])
    hidden.insert(axis + b.rng.randint(0, 1), False)
    result = Tensor(tuple(shape), tuple(hidden))
    sizes = [b.constant(extent) if dynamic else extent for extent, dynamic in zip(shape, hidden, strict=True)]

    def meaning(array: np.ndarray, sizes: tuple[int, ...]) -> np.ndarray:
        require(array.shape == (*sizes[:axis], sizes[axis] * sizes[axis + 1], *sizes[axis + 2 :]), "sizes differ")
        return array.reshape(sizes)

    text = f"tensor.expand_shape {source} {_groups(result.rank, axis)} output_shape [{commas(sizes)}]"
    b.op(f"{text} : {source.type} into {result}", result, meaning, source, sizes)


@statement(1)
def reshape(b: Builder) -> None:
    source = any_tensor(b, lambda tensor: tensor.rank in (1, 2) and tensor.is_fixed)
    count = math.prod(source.type.shape)
    shape = [count] if count <= MAX_EXTENT and b.chance(0.4) else _factors(b, count)
    result = Tensor(tuple(shape), (b.chance(0.2),) * len(shape))
    shape_type, sizes = f"tensor<{len(shape)}xindex>", [b.constant(extent) for extent in shape]
    operand = b.pin(b.op(f"tensor.from_elements {commas(sizes)} : {shape_type}", shape_type, list, sizes))
    text = f"tensor.reshape {source}({operand}) : ({types([source, operand])}) -> {result}"
    b.op(text, result, _reshaped, source, operand)
