"""Elements, slices, pads and copies."""

import numpy as np

from tests.fuzz.builder import MAX_EXTENT, Builder, statement
from tests.fuzz.evaluator import require
from tests.fuzz.indices import compute, condition, index, most
from tests.fuzz.operands import any_tensor, view_with_shape, with_shape, with_type
from tests.fuzz.sources import empty, fill, fresh, generate, scalar
from tests.fuzz.statements.generic import elementwise
from tests.fuzz.syntax import Tensor, Value, commas, types
from tests.fuzz.windows import (
    element,
    extract,
    extract_slice,
    insert,
    insert_slice,
    random_position,
    random_window,
    slice_type,
    span_of_size,
)


def update(b: Builder, dest: Value) -> Value:
    """The result of some op that would like to write `dest` in place."""
    choices = [fill, elementwise, elementwise, _insert_element]
    return b.rng.choice(choices + [_update_window, _overwrite_window] * (dest.type.rank > 0))(b, dest)


def _insert_element(b: Builder, dest: Value) -> Value:
    return insert(b, scalar(b), dest, random_position(b, dest))


def _overwrite_window(b: Builder, dest: Value) -> Value:
    window = random_window(b, dest)
    return insert_slice(b, with_type(b, slice_type(b, window)), dest, window)


def _update_window(b: Builder, dest: Value) -> Value:
    """Extract, update, insert: mostly back where it came from."""
    window = random_window(b, dest)
    part = update(b, extract_slice(b, dest, window))
    if b.chance(0.25):
        b.statements(1)
    if b.chance(0.15):
        window = [
            span_of_size(b, n, span[1]) if _is_literal(n, span[1]) else span
            for n, span in zip(dest.type.shape, window, strict=True)
        ]
    return insert_slice(b, part, with_shape(b, dest.type.shape) if b.chance(0.15) else dest, window)


def _is_literal(*numbers: object) -> bool:
    return all(isinstance(number, int) for number in numbers)


@statement(2)
def new_tensor(b: Builder) -> None:
    fresh(b, b.rng.choice(b.draft.shapes))


@statement(3)
def extract_element(b: Builder) -> None:
    tensor = any_tensor(b, lambda _: True)
    extract(b, tensor, random_position(b, tensor))


@statement(5)
def insert_element(b: Builder) -> None:
    _insert_element(b, any_tensor(b, lambda _: True))


@statement(7)
def view(b: Builder) -> None:
    tensor = any_tensor(b)
    extract_slice(b, tensor, random_window(b, tensor))


@statement(4)
def overwrite_window(b: Builder) -> None:
    _overwrite_window(b, any_tensor(b))


@statement(4)
def update_window(b: Builder) -> None:
    _update_window(b, any_tensor(b))


@statement(2)
def shift_within(b: Builder) -> None:
    """Copies one window of a tensor to another, which it may overlap."""
    tensor = any_tensor(b, lambda tensor: tensor.rank > 0 and tensor.is_fixed)
    sizes = [b.rng.randint((extent + 1) // 2, extent) for extent in tensor.type.shape]
    window = [span_of_size(b, extent, size) for extent, size in zip(tensor.type.shape, sizes, strict=True)]
    insert_slice(b, view_with_shape(b, tensor, sizes), tensor, window)


@statement(2)
def assemble(b: Builder) -> None:
    """A chain of insertions, mostly into an empty tensor, that may leave gaps or overlap."""
    piece = any_tensor(b, lambda tensor: tensor.rank > 0 and tensor.is_fixed and tensor.shape[0] <= 4, (2,))
    (size, *rest), count = piece.type.shape, b.rng.randint(2, 3)
    whole = Tensor.of([size * count, *rest])
    dest = empty(b, whole) if b.chance(0.7) else with_shape(b, whole.shape)
    for slot in b.rng.sample(range(count), count - b.chance(0.25)):
        offset = slot * size if b.chance(0.85) else index(b, 0, size * (count - 1))
        source = with_type(b, Tensor.of(piece.type.shape))
        if b.chance(0.5):
            source = elementwise(b, empty(b, source.type), [source])
        dest = insert_slice(b, source, dest, [(offset, size, 1), *((0, extent, 1) for extent in rest)])


@statement(2)
def select(b: Builder) -> None:
    first = any_tensor(b)
    second, flag = with_type(b, first.type), condition(b)
    text = f"arith.select {flag}, {first}, {second} : {first.type}"
    b.op(text, first.type, lambda flag, x, y: x if flag else y, flag, first, second)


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
