"""materialize_in_destination into memory that the program then looks at.

A tensor destination is pinned, and its op is told which memref and window that tensor stands for.
"""

from collections.abc import Callable

import numpy as np

from tests.fuzz.builder import Builder, statement
from tests.fuzz.functions import here_or_in_callee
from tests.fuzz.indices import compute, condition
from tests.fuzz.memory import Buffer
from tests.fuzz.memrefs import allocate, load, view_of, window_with_shape, writable_memref
from tests.fuzz.operands import with_type
from tests.fuzz.printing import show
from tests.fuzz.sources import empty, generate
from tests.fuzz.statements.conversions import to_buffer, to_tensor
from tests.fuzz.statements.generic import elementwise
from tests.fuzz.statements.scf import for_loop, if_else
from tests.fuzz.statements.tensor import update
from tests.fuzz.syntax import Index, Tensor, Value, types
from tests.fuzz.windows import Window, extract_slice


def _source(b: Builder, tensor: Tensor) -> Value:
    """Often computed into an empty tensor, which a rewrite would like to replace with the destination."""
    if b.chance(0.4):
        return with_type(b, tensor)
    source = elementwise(b, b.hide(empty(b, tensor)))
    return update(b, source) if b.chance(0.3) else source


def _meanwhile(b: Builder, memref: Value) -> None:
    """Stands between the computing of a source and its materialization."""
    if b.chance(0.3) and not b.quiet:
        show(b, load(b, memref))
    if b.chance(0.25):
        b.statements(2)


def _into_memref(b: Builder, source: Value, memref: Value, *, restrict: bool = False) -> None:
    def meaning(source: np.ndarray, buffer: Buffer) -> None:
        if restrict:
            buffer.claim()
        buffer.write(source)

    _meanwhile(b, memref)
    dest = f"{'restrict ' * restrict}writable {memref} : ({types([source, memref])}) -> ()"
    b.effect(f"bufferization.materialize_in_destination {source} in {dest}", meaning, source, memref)


def _into_tensor(
    b: Builder, source: Value, whole: Value, memref: Value, window: Window | None = None, *, risky: bool = False
) -> Value:
    """Materializes `source` in `whole`, which lives in `memref`, or in a window of it."""

    def meaning(source: np.ndarray, _dest: np.ndarray, buffer: Buffer, window: Window | None) -> np.ndarray:
        (view_of(buffer, window) if window else buffer).write(source)
        return source

    dest = b.pin(extract_slice(b, whole, window, source.type)) if window else whole
    text = f"bufferization.materialize_in_destination {source} in {dest} : ({types([source, dest])}) -> {dest.type}"
    operands = source, dest, memref, window
    return b.pin(b.op(text, dest.type, meaning, *operands, effects=True, is_view=True, may_be_refused=risky))


def _whole(b: Builder, dest: Value, memref: Value) -> None:
    source = b.hide(elementwise(b, b.hide(empty(b, dest.type)), [dest])) if b.chance(0.3) else _source(b, dest.type)
    _meanwhile(b, memref)
    result = _into_tensor(b, source, dest, memref)
    if b.chance(0.4):
        show(b, result)


def _windows(b: Builder, dest: Value, memref: Value) -> None:
    for _ in range(b.rng.randint(1, 2)):
        window = window_with_shape(b, dest)
        source = _source(b, Tensor.of(size for _, size, _ in window))
        _meanwhile(b, memref)
        _into_tensor(b, source, dest, memref, window)


def _in_one_arm(b: Builder, dest: Value, memref: Value) -> None:
    def arm(inner: Builder) -> list[Value]:
        _windows(inner, dest, memref)
        return []

    if_else(b, condition(b), [], *b.rng.sample([arm, lambda _: []], 2))


def _tiles(b: Builder, dest: Value, memref: Value) -> None:
    """Each trip of a loop, which may be parallel, materializes its own rows."""

    def body(inner: Builder, counter: Value) -> list[Value]:
        window = [(compute(inner, counter, "*", size), size, 1), *((0, extent, 1) for extent in rest)]
        _into_tensor(inner, _source(inner, Tensor.of([size, *rest])), dest, memref, window)
        return []

    def meaning(run: Callable) -> None:
        for i in range(trips):
            run(i)

    rows, *rest = dest.type.shape
    trips = min(rows, b.rng.randint(2, 3))
    size = b.rng.choice([1, rows // trips, rows // trips])
    if b.chance(0.4):
        for_loop(b, (0, trips, 1), [], [], body)
        return
    (counter,) = b.values([Index.among(range(trips))])
    inner = b.nested([counter], quiet=True)
    inner.scope = [value for value in inner.scope if value not in b.memrefs()]  # a read would race with the writes
    body(inner, counter)
    inner.emit("scf.forall.in_parallel {}", [], tuple)
    b.emit(f"scf.forall ({counter}) in ({trips}) $", [], meaning, regions=(inner.region,))


def _old_contents_are_read(b: Builder, dest: Value, memref: Value) -> None:
    _into_tensor(b, _source(b, dest.type), dest, memref, risky=True)
    show(b, dest)


def _shifted(b: Builder, dest: Value, memref: Value) -> None:
    window = window_with_shape(b, dest)
    part = Tensor.of(size for _, size, _ in window)
    source = b.hide(extract_slice(b, dest, window_with_shape(b, dest, part.shape), part))
    _into_tensor(b, source, dest, memref, window, risky=True)


@statement(3, kind="materialize")
def materialize_in_any_memref(b: Builder) -> None:
    memref = writable_memref(b)
    if not memref.type.claimed and b.chance(0.4):
        old = to_tensor(b, memref)
        source = update(b, old) if b.chance(0.5) else elementwise(b, empty(b, old.type), [old])
    else:
        source = _source(b, memref.type.tensor)
    _into_memref(b, source, memref)
    if b.chance(0.6):
        show(b, memref)


@statement(1.5, nests=True, kind="materialize")
def materialize_in_own_memref(b: Builder) -> None:
    def body(b: Builder, memref: Value) -> None:
        if b.chance(0.6):
            _into_memref(b, _source(b, memref.type.tensor), memref, restrict=True)
        else:
            old = to_tensor(b, memref, restrict=True, writable=True)
            _into_memref(b, update(b, elementwise(b, empty(b, old.type), [old]) if b.chance(0.5) else old), memref)

    memref = allocate(b, claimed=True)
    here_or_in_callee(b, memref, body)
    show(b, memref)


@statement(4, nests=True, kind="materialize")
def materialize_in_tensor_of_memref(b: Builder) -> None:
    def body(b: Builder, memref: Value) -> None:
        dest = b.pin(to_tensor(b, memref, restrict=True, writable=True))
        ways = {_whole: 4, _windows: 4, _in_one_arm: 2, _tiles: 6, _old_contents_are_read: 0.7, _shifted: 0.7}
        b.rng.choices(list(ways), list(ways.values()))[0](b, dest, memref)

    memref = allocate(b, claimed=True)
    memref.pinned = True
    here_or_in_callee(b, memref, body)
    show(b, memref)


@statement(0.2, kind="materialize")
def materialize_in_exposed_tensor(b: Builder) -> None:
    dest = b.pin(generate(b, Tensor.of(b.rng.choice(b.draft.shapes))))
    memref = b.pin(to_buffer(b, dest, read_only=False))
    _into_tensor(b, _source(b, dest.type), dest, memref, risky=True)
    show(b, memref)
