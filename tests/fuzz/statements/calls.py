"""Functions and calls, recursive ones included."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tests.fuzz.builder import RAGGED, Builder, statement
from tests.fuzz.indices import compare, compute, index
from tests.fuzz.memrefs import with_memref
from tests.fuzz.operands import carried_types, with_types
from tests.fuzz.sources import constant
from tests.fuzz.statements.scf import if_else, random_body
from tests.fuzz.syntax import Edge, Index, MemRef, Number, Op, Tensor, Value, commas, types

_FUEL = Index.among(range(3))


@dataclass
class Signature:
    name: str
    indices: list[Index]  # the first arguments; in a recursive function, the first of them counts down
    tensors: list[Tensor]
    results: list[Tensor]
    quiet: bool
    part: int
    memrefs: list[MemRef] = field(default_factory=list)  # the last arguments
    public: bool = False

    @property
    def parameters(self) -> list[object]:
        return [*self.indices, *self.tensors, *self.memrefs]

    @property
    def type(self) -> str:
        return f"({commas(self.parameters)}) -> ({commas(self.results)})"


def _portable(tensor: Tensor) -> Tensor:
    """The type as another function sees it, where this one's values are not in scope."""
    return Tensor(tuple(RAGGED if isinstance(n, Value) else n for n in tensor.shape), tensor.dynamic)


def random_signature(b: Builder, indices: list[Index]) -> Signature:
    tensors = [_portable(tensor) for tensor in carried_types(b)]
    count = b.rng.choice([0, 1, 1, 1, 1, 2, 2, 2, 3])
    results = [b.rng.choice(tensors) if b.chance(0.8) else Tensor.of([b.rng.choice([2, 4])]) for _ in range(count)]
    return Signature(b.name("f"), indices, tensors, results, b.quiet, b.part)


def _return(b: Builder, signature: Signature) -> None:
    results = random_body(b, signature.results)
    for position, tensor in enumerate(signature.results):
        if not any(tensor.dynamic) and b.chance(0.1):
            results[position] = constant(b, tensor)
        elif tensor in signature.results[:position] and b.chance(0.2):
            results[position] = results[signature.results.index(tensor)]
    b.terminate("return", results)


def define(b: Builder, signature: Signature, prologue: Callable[[Builder], None], depth: int) -> None:
    arguments = b.values(signature.parameters)
    inner = Builder.for_function(b.draft, arguments, depth=depth, quiet=signature.quiet, part=signature.part)
    inner.leave = lambda inner: _return(inner, signature)
    prologue(inner)
    inner.leave(inner)
    read_only = " {bufferization.writable = false}"
    parameters = commas(
        f"{a}: {a.type}{read_only * (isinstance(a.type, Tensor) and b.chance(0.12))}" for a in arguments
    )
    signature.public |= not b.chance(0.6)
    visibility = "" if signature.public else "private "
    text = f"func.func {visibility}@{signature.name}({parameters}) -> ({commas(signature.results)}) $"
    declaration = f"func.func private @{signature.name}{signature.type}"
    b.draft.module[signature.name] = Op(text, None, regions=(inner.region,), part=inner.part, declaration=declaration)


def arguments_for(b: Builder, signature: Signature, first_indices: Sequence[Number] = ()) -> list[Value]:
    others = [index(b, min(i.possible), max(i.possible)) for i in signature.indices[len(first_indices) :]]
    arguments = [*map(b.constant, [*first_indices, *others]), *with_types(b, signature.tensors)]
    return arguments + [with_memref(b, memref) for memref in signature.memrefs]


def callable_here(b: Builder) -> list[Signature]:
    visible = [signature for signature in b.draft.signatures if signature.public or signature.part == b.part]
    return [signature for signature in visible if signature.quiet or not b.quiet]


def call_with_any(b: Builder, signature: Signature, first_indices: Sequence[Number] = ()) -> tuple[Value, ...]:
    arguments = arguments_for(b, signature, first_indices)
    text = f"func.call @{signature.name}({commas(arguments)}) : ({types(arguments)}) -> ({commas(signature.results)})"
    return b.emit(text, signature.results, None, *arguments, callee=signature.name)


def random_indices(b: Builder, at_least: int, at_most: int) -> list[Index]:
    return [Index.among(range(b.rng.randint(2, 4))) for _ in range(b.rng.randint(at_least, at_most))]


def call_kernel(b: Builder) -> None:
    """Puts most of a program in one function, where its indices and tensors are arguments and so unknown."""
    signature = random_signature(b, random_indices(b, 2, 3))
    define(b, signature, lambda inner: inner.statements(10), depth=b.depth)
    b.draft.signatures.append(signature)
    for _ in range(b.rng.randint(1, 2)):
        call_with_any(b, signature)


@statement(4, nests=True)
def call(b: Builder) -> None:
    known = callable_here(b)
    if known and b.chance(0.35):
        call_with_any(b, b.rng.choice(known))
        return
    signature = random_signature(b, random_indices(b, 0, 2))
    define(b, signature, lambda inner: inner.statements(2), depth=b.depth + 1)
    b.draft.signatures.append(signature)
    call_with_any(b, signature)


def _recurse(b: Builder, callee: Signature) -> None:
    """Calls `callee` with less fuel if any is left: under scf.if, or after an early return."""

    def descend(inner: Builder) -> tuple[Value, ...]:
        inner.statements(1)
        return call_with_any(inner, callee, [compute(inner, fuel, "-", 1)])

    fuel = b.entry.arguments[0]
    b.statements(2)
    has_fuel = compare(b, fuel, "ugt", 0)
    if b.chance(0.6):
        if_else(b, has_fuel, callee.results, descend, lambda inner: random_body(inner, callee.results))
        return
    deeper, base, scope = b.new_block(), b.new_block(), b.scope
    b.branch(f"cf.cond_br {has_fuel}, $, $", [Edge(deeper.label), Edge(base.label)], lambda f: int(not f), has_fuel)
    b.enter(base, scope)
    b.leave(b)
    b.enter(deeper, scope)
    descend(b)


@statement(1.5, nests=True)
def recursive_call(b: Builder) -> None:
    cycle = [random_signature(b, [_FUEL]) for _ in range(b.rng.choice([1, 1, 2]))]
    for signature, callee in zip(cycle, cycle[1:] + cycle[:1], strict=True):
        define(b, signature, lambda inner, callee=callee: _recurse(inner, callee), depth=b.depth + 1)
    b.draft.signatures += cycle
    call_with_any(b, cycle[0], [index(b, 1, 2)])
