"""Windows that are empty, lose one of two unit dimensions, or run backwards or on the spot."""

from tests.fuzz.builder import Builder, statement
from tests.fuzz.functions import function, invoke
from tests.fuzz.indices import compute, condition, index
from tests.fuzz.operands import any_tensor, cast, with_shape
from tests.fuzz.sources import empty, fill, generate
from tests.fuzz.statements.copies import concatenate
from tests.fuzz.statements.generic import elementwise
from tests.fuzz.statements.tensor import update
from tests.fuzz.syntax import Index, Number, Tensor, Value
from tests.fuzz.windows import Span, Window, extract_slice, insert_slice


def _subject(b: Builder, at_most: int = 12) -> Value:
    return any_tensor(b, lambda tensor: tensor.rank > 0 and tensor.is_fixed and 2 <= tensor.shape[0] <= at_most, (4,))


def _rows(tensor: Value, span: Span) -> Window:
    return [span, *((0, extent, 1) for extent in tensor.type.shape[1:])]


def _view(b: Builder, tensor: Value, span: Span) -> Value:
    window = _rows(tensor, span)
    return extract_slice(b, tensor, window, Tensor.of(size for _, size, _ in window))


def _maybe_zero(b: Builder) -> Number:
    return b.rng.choice([0, b.constant(0), index(b, 0, 1, symbolic=1)])


def _empty_piece(b: Builder, like: Value, size: Number) -> Value:
    """Hidden, as other statements take a tensor to have an element."""
    if b.chance(0.3):
        piece = b.hide(empty(b, Tensor.of([size, *like.type.shape[1:]])))
    else:
        piece = b.hide(_view(b, like, (index(b, 0, like.type.shape[0] - 1), size, 1)))
    return b.hide(fill(b, piece)) if b.chance(0.6) else piece


@statement(1, kind="empty")
def insert_nothing(b: Builder) -> None:
    dest, size = _subject(b), _maybe_zero(b)
    span = index(b, 0, dest.type.shape[0] - 1), size, b.rng.choice([1, 1, 2])
    piece = b.hide(fill(b, b.hide(_view(b, dest, span)))) if b.chance(0.5) else _empty_piece(b, dest, size)
    insert_slice(b, piece, dest, _rows(dest, span))


@statement(1, kind="empty")
def concat_with_empty_pieces(b: Builder) -> None:
    first = _subject(b, 4)
    first = cast(b, first, [False] * first.type.rank)
    pieces = [first, *(_empty_piece(b, first, _maybe_zero(b)) for _ in range(b.rng.randint(1, 2)))]
    if b.chance(0.5):
        pieces.append(elementwise(b, empty(b, first.type), [first]))
    b.rng.shuffle(pieces)
    concatenate(b, pieces, 0)


@statement(1, kind="unit_dims")
def drop_one_unit_dimension(b: Builder) -> None:
    shape = [b.rng.randint(1, 3) for _ in range(3)]
    tensor = any_tensor(b, lambda t: t.rank == 3 and t.is_fixed, shape) if b.chance(0.5) else with_shape(b, shape)
    kept, free = b.rng.sample(range(3), 2)
    sizes = [b.rng.randint(1, extent) if axis == free else 1 for axis, extent in enumerate(tensor.type.shape)]
    window = [(index(b, 0, extent - size), size, 1) for extent, size in zip(tensor.type.shape, sizes, strict=True)]
    if b.chance(0.4):
        window[free] = window[free][0], b.constant(sizes[free]), 1
    view = extract_slice(b, tensor, window, Tensor.of(window[axis][1] for axis in sorted([kept, free])))
    if b.chance(0.6):
        insert_slice(b, update(b, view), tensor, window)


def _run_time_stride(b: Builder, strides: list[int]) -> Value:
    flag, (x, y) = condition(b), map(b.constant, b.rng.sample(strides, 2))
    possible = Index(x.type.possible | y.type.possible)
    return b.pin(b.op(f"arith.select {flag}, {x}, {y} : index", possible, lambda f, x, y: x if f else y, flag, x, y))


@statement(1, kind="strides")
def repeat_one_row(b: Builder) -> None:
    """A stride of zero. An update of the view changes one element, not all that show the same one."""
    tensor = _subject(b)
    if b.chance(0.6):
        span = index(b, 0, tensor.type.shape[0] - 1), b.rng.randint(2, 4), b.rng.choice([0, b.constant(0)])
    else:
        span = 0, b.rng.randint(2, tensor.type.shape[0]), _run_time_stride(b, [0, 1])
    view = _view(b, tensor, span)
    if b.chance(0.7):
        update(b, view)


@statement(1, kind="strides")
def turn_around(b: Builder) -> None:
    """Reads a window and writes the same elements, in an order that may differ."""
    tensor = _subject(b)
    extent = tensor.type.shape[0]
    if b.chance(0.6):
        size = b.rng.randint(2, extent)
        start = index(b, 0, extent - size)
        spans = [(start, size, 1), (compute(b, start, "+", size - 1), size, -1)]
    else:
        spans = [(extent // 2, (extent + 1) // 2, _run_time_stride(b, [-1, 1])) for _ in range(2)]
    read, written = b.rng.sample(spans, 2)
    part = _view(b, tensor, read)
    if b.chance(0.5):
        part = elementwise(b, _view(b, tensor, written), [part])
    insert_slice(b, part, tensor, _rows(tensor, written))


@statement(1, nests=True, kind="call_views")
def call_returns_views(b: Builder) -> None:
    """The results have one type and one buffer, but not the same elements at the same positions."""

    def random_view(inner: Builder, whole: Value) -> Value:
        start = index(inner, 0, extent - size)
        backwards = compute(inner, start, "+", size - 1), size, -1
        return _view(inner, whole, backwards if size == extent or inner.chance(0.3) else (start, size, 1))

    def body(inner: Builder, given: Value) -> list[Value]:
        whole = generate(inner, tensor) if inner.chance(0.4) else update(inner, given) if inner.chance(0.3) else given
        return [random_view(inner, whole) for _ in range(inner.rng.choice([1, 2, 2]))]

    # Mostly hidden from other statements, whose reads would force a copy whatever the views are.
    argument = _subject(b) if b.chance(0.3) else b.hide(generate(b, Tensor.of(b.rng.choice(b.draft.shapes))))
    tensor, extent = argument.type, argument.type.shape[0]
    size = b.rng.choice([extent, extent - 1, extent - 1, b.rng.randint(1, extent)])
    views = list(invoke(b, function(b, [tensor], body, public=b.chance(0.3)), [argument]))
    if len(views) == 1:
        views.append(_view(b, argument, (0, size, 1)) if size < extent else argument)
    source, dest = map(b.hide, b.rng.sample(views, 2))
    if b.chance(0.5):
        insert_slice(b, source, dest, _rows(dest, (0, size, 1)))
    else:
        elementwise(b, dest, [source])
