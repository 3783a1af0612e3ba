"""A write and a read whose windows only arithmetic can part, or that overlap by as little as one element."""

from collections.abc import Callable

from tests.fuzz.builder import Builder, statement
from tests.fuzz.indices import compare, compute, index, symbols
from tests.fuzz.operands import any_tensor
from tests.fuzz.printing import show
from tests.fuzz.sources import fill, generate, scalar
from tests.fuzz.statements import vector
from tests.fuzz.statements.generic import elementwise
from tests.fuzz.statements.scf import for_loop, if_else
from tests.fuzz.syntax import Number, Tensor, Value
from tests.fuzz.windows import Span, extract, extract_slice, insert, insert_slice

_MIN_EXTENT = 8


def _subject(b: Builder) -> Value:
    """A long tensor. Most are new and hidden from other statements, so that only the near miss could force a copy."""
    if b.chance(0.3):
        return any_tensor(b, lambda t: t.rank > 0 and t.is_fixed and t.shape[0] >= _MIN_EXTENT, (_MIN_EXTENT,))
    tensor = generate(b, Tensor.of(b.rng.choice([(8,), (8,), (12,), (8, 2)])))
    b.scope.remove(tensor)
    return tensor


def _rows(tensor: Value, span: Span) -> list[Span]:
    return [span, *((0, extent, 1) for extent in tensor.type.shape[1:])]


def _view(b: Builder, tensor: Value, span: Span) -> Value:
    window = _rows(tensor, span)
    view = extract_slice(b, tensor, window, Tensor.of(size for _, size, _ in window))
    b.scope.remove(view)
    return view


def _corner(tensor: Value, offset: Number) -> list[Number]:
    return [offset] + [0] * (tensor.type.rank - 1)


def _move(b: Builder, source: Value, read: Span, dest: Value, written: Span) -> Value:
    """`dest` with the span `written` computed from the span `read` of `source`, which has the same size."""
    (start, size, stride), (target, _, target_stride) = read, written
    if size == 1 and b.chance(0.6):
        return insert(b, extract(b, source, _corner(source, start)), dest, _corner(dest, target))
    if isinstance(size, int) and stride == target_stride == 1 and b.chance(0.2):
        lanes = vector.read(b, vector.along_first_axis(b, source, start, size))
        return vector.write(b, lanes, vector.along_first_axis(b, dest, target, size))
    part = _view(b, source, read)
    if b.chance(0.8):
        part = elementwise(b, _view(b, dest, written), [part])
        b.scope.remove(part)
    return insert_slice(b, part, dest, _rows(dest, written))


def _write_then_read(b: Builder, tensor: Value, written: Span, read: Span) -> Value:
    if written[1] == read[1] and b.chance(0.35):
        return _move(b, tensor, read, tensor, written)
    if written[1] == read[1] == 1 and b.chance(0.6):
        result = insert(b, scalar(b), tensor, _corner(tensor, written[0]))
        show(b, extract(b, tensor, _corner(tensor, read[0])))
        return result
    old = _view(b, tensor, read) if b.chance(0.6) else None
    part = b.rng.choice([fill, elementwise])(b, _view(b, tensor, written))
    b.scope.remove(part)
    result = insert_slice(b, part, tensor, _rows(tensor, written))
    show(b, old or _view(b, tensor, read))
    return result


def _symbol(b: Builder, high: int) -> Number:
    return index(b, 0, high, symbolic=1)


def _neighbours(b: Builder) -> tuple[Span, Span]:
    size, x = b.rng.randint(1, 3), _symbol(b, 1)
    return (x, size, 1), (compute(b, x, "+", size + b.rng.choice([-1, 0, 0, 1])), size, 1)


def _interleaved(b: Builder) -> tuple[Span, Span]:
    size, x = b.rng.choice([2, 3, index(b, 1, 3)]), _symbol(b, 1)
    return (x, size, 2), (compute(b, x, "+", b.rng.choice([1, 1, 2])), size, b.rng.choice([2, 2, 2, 1]))


