"""Finds a tensor for an operand. It prefers those that exist, and views of them, to new ones: that makes aliasing."""

from collections.abc import Callable, Sequence

from tests.fuzz.builder import RAGGED, Builder
from tests.fuzz.indices import least, most
from tests.fuzz.sources import fresh
from tests.fuzz.syntax import Number, Tensor, Value
from tests.fuzz.windows import extract_slice, random_span, span_of_size


def any_tensor(
    b: Builder, where: Callable[[Tensor], bool] = lambda tensor: tensor.rank > 0, otherwise: Sequence[int] = ()
) -> Value:
    """A tensor whose type satisfies `where`, as the shape `otherwise` does."""
    known = [value for value in b.tensors() if where(value.type)]
    return b.recent(known) if known else fresh(b, otherwise or b.rng.choice(b.draft.shapes))


def with_shape(b: Builder, shape: Sequence[Number]) -> Value:
    same = [value for value in b.tensors() if _matches(value.type.shape, shape)]
    if same and b.chance(0.5 if RAGGED in shape else 0.8):
        return b.recent(same)
    larger = [value for value in b.tensors() if value.type.rank and _holds(value.type.shape, shape)]
    if larger and b.chance(0.8):
        return view_with_shape(b, b.recent(larger), shape)
    return fresh(b, [b.rng.randint(2, 4) if extent is RAGGED else extent for extent in shape])


def view_with_shape(b: Builder, tensor: Value, shape: Sequence[Number]) -> Value:
    dropped = tensor.type.rank - len(shape)
    window = [
        random_span(b, extent) if size is RAGGED else span_of_size(b, extent, size)
        for extent, size in zip(tensor.type.shape, [1] * dropped + list(shape), strict=True)
    ]
    result = Tensor.of(size for _, size, _ in window[dropped:])
    if dropped and 1 in result.shape:
        # LLVM 22 crashes on lowering a strided subview that drops one unit dimension and keeps another.
        window = [(offset, size, 1 if least(stride) > 0 else -1) for offset, size, stride in window]
    return extract_slice(b, tensor, window, result)


def with_type(b: Builder, tensor: Tensor) -> Value:
    return cast(b, with_shape(b, tensor.shape), tensor.dynamic)


def cast(b: Builder, value: Value, dynamic: Sequence[bool]) -> Value:
    result = Tensor(value.type.shape, tuple(dynamic))
    if result == value.type:
        return value
    return b.op(f"tensor.cast {value} : {value.type} to {result}", result, lambda array: array, value, is_view=True)


def carried_types(b: Builder, at_most: int = 3) -> list[Tensor]:
    """Types for the tensors that cross a region's or block's boundary. Many are equal, so that they can swap."""
    chosen: list[Tensor] = []
    for _ in range(b.rng.randint(1, at_most)):
        tensor = chosen[-1] if chosen and b.chance(0.6) else any_tensor(b, lambda _: True).type
        if tensor.rank and not b.draft.tileable and b.chance(0.08):
            tensor = Tensor((RAGGED, *tensor.shape[1:]), (True, *tensor.dynamic[1:]))
        chosen.append(tensor)
    return chosen


def with_types(b: Builder, tensors: Sequence[Tensor]) -> list[Value]:
    return [with_type(b, tensor) for tensor in tensors]


def _matches(shape: Sequence[Number], wanted: Sequence[Number]) -> bool:
    return len(shape) == len(wanted) and all(w is RAGGED or w == n for n, w in zip(shape, wanted, strict=True))


def _holds(shape: Sequence[Number], wanted: Sequence[Number]) -> bool:
    last = shape[len(shape) - len(wanted) :]
    return len(shape) >= len(wanted) and all(
        w is RAGGED or w is n or most(w) <= least(n) for n, w in zip(last, wanted, strict=True)
    )
