"""Functions and calls, recursive ones included."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tests.fuzz.builder import RAGGED, Builder, statement
from tests.fuzz.indices import compare, compute, index
from tests.fuzz.operands import carried_types, with_types
from tests.fuzz.sources import constant
from tests.fuzz.statements.scf import if_else, random_body
from tests.fuzz.syntax import Edge, Index, Number, Op, Tensor, Value, commas, types

_FUEL = Index.among(range(3))


@dataclass
class _Signature:
    name: str
    indices: list[Index]  # the first arguments; in a recursive function, the first of them counts down
    tensors: list[Tensor]
    results: list[Tensor]
    quiet: bool


def _portable(tensor: Tensor) -> Tensor:
    """The type as another function sees it, where this one's values are not in scope."""
    return Tensor(tuple(RAGGED if isinstance(n, Value) else n for n in tensor.shape), tensor.dynamic)


def _random_signature(b: Builder, indices: list[Index]) -> _Signature:
    tensors = [_portable(tensor) for tensor in carried_types(b)]
    count = b.rng.choice([0, 1, 1, 1, 1, 2, 2, 2, 3])
    results = [b.rng.choice(tensors) if b.chance(0.8) else Tensor.of([b.rng.choice([2, 4])]) for _ in range(count)]
    return _Signature(b.name("f"), indices, tensors, results, b.quiet)


def _return(b: Builder, signature: _Signature) -> None:
    results = random_body(b, signature.results)
    for position, tensor in enumerate(signature.results):
        if not any(tensor.dynamic) and b.chance(0.1):
            results[position] = constant(b, tensor)
        elif tensor in signature.results[:position] and b.chance(0.2):
            results[position] = results[signature.results.index(tensor)]
    b.terminate("return", results)


def _define(b: Builder, signature: _Signature, prologue: Callable[[Builder], None], depth: int) -> None:
    arguments = b.values([*signature.indices, *signature.tensors])
    inner = Builder.for_function(b.draft, arguments, depth=depth, quiet=signature.quiet)
    inner.leave = lambda inner: _return(inner, signature)
    prologue(inner)
    inner.leave(inner)
    read_only = " {bufferization.writable = false}"
    parameters = commas(
        f"{a}: {a.type}{read_only * (isinstance(a.type, Tensor) and b.chance(0.12))}" for a in arguments
    )
    visibility = "private " if b.chance(0.6) else ""
    text = f"func.func {visibility}@{signature.name}({parameters}) -> ({commas(signature.results)}) $"
    b.draft.module[signature.name] = Op(text, None, regions=(inner.region,))


def _call(b: Builder, signature: _Signature, first_indices: Sequence[Number] = ()) -> tuple[Value, ...]:
    others = [index(b, min(i.possible), max(i.possible)) for i in signature.indices[len(first_indices) :]]
    arguments = [*map(b.constant, [*first_indices, *others]), *with_types(b, signature.tensors)]
    text = f"func.call @{signature.name}({commas(arguments)}) : ({types(arguments)}) -> ({commas(signature.results)})"
    return b.emit(text, signature.results, None, *arguments, callee=signature.name)


def _random_indices(b: Builder, at_least: int, at_most: int) -> list[Index]:
    return [Index.among(range(b.rng.randint(2, 4))) for _ in range(b.rng.randint(at_least, at_most))]


def call_kernel(b: Builder) -> None:
    """Puts most of a program in one function, where its indices and tensors are arguments and so unknown."""
    signature = _random_signature(b, _random_indices(b, 2, 3))
    _define(b, signature, lambda inner: inner.statements(10), depth=b.depth)
    b.draft.signatures.append(signature)
    for _ in range(b.rng.randint(1, 2)):
        _call(b, signature)


@statement(4, nests=True)
def call(b: Builder) -> None:
    known = [signature for signature in b.draft.signatures if signature.quiet or not b.quiet]
    if known and b.chance(0.35):
        _call(b, b.rng.choice(known))
        return
    signature = _random_signature(b, _random_indices(b, 0, 2))
    _define(b, signature, lambda inner: inner.statements(2), depth=b.depth + 1)
    b.draft.signatures.append(signature)
    _call(b, signature)


def _recurse(b: Builder, callee: _Signature) -> None:
    """Calls `callee` with less fuel if any is left: under scf.if, or after an early return."""

    def descend(inner: Builder) -> tuple[Value, ...]:
        inner.statements(1)
        return _call(inner, callee, [compute(inner, fuel, "-", 1)])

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
    cycle = [_random_signature(b, [_FUEL]) for _ in range(b.rng.choice([1, 1, 2]))]
    for signature, callee in zip(cycle, cycle[1:] + cycle[:1], strict=True):
        _define(b, signature, lambda inner, callee=callee: _recurse(inner, callee), depth=b.depth + 1)
    b.draft.signatures += cycle
    _call(b, cycle[0], [index(b, 1, 2)])
