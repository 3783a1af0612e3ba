"""Ops that read, write or choose part of a tensor."""

from tests.fuzz.builder import Builder, statement
from tests.fuzz.indices import condition, index
from tests.fuzz.operands import any_tensor, view_with_shape, with_shape, with_type
from tests.fuzz.sources import empty, fill, fresh, scalar
from tests.fuzz.statements.generic import elementwise
from tests.fuzz.syntax import Tensor, Value
from tests.fuzz.windows import (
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
    if dest.type.is_fixed and b.chance(0.15):
        window = [span_of_size(b, extent, size) for extent, (_, size, _) in zip(dest.type.shape, window, strict=True)]
    return insert_slice(b, part, with_type(b, dest.type) if b.chance(0.15) else dest, window)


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