def _ring(b: Builder) -> tuple[Span, Span]:
    slots, size, x = b.rng.randint(2, 4), b.rng.randint(1, 2), _symbol(b, 5)
    ahead = compute(b, x, "+", b.rng.choice([1, 1, slots - 1, slots]))
    first, second = (compute(b, compute(b, i, "%", slots), "*", size) for i in (x, ahead))
    return (first, size, 1), (second, size, 1)


def _split(b: Builder) -> tuple[Span, Span]:
    cut = compute(b, _symbol(b, 3), "+", 1)
    rest = compute(b, cut, "-", 1) if b.chance(0.35) else cut
    return (0, cut, 1), (rest, compute(b, _MIN_EXTENT, "-", rest), 1)


def _clamped(b: Builder) -> tuple[Span, Span]:
    size, x = b.rng.randint(1, 2), _symbol(b, 5)
    limit = b.rng.randint(1, 2)
    above = compute(b, _symbol(b, 5), "max", limit + size - b.chance(0.4))
    return (compute(b, x, "min", limit), size, 1), (above, size, 1)


def _halved(b: Builder) -> tuple[Span, Span]:
    x = _symbol(b, 4)
    return (compute(b, x, "//", 2), 1, 1), (compute(b, compute(b, x, "+", b.rng.randint(1, 2)), "//", 2), 1, 1)


def _with_a_symbol(b: Builder, tensor: Value, body: Callable[[Builder, Value], Value]) -> None:
    """Runs `body` where some index varies. A loop tries every value of it, so an overlap does not go unseen."""
    if symbols(b) and b.chance(0.6):
        body(b, tensor)
    else:
        for_loop(b, (0, b.rng.randint(3, 5), 1), [tensor], [tensor.type], lambda inner, _, t: [body(inner, t)])


@statement(6)
def two_windows(b: Builder) -> None:
    def body(b: Builder, tensor: Value) -> Value:
        spans = b.rng.choice([_neighbours, _neighbours, _interleaved, _ring, _split, _clamped, _halved])(b)
        return _write_then_read(b, tensor, *b.rng.sample(spans, 2))

    _with_a_symbol(b, _subject(b), body)


@statement(3)
def guarded_windows(b: Builder) -> None:
    """Only the branch condition keeps the windows apart, if it is strict enough and this is the right arm."""

    def body(b: Builder, tensor: Value) -> Value:
        size, x = b.rng.randint(1, 2), _symbol(b, 3)
        y = _symbol(b, 5) if b.chance(0.6) else b.rng.randint(1, 3)
        if size == 1 and b.chance(0.5):
            flag = compare(b, x, b.rng.choice(["ne", "eq"]), y)
        else:
            flag = compare(b, compute(b, x, "+", size - b.chance(0.4)), b.rng.choice(["ule", "ule", "ult", "ugt"]), y)
        spans = b.rng.sample([(x, size, 1), (y, size, 1)], 2)
        arms = [lambda inner: [_write_then_read(inner, tensor, *spans)], lambda _: [tensor]]
        return if_else(b, flag, [tensor.type], *(arms if b.chance(0.7) else arms[::-1]))[0]

    _with_a_symbol(b, _subject(b), body)


@statement(4)
def sweep(b: Builder) -> None:
    """A loop that reads its init ahead of where it writes, at the same place, or behind."""

    def body(inner: Builder, counter: Value, state: Value) -> list[Value]:
        offset = compute(inner, counter, "*", size // step)
        if backwards:
            offset = compute(inner, (trips - 1) * size, "-", offset)
        read, written = (compute(inner, offset, "+", max(0, n)) for n in (shift, -shift))
        return [_move(inner, init, (read, size, 1), state, (written, size, 1))]

    init, size, backwards = _subject(b), b.rng.randint(1, 2), b.chance(0.25)
    shift, step = b.rng.choice([-size, -1, 0, 0, 1, size]), b.rng.choice([1, size])
    trips = (_MIN_EXTENT - abs(shift)) // size
    upper = index(b, 2, trips * step) if b.chance(0.3) else trips * step
    for_loop(b, (0, upper, step), [init], [init.type], body)
