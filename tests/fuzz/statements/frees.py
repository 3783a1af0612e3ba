"""Memory that the program frees itself, after other statements have used it and made tensors of it."""

from dataclasses import replace

import numpy as np

from tests.fuzz.builder import Builder, statement
from tests.fuzz.functions import address, function, invoke, invoke_indirectly
from tests.fuzz.indices import compare, condition, index
from tests.fuzz.memory import Buffer
from tests.fuzz.memrefs import OUTSIDE, allocate, any_memref, cast_memref, either, overwrite, store
from tests.fuzz.operands import with_type
from tests.fuzz.printing import show
from tests.fuzz.sources import empty, fill
from tests.fuzz.statements.conversions import to_tensor
from tests.fuzz.statements.generic import elementwise
from tests.fuzz.statements.scf import for_loop, if_else
from tests.fuzz.syntax import Tensor, Value
from tests.fuzz.validity import UNDEFINED
from tests.fuzz.windows import extract, insert_slice, random_position


def _statements(b: Builder, at_most: int) -> None:
    """Statements that cannot leave the region, and so cannot skip a free that follows."""
    leave, b.leave = b.leave, None
    b.statements(at_most)
    b.leave = leave


def _use(b: Builder, memref: Value) -> None:
    if not memref.type.claimed and b.chance(0.5):
        to_tensor(b, memref)
    _statements(b, 3)
    if b.chance(0.4):
        show(b, memref)


def _retire(b: Builder, memref: Value) -> None:
    """Hides all that may alias a memref from later statements."""
    for other in b.memrefs():
        if other.type.roots & memref.type.roots:
            b.hide(other)


def _dealloc(b: Builder, memref: Value) -> list[Value]:
    b.effect(f"memref.dealloc {memref} : {memref.type}", Buffer.free, memref, frees=True)
    return []


def _free_if(b: Builder, flag: Value, memref: Value, *, negated: bool = False) -> None:
    arms = [lambda inner: _dealloc(inner, memref), lambda _: []]
    if_else(b, flag, [], *(arms[::-1] if negated else arms))


def _free_early_or_late(b: Builder, memref: Value) -> None:
    flag = condition(b)
    _free_if(b, flag, memref)
    _statements(b, 2)
    _free_if(b, flag, memref, negated=True)


def _free_in_callee(b: Builder, memref: Value) -> None:
    def body(inner: Builder, parameter: Value) -> list[Value]:
        _use(inner, parameter)
        return _dealloc(inner, parameter)

    callee = function(b, [replace(memref.type, roots=OUTSIDE)], body)
    if b.tries("indirect", 0.6):
        invoke_indirectly(b, address(b, callee.name, callee.type), [memref])
    else:
        invoke(b, callee, [memref])


def _free(b: Builder, memref: Value) -> None:
    _retire(b, memref)
    b.rng.choice([_dealloc, _dealloc, _dealloc, _free_early_or_late, _free_in_callee])(b, memref)


def _read_only_uses(b: Builder, tensor: Value) -> None:
    """Uses whose results cannot be views of `tensor`, and so outlive its buffer."""
    for _ in range(b.rng.randint(1, 2)):
        match b.rng.choice(["show", "extract", "map", "insert"]):
            case "show":
                show(b, tensor)
            case "extract":
                extract(b, tensor, random_position(b, tensor))
            case "map":
                elementwise(b, empty(b, tensor.type), [tensor])
            case "insert":
                extents = zip(tensor.type.shape, tensor.type.dynamic, strict=True)
                window = [(0, b.constant(extent) if hidden else extent, 1) for extent, hidden in extents]
                insert_slice(b, tensor, with_type(b, tensor.type), window)
    _statements(b, 2)


@statement(4, nests=True, kind="frees")
def use_then_free(b: Builder) -> None:
    memref = allocate(b, claimed=b.chance(0.35), freed=True)
    if memref.type.claimed:
        to_tensor(b, memref, restrict=True, writable=b.chance(0.5))
    _use(b, memref)
    _free(b, memref)


