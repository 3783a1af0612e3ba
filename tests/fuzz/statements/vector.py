"""Vector transfers: whole, masked, out of bounds, of lower rank and permuted."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tests.fuzz.builder import Builder, statement
from tests.fuzz.indices import index, least
from tests.fuzz.operands import any_tensor
from tests.fuzz.sources import scalar
from tests.fuzz.syntax import Number, Value, commas
from tests.fuzz.validity import require


@dataclass
class Transfer:
    tensor: Value
    start: list[Value]
    shape: Sequence[int]  # of the vector
    axes: Sequence[int]  # the dimension of the tensor that each of the vector's runs along
    in_bounds: Sequence[bool]
    mask: Value | None = None
    mask_wraps: bool = False  # as a vector.mask around the op, not as an operand

    def lanes(self, array: np.ndarray, start: Sequence[int], mask: np.ndarray | None) -> Iterator[tuple[tuple, tuple]]:
        """Each lane that is transferred, with its position in the tensor."""
        for lane in np.ndindex(*self.shape):
            position = list(start)
            for axis, step in zip(self.axes, lane, strict=True):
                position[axis] += step
            outside = {axis for axis, i in enumerate(position) if i >= array.shape[axis]}
            excused = {axis for axis, promised in zip(self.axes, self.in_bounds, strict=True) if not promised}
            require(outside <= excused, "out of bounds")
            if not outside and (mask is None or mask[lane]):
                yield lane, tuple(position)

    def text(self, head: str, signature: str, result_type: object) -> str:
        dims = commas(f"d{axis}" for axis in range(self.tensor.type.rank))
        permutation = f"affine_map<({dims}) -> ({commas(f'd{axis}' for axis in self.axes)})>"
        attributes = f"{{in_bounds = [{commas(self.in_bounds).lower()}], permutation_map = {permutation}}}"
        if self.mask and self.mask_wraps:
            return (
                f"vector.mask {self.mask} {{ {head} {attributes} : {signature} }} : {self.mask.type} -> {result_type}"
            )
        return f"{head}{f', {self.mask}' if self.mask else ''} {attributes} : {signature}"


def _vector_type(shape: Sequence[int], element: str = "i32") -> str:
    return f"vector<{'x'.join(map(str, shape))}x{element}>"


def read(b: Builder, transfer: Transfer) -> Value:
    def meaning(array: np.ndarray, start: tuple, mask: np.ndarray | None, padding: float) -> np.ndarray:
        vector = np.full(transfer.shape, padding, dtype=float)
        for lane, position in transfer.lanes(array, start, mask):
            vector[lane] = array[position]
        return vector

    tensor, padding, result = transfer.tensor, scalar(b), _vector_type(transfer.shape)
    head = f"vector.transfer_read {tensor}[{commas(transfer.start)}], {padding}"
    text = transfer.text(head, f"{tensor.type}, {result}", result)
    return b.op(text, result, meaning, tensor, transfer.start, transfer.mask, padding)


def write(b: Builder, vector: Value, transfer: Transfer) -> Value:
    def meaning(array: np.ndarray, start: tuple, mask: np.ndarray | None, vector: np.ndarray) -> np.ndarray:
        array = array.copy()
        for lane, position in transfer.lanes(array, start, mask):
            array[position] = vector[lane]
        return array

    tensor = transfer.tensor
    head = f"vector.transfer_write {vector}, {tensor}[{commas(transfer.start)}]"
    text = transfer.text(head, f"{vector.type}, {tensor.type}", tensor.type)
    return b.op(text, tensor.type, meaning, tensor, transfer.start, transfer.mask, vector)


def along_first_axis(b: Builder, tensor: Value, offset: Number, size: int) -> Transfer:
    start = [offset] + [0] * (tensor.type.rank - 1)
    return Transfer(tensor, [b.constant(i) for i in start], [size], [0], [True])


def _random_transfer(b: Builder, tensor: Value, shape: Sequence[int] | None = None) -> Transfer:
    extents = [least(extent) for extent in tensor.type.shape]
    rank = len(shape) if shape else 1 + (len(extents) > 1 and b.chance(0.35))
    axes = b.rng.sample(range(len(extents)), rank) if b.chance(0.4) else list(range(len(extents)))[-rank:]
    # A vector as large as the tensor looks like a full overwrite, even when a mask or an offset makes it partial.
    shape = shape or [extents[axis] if b.chance(0.5) else b.rng.randint(2, 3) for axis in axes]
    sizes = dict(zip(axes, shape, strict=True))
    in_bounds = {axis: sizes[axis] <= extents[axis] and b.chance(0.7) for axis in axes}
    start = [index(b, 0, n - sizes[axis] if in_bounds.get(axis) else n - 1) for axis, n in enumerate(extents)]
    transfer = Transfer(tensor, [b.constant(i) for i in start], shape, axes, list(in_bounds.values()))
    if axes == sorted(axes) and b.chance(0.4):
        transfer.mask, transfer.mask_wraps = _mask(b, shape), b.chance(0.5)
    return transfer


def _mask(b: Builder, shape: Sequence[int]) -> Value:
    def meaning(*bounds: int) -> np.ndarray:
        mask = np.zeros(shape, dtype=int)
        mask[tuple(map(slice, bounds))] = 1
        return mask

    bounds, mask_type = [b.constant(index(b, 1, size)) for size in shape], _vector_type(shape, "i1")
    return b.op(f"vector.create_mask {commas(bounds)} : {mask_type}", mask_type, meaning, *bounds)


@statement(3.5)
def transfer_write(b: Builder) -> None:
    target = _random_transfer(b, any_tensor(b))
    if b.chance(0.4):
        source = any_tensor(b, lambda tensor: tensor.rank >= len(target.shape))
        vector = read(b, _random_transfer(b, source, target.shape))
    else:
        contents = b.rng.randint(1, 90) * 10 + np.arange(math.prod(target.shape)).reshape(target.shape)
        vector_type = _vector_type(target.shape)
        vector = b.op(f"arith.constant dense<{contents.tolist()}> : {vector_type}", vector_type, lambda: contents)
    write(b, vector, target)


@statement(1)
def transfer_read(b: Builder) -> None:
    source = _random_transfer(b, any_tensor(b))
    vector, lane = read(b, source), tuple(b.rng.randrange(size) for size in source.shape)
    b.op(f"vector.extract {vector}[{commas(lane)}] : i32 from {vector.type}", "i32", lambda v: v[lane], vector)
