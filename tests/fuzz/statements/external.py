"""Calls into another module, which is bufferized apart and then linked."""

from dataclasses import replace

import numpy as np

from tests.fuzz.builder import Builder, statement
from tests.fuzz.functions import function, invoke
from tests.fuzz.memory import Buffer
from tests.fuzz.memrefs import LOCAL, allocate, any_layout, cast_memref
from tests.fuzz.printing import show
from tests.fuzz.sources import constant, empty, generate
from tests.fuzz.statements.calls import call_with_any, callable_here, define, random_indices, random_signature
from tests.fuzz.statements.generic import elementwise
from tests.fuzz.statements.globals import any_global, new_global, read_global, write_global
from tests.fuzz.statements.memref import memref_parameters
from tests.fuzz.statements.tensor import update
from tests.fuzz.syntax import MemRef, Tensor, Value
from tests.fuzz.windows import extract_slice, random_window

_LAYOUTS = ("identity-layout-map", "fully-dynamic-layout-map")  # a declaration cannot know an inferred one


def _other_part(b: Builder) -> int:
    b.draft.options.setdefault("function_boundary_type_conversion", b.rng.choice(_LAYOUTS))
    return 1 - b.part


@statement(3, nests=True, kind="external")
def call_external(b: Builder) -> None:
    def prologue(inner: Builder) -> None:
        inner.statements(3)
        callbacks = [signature for signature in callable_here(inner) if signature.part != inner.part]
        if callbacks and inner.chance(0.6):
            call_with_any(inner, inner.rng.choice(callbacks))

    signature = replace(random_signature(b, random_indices(b, 0, 1)), part=_other_part(b), public=True)
    if b.chance(0.25):
        signature.memrefs = memref_parameters(b)
    define(b, signature, prologue, depth=b.depth + 1)
    b.draft.signatures.append(signature)
    call_with_any(b, signature)


@statement(3, nests=True, kind="external")
def external_call_writes_global(b: Builder) -> None:
    """Directly if the global is visible there, and otherwise by calling back."""

    def writer(inner: Builder) -> list[Value]:
        write_global(inner, variable)
        return []

    def driver(inner: Builder) -> list[Value]:
        if variable.public and inner.chance(0.7):
            return writer(inner)
        return list(invoke(inner, function(inner, [], writer, public=True, part=variable.part), []))

    variable = any_global(b, mutable=True)
    old = read_global(b, variable)
    invoke(b, function(b, [], driver, public=True, part=_other_part(b)), [])
    b.statements(1)
    show(b, old)


@statement(3, nests=True, kind="external")
def external_call_returns_its_data(b: Builder) -> None:
    """The caller updates the result, and a second call shows whether that reached the callee's data."""

    def body(inner: Builder) -> list[Value]:
        if inner.chance(0.4):
            data = constant(inner, Tensor.of(inner.rng.choice(inner.draft.shapes)))
        else:
            variable = new_global(inner, mutable=inner.chance(0.7))
            if variable.mutable and inner.chance(0.4):
                write_global(inner, variable)
            data = read_global(inner, variable)
        view = extract_slice(inner, data, random_window(inner, data)) if inner.chance(0.5) else data
        return [view if view.type.is_fixed else data]

    callee = function(b, [], body, public=True, part=_other_part(b))
    (first,) = invoke(b, callee, [])
    if b.chance(0.8):
        update(b, first)
    invoke(b, callee, [])


@statement(1, nests=True, kind="public")
def caller_on_buffers_keeps_its_input(b: Builder) -> None:
    """A public function never names its argument as a destination, so a caller that passes a memref may read it after."""

    def body(inner: Builder, given: Value) -> list[Value]:
        value = inner.pin(given)
        for _ in range(inner.rng.randint(1, 2)):
            value = inner.pin(elementwise(inner, inner.hide(empty(inner, tensor)), [value]))
        inner.statements(2)
        return [value]

    def warm_up(inner: Builder) -> list[Value]:
        return list(invoke(inner, callee, [inner.hide(generate(inner, tensor))]))

    def meaning(run: object, buffer: Buffer) -> Buffer:
        (result,) = run(buffer.read())
        return Buffer.holding(np.asarray(result), writable=False)

    part, memref = _other_part(b), b.hide(allocate(b, claimed=True))
    tensor = Tensor.of(memref.type.shape)
    callee = function(b, [tensor], body, public=True, part=part)
    if b.chance(0.7):  # a caller in its own module, which has no further use for the argument
        invoke(b, function(b, [], warm_up, public=True, part=part), [])
    buffer_type = replace(MemRef.of(tensor.shape), roots=frozenset([b.name(LOCAL)]), writable=False, claimed=True)
    if b.draft.options["function_boundary_type_conversion"] != "identity-layout-map":
        buffer_type = any_layout(buffer_type)
    signature = f"({buffer_type}) -> {buffer_type}"
    b.draft.module[callee.name].declaration = f"func.func private @{callee.name}{signature}"
    argument = b.hide(cast_memref(b, memref, buffer_type))
    b.op(
        f"func.call @{callee.name}({argument}) : {signature}",
        buffer_type,
        meaning,
        argument,
        symbol=callee.name,
        effects=True,
    )
    show(b, memref)
