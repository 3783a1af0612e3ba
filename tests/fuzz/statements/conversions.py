"""to_tensor and to_buffer, with the writes that would change a tensor behind its back."""

import functools

from tests.fuzz import memory
from tests.fuzz.builder import Builder, statement
from tests.fuzz.functions import here_or_in_callee
from tests.fuzz.memrefs import LOCAL, allocate, any_layout, any_memref, may_write, overwrite
from tests.fuzz.operands import any_tensor
from tests.fuzz.printing import show
from tests.fuzz.statements.tensor import update
from tests.fuzz.syntax import MemRef, Value


def to_tensor(b: Builder, memref: Value, *, restrict: bool = False, writable: bool = False) -> Value:
    promises = " restrict" * restrict + " writable" * writable
    text = f"bufferization.to_tensor {memref}{promises} : {memref.type} to {memref.type.tensor}"
    meaning = functools.partial(memory.Buffer.to_tensor, restrict=restrict, writable=writable)
    return b.op(text, memref.type.tensor, meaning, memref)


def to_buffer(b: Builder, tensor: Value, *, read_only: bool) -> Value:
    result = MemRef(tensor.type.shape, tensor.type.dynamic, roots=frozenset([b.name(LOCAL)]), writable=not read_only)
    if b.chance(0.4):
        result = any_layout(result)
    text = f"bufferization.to_buffer {tensor}{' read_only' * read_only} : {tensor.type} to {result}"
    return b.op(text, result, functools.partial(memory.to_buffer, read_only=read_only), tensor)


def _use_both(b: Builder, tensor: Value, memref: Value) -> None:
    """Writes and reads, in any order, of a tensor and of the memory that it may live in."""
    for _ in range(b.rng.randint(0, 3)):
        match b.rng.choice(["overwrite", "overwrite", "update", "other"]):
            case "overwrite" if may_write(b, memref):
                overwrite(b, memref)
            case "update":
                update(b, tensor)
            case _:
                b.statements(2)
    for value in b.rng.sample([tensor, memref], 2):
        if b.chance(0.45):
            show(b, value)


@statement(4, kind="to_tensor")
def tensor_of_any_memref(b: Builder) -> None:
    memref = any_memref(b, lambda memref: not memref.type.claimed)
    _use_both(b, to_tensor(b, memref, writable=may_write(b, memref) and b.chance(0.25)), memref)


@statement(3, nests=True, kind="to_tensor")
def tensor_of_own_memref(b: Builder) -> None:
    def body(b: Builder, memref: Value) -> None:
        _use_both(b, to_tensor(b, memref, restrict=True, writable=b.chance(0.6)), memref)

    here_or_in_callee(b, allocate(b, claimed=True), body)


@statement(5, kind="to_buffer")
def buffer_of_tensor(b: Builder) -> None:
    tensor = any_tensor(b, lambda tensor: tensor.rank > 0 and tensor.is_fixed)
    _use_both(b, tensor, to_buffer(b, tensor, read_only=b.chance(0.4)))