@statement(1.5, nests=True, kind="frees")
def free_under_ownership_flag(b: Builder) -> None:
    """A memref is new on one path and borrowed on the other, and a flag says which."""

    def flag(inner: Builder, owned: bool) -> Value:
        return inner.op(f"arith.constant {str(owned).lower()}", "i1", lambda: owned)

    def new(inner: Builder) -> list[Value]:
        return [cast_memref(inner, allocate(inner, old.type.shape, freed=True), old.type), flag(inner, True)]

    old = any_memref(b, lambda memref: memref.type.layout is None)
    root = frozenset([b.name("local")])
    merged = replace(old.type, roots=old.type.roots | root)
    arms = b.rng.sample([new, lambda inner: [old, flag(inner, False)]], 2)
    memref, owned = if_else(b, condition(b), [merged, "i1"], *arms)
    _use(b, memref)
    _retire(b, Value(memref.name, replace(merged, roots=root)))
    _free_if(b, owned, memref)


@statement(1, nests=True, kind="frees")
def replace_on_each_trip(b: Builder) -> None:
    def body(inner: Builder, _counter: Value, old: Value) -> list[Value]:
        new = cast_memref(inner, allocate(inner, first.type.shape, freed=True), first.type)
        _use(inner, old)
        _dealloc(inner, old)
        return [new]

    first = b.hide(allocate(b, freed=True))
    (last,) = for_loop(b, (0, index(b, 0, 3), 1), [first], [either([first])], body)
    _use(b, last)
    _free(b, last)


def _realloc(b: Builder, memref: Value, size: int, *, hidden: bool, freed: bool) -> Value:
    def meaning(old: Buffer, size: int) -> Buffer:
        contents = np.concatenate([old.read(), np.full(size, UNDEFINED)])[:size]
        old.free()
        return Buffer.holding(contents, on_heap=True, must_be_freed=freed)

    _retire(b, memref)
    result, operand = replace(memref.type, shape=(size,), dynamic=(hidden,)), b.constant(size) if hidden else size
    text = f"memref.realloc {memref}{f'({operand})' * hidden} : {memref.type} to {result}"
    return b.op(text, result, meaning, memref, operand, effects=True)


@statement(2, nests=True, kind="frees")
def reallocate(b: Builder) -> None:
    """The last version is freed by the program, or left to the bufferizer."""

    def grow_once(inner: Builder, counter: Value, old: Value) -> list[Value]:
        arms = lambda arm: [_realloc(arm, old, size + 3, hidden=True, freed=freed)], lambda _: [old]
        (new,) = if_else(inner, compare(inner, counter, "eq", b.rng.randint(0, 2)), [old.type], *arms)
        store(inner, new)
        return [new]

    size, freed = b.rng.randint(2, 5), b.chance(0.5)
    memref = allocate(b, [size], freed=True)
    _use(b, memref)
    size = b.rng.randint(2, 8)
    shrinks = size < memref.type.shape[0]  # which LLVM 22 cannot lower between static sizes
    memref = _realloc(b, memref, size, hidden=shrinks or b.chance(0.5), freed=freed)
    if memref.type.dynamic[0] and b.chance(0.5):
        # The type states the least size, which is all that a load or a store needs.
        (memref,) = for_loop(b, (0, 3, 1), [b.hide(memref)], [memref.type], grow_once)
        show(b, b.pin(memref))
    else:
        overwrite(b, memref)
        _use(b, memref)
    if freed:
        _retire(b, memref)
        _dealloc(b, memref)


@statement(3, kind="frees")
def dealloc_own_tensor(b: Builder) -> None:
    """Each version of the tensor has one successor, so only the last one's buffer is there to free."""
    start = b.pin(empty(b, Tensor.of(b.rng.choice(b.draft.shapes))))
    for _ in range(b.rng.choice([1, 1, 1, 2])):  # CSE makes two such chains share their empty tensor
        tensor = b.pin(fill(b, start))
        for _ in range(b.rng.randint(0, 2)):
            tensor = b.pin(elementwise(b, tensor))
        _read_only_uses(b, tensor)
        b.effect(f"bufferization.dealloc_tensor {tensor} : {tensor.type}", lambda _: None, tensor, frees=True)
    if b.chance(0.5):
        fill(b, empty(b, tensor.type))


@statement(1, kind="frees")
def dealloc_tensor_of_memref(b: Builder) -> None:
    memref = b.pin(allocate(b, claimed=True, freed=True))
    tensor = b.pin(to_tensor(b, memref, restrict=True, writable=b.chance(0.5)))
    _read_only_uses(b, tensor)
    b.effect(
        f"bufferization.dealloc_tensor {tensor} : {tensor.type}",
        lambda _, buffer: buffer.free(),
        tensor,
        memref,
        frees=True,
    )
