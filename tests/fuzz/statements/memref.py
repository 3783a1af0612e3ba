"""Ops on memrefs, and the control flow and calls that hide which memory a memref is."""

from dataclasses import replace

from tests.fuzz.builder import Builder, statement
from tests.fuzz.functions import address, function, invoke, invoke_indirectly
from tests.fuzz.indices import condition, index
from tests.fuzz.memrefs import (
    LOCAL,
    allocate,
    any_layout,
    any_memref,
    as_parameter,
    cast_memref,
    either,
    load,
    may_write,
    memref_with_shape,
    overwrite,
    subview,
    window_with_shape,
    writable_memref,
)
from tests.fuzz.printing import show
from tests.fuzz.statements.calls import (
    Signature,
    arguments_for,
    call_with_any,
    define,
    random_indices,
    random_signature,
)
from tests.fuzz.statements.scf import for_loop, if_else
from tests.fuzz.syntax import MemRef, Value


def _pair(b: Builder) -> list[Value]:
    """Two memrefs of one type, which may be the same memory."""
    first = any_memref(b)
    second = memref_with_shape(b, first.type.shape)
    common = first.type if str(first.type) == str(second.type) else any_layout(first.type)
    return [cast_memref(b, memref, common) for memref in (first, second)]


def memref_parameters(b: Builder) -> list[MemRef]:
    """Often equal, so that a call may pass one memref twice."""
    parameters = [as_parameter(b, any_memref(b))]
    if b.chance(0.6):
        parameters.append(parameters[0] if b.chance(0.7) else as_parameter(b, any_memref(b)))
    return parameters


def busy_with_memory(b: Builder) -> None:
    """A callee's body that is likely to write an argument."""
    b.statements(3)
    if b.chance(0.7):
        overwrite(b, writable_memref(b))


@statement(4, kind="memrefs")
def write_memref(b: Builder) -> None:
    overwrite(b, writable_memref(b))


@statement(3, kind="memrefs")
def read_memref(b: Builder) -> None:
    memref = any_memref(b)
    show(b, memref) if b.chance(0.4) else load(b, memref)


@statement(1.5, kind="memrefs")
def view_memref(b: Builder) -> None:
    memref = any_memref(b)
    subview(b, memref, window_with_shape(b, memref))


@statement(1, kind="memrefs")
def select_memref(b: Builder) -> None:
    pair, flag = _pair(b), condition(b)
    text = f"arith.select {flag}, {pair[0]}, {pair[1]} : {pair[0].type}"
    b.op(text, either(pair), lambda flag, x, y: x if flag else y, flag, *pair)


@statement(0.7, nests=True, kind="memrefs")
def branch_on_memrefs(b: Builder) -> None:
    """One arm yields an old memref. The other may make a new one."""
    pair = _pair(b)
    merged = either(pair)

    def other(inner: Builder) -> list[Value]:
        inner.statements(2)
        new = allocate(inner, merged.shape) if b.chance(0.5) else pair[1]
        return [pair[1] if _is_local(new) else cast_memref(inner, new, merged)]

    if merged.layout in (None, any_layout(merged).layout):
        if_else(b, condition(b), [merged], *b.rng.sample([lambda _: pair[:1], other], 2))


@statement(0.7, nests=True, kind="memrefs")
def swap_memrefs(b: Builder) -> None:
    def body(inner: Builder, _counter: Value, first: Value, second: Value) -> list[Value]:
        if may_write(inner, first):
            overwrite(inner, first)
        inner.statements(3)
        return [second, first]

    pair = _pair(b)
    for_loop(b, (0, index(b, 1, 3), 1), pair, [either(pair)] * 2, body)


@statement(2.5, nests=True, kind="memrefs")
def call_with_memrefs(b: Builder) -> None:
    signature = replace(random_signature(b, random_indices(b, 0, 1)), memrefs=memref_parameters(b))
    define(b, signature, busy_with_memory, depth=b.depth + 1)
    b.draft.signatures.append(signature)
    call_with_any(b, signature)


@statement(0.7, nests=True, kind="memrefs")
def call_returns_memref(b: Builder) -> None:
    """The result is a view of the argument, or new memory."""

    def body(inner: Builder, given: Value) -> list[Value]:
        inner.statements(2)
        new = allocate(inner) if b.chance(0.4) else given
        return [subview(inner, given, window_with_shape(inner, given)) if new is given or _is_local(new) else new]

    memref = any_memref(b)
    argument = cast_memref(b, memref, parameter := as_parameter(b, memref))
    callee = function(b, [parameter], body)
    invoke(b, callee._replace(results=[replace(callee.results[0], roots=memref.type.roots)]), [argument])


@statement(3, nests=True, kind="indirect")
def indirect_call(b: Builder) -> None:
    """Calls one of two functions by its address."""
    first = Signature(b.name("f"), random_indices(b, 0, 1), [], [], b.quiet, b.part, memref_parameters(b))
    signatures = [first, replace(first, name=b.name("f"))][: b.rng.randint(1, 2)]
    for signature in signatures:
        define(b, signature, busy_with_memory, depth=b.depth + 1)
    b.draft.signatures += signatures
    target, *others = (address(b, signature.name, signature.type) for signature in signatures)
    for other in others:
        flag = condition(b)
        text = f"arith.select {flag}, {target}, {other} : {target.type}"
        target = b.pin(b.op(text, target.type, lambda flag, x, y: x if flag else y, flag, target, other))
    invoke_indirectly(b, target, arguments_for(b, first))


def _is_local(memref: Value) -> bool:
    return any(root.startswith(LOCAL) for root in memref.type.roots)
