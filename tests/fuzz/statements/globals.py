"""memref.global and ml_program.global, which any function may write while a caller holds what it read."""

import math
from typing import NamedTuple

import numpy as np

from tests.fuzz.builder import Builder, statement
from tests.fuzz.functions import function, invoke
from tests.fuzz.memory import Buffer
from tests.fuzz.memrefs import OUTSIDE, overwrite
from tests.fuzz.operands import with_type
from tests.fuzz.printing import show
from tests.fuzz.statements.conversions import to_tensor
from tests.fuzz.statements.tensor import update
from tests.fuzz.syntax import MemRef, Op, Tensor, Value


class Global(NamedTuple):
    name: str
    type: Tensor | MemRef
    mutable: bool
    public: bool
    part: int


def new_global(b: Builder, *, mutable: bool = True, public: bool = False) -> Global:
    name, shape = b.name("g"), b.rng.choice(b.draft.shapes)
    contents = b.rng.randint(1, 90) * 10 + np.arange(math.prod(shape)).reshape(shape)
    visibility, initial = "public" if public else "private", f"dense<{contents.tolist()}>"
    if b.chance(0.5):
        shaped = Tensor.of(shape)
        head = f"ml_program.global {visibility}{' mutable' * mutable} @{name}"
        text, declaration = (
            f"{head}({initial} : {shaped}) : {shaped}",
            f"{head}(#ml_program.extern<{shaped}>) : {shaped}",
        )
    else:
        shaped = MemRef.of(shape)
        declaration = f'memref.global "{visibility}"{" constant" * (not mutable)} @{name} : {shaped}'
        text = f"{declaration} = {initial}"
    op = Op(text, lambda: Buffer.holding(contents, writable=mutable), part=b.part, declaration=declaration)
    b.draft.module[name] = op
    b.draft.globals.append(Global(name, shaped, mutable, public, b.part))
    return b.draft.globals[-1]


def visible_globals(b: Builder) -> list[Global]:
    return [variable for variable in b.draft.globals if variable.public or variable.part == b.part]


def any_global(b: Builder, *, mutable: bool = False) -> Global:
    known = [variable for variable in visible_globals(b) if variable.mutable or not mutable]
    if known and b.chance(0.85):
        return b.rng.choice(known)
    return new_global(b, mutable=mutable or b.chance(0.8), public=b.chance(0.4))


def _get(b: Builder, variable: Global) -> Value:
    shaped = variable.type
    result = MemRef(shaped.shape, shaped.dynamic, roots=OUTSIDE, writable=variable.mutable and not b.quiet)
    return b.op(f"memref.get_global @{variable.name} : {result}", result, lambda buffer: buffer, symbol=variable.name)


def read_global(b: Builder, variable: Global) -> Value:
    """Its contents as a tensor."""
    if isinstance(variable.type, MemRef):
        return to_tensor(b, _get(b, variable))
    text = f"ml_program.global_load{'_const' * (not variable.mutable)} @{variable.name} : {variable.type}"
    return b.op(text, variable.type, Buffer.read, symbol=variable.name)


def write_global(b: Builder, variable: Global) -> None:
    if b.quiet:
        return
    if isinstance(variable.type, MemRef):
        overwrite(b, _get(b, variable))
        return
    tensor = update(b, read_global(b, variable)) if b.chance(0.5) else with_type(b, variable.type)
    text = f"ml_program.global_store @{variable.name} = {tensor} : {variable.type}"
    b.effect(text, Buffer.write, tensor, symbol=variable.name)


def show_globals(b: Builder) -> None:
    for variable in visible_globals(b):
        if b.chance(0.7):
            show(b, _get(b, variable) if isinstance(variable.type, MemRef) else read_global(b, variable))


@statement(4, kind="globals")
def read_any_global(b: Builder) -> None:
    variable = any_global(b)
    _get(b, variable) if isinstance(variable.type, MemRef) and b.chance(0.5) else read_global(b, variable)


@statement(4, kind="globals")
def write_any_global(b: Builder) -> None:
    write_global(b, any_global(b, mutable=True))


@statement(2, nests=True, kind="globals")
def callee_writes_global(b: Builder) -> None:
    """The callee may be given the global's old contents, and may return them."""

    def body(inner: Builder, given: Value) -> list[Value]:
        earlier = read_global(inner, variable)
        write_global(inner, variable)
        inner.statements(2)
        return [inner.rng.choice([given, earlier, read_global(inner, variable)])]

    variable = any_global(b, mutable=True)
    old = read_global(b, variable)
    invoke(b, function(b, [old.type], body, public=b.chance(0.3)), [old])
    if b.chance(0.4):
        show(b, old)
