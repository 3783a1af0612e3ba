"""New scalars and new tensors."""

import math
from collections.abc import Sequence

import numpy as np

from tests.fuzz.builder import Builder
from tests.fuzz.indices import symbols
from tests.fuzz.syntax import Number, Tensor, Value, commas
from tests.fuzz.validity import UNDEFINED


def scalar(b: Builder) -> Value:
    known = [value for value in b.scope if value.type == "i32"]
    if known and b.chance(0.4):
        return b.recent(known)
    if symbols(b) and b.chance(0.2):
        source = b.recent(symbols(b))
        return b.op(f"arith.index_cast {source} : index to i32", "i32", float, source)
    return b.constant(b.rng.randint(1, 99), "i32")


def fresh(b: Builder, shape: Sequence[Number]) -> Value:
    """A tensor that aliases no other. Most have distinct elements, so that a misplaced one shows."""
    tensor = Tensor.of(shape)
    makers = {generate: 4, splat: 1, empty: 1, filled: 1.5}
    if tensor.is_fixed:
        makers[constant] = 2
        makers[from_elements] = 3 if math.prod(shape) <= 4 else 0
    (make,) = b.rng.choices(list(makers), list(makers.values()))
    if make not in (constant, from_elements) and b.chance(0.12):
        tensor = Tensor(tensor.shape, tuple(hidden or b.chance(0.7) for hidden in tensor.dynamic))
    return make(b, tensor)


def empty(b: Builder, tensor: Tensor) -> Value:
    shape, sizes = _sizes(b, tensor)
    name = "tensor.empty" if b.chance(0.85) else "bufferization.alloc_tensor"
    return b.op(f"{name}({sizes}) : {tensor}", tensor, lambda shape: np.full(shape, UNDEFINED), shape)


def fill(b: Builder, dest: Value) -> Value:
    number = scalar(b)
    text = f"linalg.fill ins({number} : i32) outs({dest} : {dest.type}) -> {dest.type}"
    return b.op(text, dest.type, np.full_like, dest, number)


def filled(b: Builder, tensor: Tensor) -> Value:
    return fill(b, empty(b, tensor))


def splat(b: Builder, tensor: Tensor) -> Value:
    number, (shape, sizes) = scalar(b), _sizes(b, tensor)
    return b.op(f"tensor.splat {number}{f'[{sizes}]' if sizes else ''} : {tensor}", tensor, np.full, shape, number)


def constant(b: Builder, tensor: Tensor) -> Value:
    start = b.rng.choice([100, 200, 300])  # few, so that equal constants share a global
    contents = start + np.arange(math.prod(tensor.shape)).reshape(tensor.shape)
    if b.chance(0.25):
        return b.op(f"arith.constant dense<{start}> : {tensor}", tensor, lambda: np.full(tensor.shape, start))
    return b.op(f"arith.constant dense<{contents.tolist()}> : {tensor}", tensor, lambda: contents)


def from_elements(b: Builder, tensor: Tensor) -> Value:
    elements = [scalar(b) for _ in range(math.prod(tensor.shape))]
    text = f"tensor.from_elements {commas(elements)} : {tensor}"
    return b.op(text, tensor, lambda elements: np.reshape(elements, tensor.shape), elements)


def generate(b: Builder, tensor: Tensor) -> Value:
    if tensor.rank == 0:
        return splat(b, tensor)
    start, (shape, sizes) = b.rng.randint(1, 90) * 10, _sizes(b, tensor)
    axes = range(tensor.rank)
    weights = [13 ** (tensor.rank - 1 - axis) for axis in axes]
    formula = " + ".join(f"d{axis} * {weights[axis]}" for axis in axes)
    affine_map = f"affine_map<({commas(f'd{axis}' for axis in axes)}) -> ({formula} + {start})>"
    text = f"""tensor.generate {sizes} {{
^bb0({commas(f"%i{axis}: index" for axis in axes)}):
  %n = affine.apply {affine_map}({commas(f"%i{axis}" for axis in axes)})
  %e = arith.index_cast %n : index to i32
  tensor.yield %e : i32
}} : {tensor}"""
    return b.op(text, tensor, lambda shape: start + np.tensordot(weights, np.indices(shape), 1), shape)


def _sizes(b: Builder, tensor: Tensor) -> tuple[list[Number], str]:
    """The shape with a value for each dynamic extent, and those values as text."""
    shape = [b.constant(n) if hidden else n for n, hidden in zip(tensor.shape, tensor.dynamic, strict=True)]
    return shape, commas(extent for extent in shape if isinstance(extent, Value))
