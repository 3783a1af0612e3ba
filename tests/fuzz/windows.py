"""Windows of tensors: choosing them, and the ops that read and replace them."""

from collections.abc import Sequence

import numpy as np

from tests.fuzz.builder import Builder
from tests.fuzz.indices import compute, index, least, most
from tests.fuzz.syntax import Number, Tensor, Value, commas
from tests.fuzz.validity import require

Span = tuple[Number, Number, Number]  # offset, size, stride
Window = Sequence[Span]


def window_text(window: Window) -> str:
    return " ".join(f"[{commas(span[part] for span in window)}]" for part in range(3))


def slices(array: np.ndarray, window: Window) -> tuple[np.ndarray, ...]:
    """The index of a window's elements in `array`."""
    for extent, (offset, size, stride) in zip(array.shape, window, strict=True):
        last = offset + max(size - 1, 0) * stride
        require(size >= 0 and 0 <= offset < extent and 0 <= last < extent, "out of bounds")
    return np.ix_(*(offset + stride * np.arange(size) for offset, size, stride in window))


def element(array: np.ndarray, position: Sequence[int]) -> float:
    require(all(0 <= i < extent for i, extent in zip(position, array.shape, strict=True)), "out of bounds")
    return array[tuple(position)]


def replaced(array: np.ndarray, window: Window, source: np.ndarray | float) -> np.ndarray:
    sizes = [size for _, size, _ in window]
    require([n for n in np.shape(source) if n != 1] == [n for n in sizes if n != 1], "source and window differ")
    require(all(stride != 0 for _, _, stride in window), "an element is written twice")
    result = array.copy()
    result[slices(array, window)] = np.reshape(source, sizes)
    return result


def random_position(b: Builder, tensor: Value) -> list[Value]:
    return [b.constant(index(b, 0, least(extent) - 1)) for extent in tensor.type.shape]


def span_of_size(b: Builder, extent: Number, size: Number) -> Span:
    """Where `size` elements lie in `extent`, which they must fit."""
    if size is extent:
        return 0, size, 1
    strides = [stride for stride in (1, 1, 1, 2, 2, 3) if (most(size) - 1) * stride < least(extent)]
    stride = b.rng.choice(strides)
    reach = (most(size) - 1) * stride
    if b.tries("strides", 0.3):
        return index(b, reach, least(extent) - 1), size, b.constant(-stride) if b.chance(0.25) else -stride
    offset = index(b, 0, least(extent) - 1 - reach)
    return offset, size, index(b, 1, stride) if b.chance(0.15) else stride


def random_span(b: Builder, extent: Number) -> Span:
    if b.chance(0.2):
        return 0, extent, 1
    if isinstance(extent, Value) and b.chance(0.7):
        half = compute(b, extent, "ceildiv", 2)
        return (0, half, b.rng.choice([1, 2])) if b.chance(0.5) else (compute(b, extent, "//", 2), half, 1)
    room = least(extent)
    if b.chance(0.1):
        offset = index(b, 0, room - 1)
        return offset, compute(b, room, "-", offset), 1
    if b.chance(0.15):
        return span_of_size(b, room, index(b, 1, room))
    return span_of_size(b, room, b.rng.choice([size for size in (1, 2, 2, 3, 4, 4, 6) if size <= room]))


def random_window(b: Builder, tensor: Value) -> Window:
    return [random_span(b, extent) for extent in tensor.type.shape]


def slice_type(b: Builder, window: Window) -> Tensor:
    """The type of a window's contents, often without its dimensions of size one."""
    reduce_rank = b.chance(0.6)
    return Tensor.of(size for _, size, _ in window if not (reduce_rank and size == 1))


def extract_slice(b: Builder, tensor: Value, window: Window, result: Tensor | None = None) -> Value:
    result = result or slice_type(b, window)
    reduced = result.rank < len(window)
    # Any of the unit dimensions may be the dropped ones: the elements and their order are the same.
    kept = [axis for axis, (_, size, _) in enumerate(window) if size != 1]

    def meaning(array: np.ndarray, window: Window) -> np.ndarray:
        view = array[slices(array, window)]
        if not reduced:
            return view
        sizes = iter(view.shape[axis] for axis in kept)
        return view.reshape([1 if extent == 1 else next(sizes) for extent in result.shape])

    text = f"tensor.extract_slice {tensor}{window_text(window)} : {tensor.type} to {result}"
    return b.op(text, result, meaning, tensor, window, is_view=True)


def insert_slice(b: Builder, source: Value, dest: Value, window: Window) -> Value:
    text = f"tensor.insert_slice {source} into {dest}{window_text(window)} : {source.type} into {dest.type}"
    return b.op(text, dest.type, replaced, dest, window, source)


def extract(b: Builder, tensor: Value, position: Sequence[Number]) -> Value:
    position = [b.constant(i) for i in position]
    return b.op(f"tensor.extract {tensor}[{commas(position)}] : {tensor.type}", "i32", element, tensor, position)


def insert(b: Builder, scalar: Value, dest: Value, position: Sequence[Number]) -> Value:
    position = [b.constant(i) for i in position]
    text = f"tensor.insert {scalar} into {dest}[{commas(position)}] : {dest.type}"
    return b.op(text, dest.type, replaced, dest, [(i, 1, 1) for i in position], scalar)
