"""Appends ops to a block, and knows which values are in scope there."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from tests.fuzz.syntax import Block, Edge, Index, MemRef, Module, Number, Op, Region, Tensor, Value, typed, values_in

T = TypeVar("T")
MAX_EXTENT = 12
MAX_DEPTH = 3
# An extent of a block argument or result that may be anything. `Builder.bind` replaces it with a tensor.dim.
RAGGED = Value("ragged", Index.among(range(1, MAX_EXTENT + 1)))


@dataclass(frozen=True)
class Statement:
    emit: Callable[[Builder], object]
    weight: float
    nests: bool
    kind: str | None  # None for the statements on tensors that every program may hold


STATEMENTS: list[Statement] = []


def statement(weight: float, *, nests: bool = False, kind: str | None = None) -> Callable[[T], T]:
    """Registers a function that emits a few ops. One that `nests` emits further statements inside them."""

    def register(emit: Any) -> Any:
        STATEMENTS.append(Statement(emit, weight, nests, kind))
        return emit

    return register


@dataclass
class Draft:
    """What all the builders of one program share."""

    rng: random.Random
    menu: list[Statement]
    shapes: list[tuple[int, ...]]  # few, so that tensors can often stand in for each other
    budget: int  # ops left
    allowed: frozenset[str] = frozenset()  # kinds
    tileable: bool = False  # spare MLIR what it transforms wrongly: mirrored and diagonal maps, sizes that loops change
    held: set[str] = field(default_factory=set)  # the kinds written so far
    options: dict[str, str] = field(default_factory=dict)  # that the program must be bufferized with
    globals: list[Any] = field(default_factory=list)
    module: Module = field(default_factory=dict)
    signatures: list[Any] = field(default_factory=list)  # of the finished functions
    used: set[Value] = field(default_factory=set)
    numbers: itertools.count[int] = field(default_factory=itertools.count)


@dataclass
class Builder:
    draft: Draft
    entry: Block  # of the function, where its constants go
    constants: dict[tuple[int, str], Value]
    region: Region
    block: Block
    scope: list[Value]
    depth: int = 0
    quiet: bool = False  # in a parallel loop, where the order of printing is not defined
    leave: Callable[[Builder], None] | None = None  # emits the terminator, if the region may have several blocks
    part: int = 0  # which of the separately bufferized modules this is in
    shared: frozenset[str] = frozenset()  # the roots of the memrefs that other threads see
    affine: tuple[Value, ...] = ()  # the counters of the affine loops around

    @classmethod
    def for_function(
        cls, draft: Draft, arguments: Sequence[Value], *, depth: int, quiet: bool, part: int = 0
    ) -> Builder:
        entry = Block(None, tuple(arguments))
        builder = cls(draft, entry, {}, [entry], entry, [], depth, quiet, part=part)
        builder.bind(arguments)
        return builder

    def nested(self, arguments: Sequence[Value] = (), *, labelled: bool = False, quiet: bool = False) -> Builder:
        """A builder for a new region."""
        block = Block(self.name("^bb") if labelled else None, tuple(arguments))
        inner = replace(self, region=[block], block=block, scope=list(self.scope), depth=self.depth + 1, leave=None)
        if quiet:
            inner.quiet, inner.shared = True, self.shared.union(*(value.type.roots for value in self.memrefs()))
        inner.bind(arguments)
        return inner

    def new_block(self, argument_types: Iterable[object] = ()) -> Block:
        return Block(self.name("^bb"), self.values(argument_types))

    def enter(self, block: Block, scope: Sequence[Value]) -> None:
        """Goes on in another block of this region. `scope` holds the values that dominate it."""
        self.region.append(block)
        self.block, self.scope = block, list(scope)
        self.bind(block.arguments)

    @property
    def rng(self) -> random.Random:
        return self.draft.rng

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def recent(self, values: Sequence[T]) -> T:
        """Any of `values`, but more likely a late one."""
        return values[-1 - int(len(values) * self.rng.random() ** 2)]

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self.draft.numbers)}"

    def values(self, value_types: Iterable[object]) -> tuple[Value, ...]:
        return tuple(Value(self.name("%v"), value_type) for value_type in value_types)

    def tensors(self) -> list[Value]:
        return [value for value in self.scope if isinstance(value.type, Tensor)]

    def memrefs(self) -> list[Value]:
        return [value for value in self.scope if isinstance(value.type, MemRef)]

    def tries(self, kind: str, probability: float) -> bool:
        """Should a statement of any kind take on a trait of this one?"""
        if kind in self.draft.allowed and self.chance(probability):
            self.draft.held.add(kind)
            return True
        return False

    def constant(self, number: Number, type_text: str = "index") -> Value:
        if isinstance(number, Value):
            return number
        if (number, type_text) not in self.constants:
            is_index = type_text == "index"
            value = Value(f"%c{number}", Index.among([number])) if is_index else Value(f"%k{number}", type_text)
            self.entry.ops.insert(0, Op(f"arith.constant {number} : {type_text}", lambda: number, results=(value,)))
            self.constants[number, type_text] = value
        return self.constants[number, type_text]

    def emit(
        self, text: str, result_types: Iterable[object], meaning: Any, *operands: Any, **fields: Any
    ) -> tuple[Value, ...]:
        op = Op(text, meaning, _as_tuples(operands), self.values(result_types), **fields)
        self.block.ops.append(op)
        self.draft.budget -= 1
        self.draft.used.update(values_in([op.operands, [edge.arguments for edge in op.edges]]))
        self.bind(op.results)
        return op.results

    def op(self, text: str, result_type: object, meaning: Any, *operands: Any, **fields: Any) -> Value:
        return self.emit(text, [result_type], meaning, *operands, **fields)[0]

    def effect(self, text: str, meaning: Any, *operands: Any, **fields: Any) -> None:
        self.emit(text, [], meaning, *operands, effects=True, **fields)

    def terminate(self, name: str, values: Sequence[Value] = ()) -> None:
        self.emit(f"{name} {typed(values)}".rstrip(), [], lambda *contents: contents, *values)

    def branch(self, text: str, edges: Iterable[Edge], meaning: Any, *operands: Any) -> None:
        self.emit(text, [], meaning, *operands, edges=tuple(edges))

    def bind(self, values: Iterable[Value]) -> None:
        for value in values:
            if isinstance(value.type, Tensor) and RAGGED in value.type.shape:
                shape = [self._dim(value, axis) if e is RAGGED else e for axis, e in enumerate(value.type.shape)]
                value.type = replace(value.type, shape=tuple(shape))
                self.draft.used.discard(value)  # its contents are still unread
            if not value.pinned and _suits_any_statement(value.type):
                self.scope.append(value)

    def pin(self, value: Value) -> Value:
        """Keeps later statements, and the shrinker, away from a value."""
        value.pinned = True
        return self.hide(value)

    def hide(self, value: Value) -> Value:
        """Keeps later statements away from a value."""
        if value in self.scope:
            self.scope.remove(value)
        return value

    def statements(self, at_most: int) -> None:
        for _ in range(self.rng.randint(at_most // 2, at_most)):
            if self.draft.budget <= 0:
                return
            menu = [entry for entry in self.draft.menu if not entry.nests or self.depth < MAX_DEPTH]
            weights = [entry.weight / (1 + self.depth * entry.nests) for entry in menu]
            self.write(self.rng.choices(menu, weights)[0])

    def write(self, entry: Statement) -> None:
        budget = self.draft.budget
        entry.emit(self)
        if entry.kind and self.draft.budget < budget:
            self.draft.held.add(entry.kind)

    def _dim(self, tensor: Value, axis: int) -> Value:
        text = f"tensor.dim {tensor}, {self.constant(axis)} : {tensor.type}"
        return self.op(text, RAGGED.type, lambda t, axis: t.shape[axis], tensor, self.constant(axis))


def _suits_any_statement(value_type: object) -> bool:
    """Statements take a tensor to hold i32s, and an index to be no less than zero."""
    if isinstance(value_type, Index):
        return min(value_type.possible, default=0) >= 0
    return not isinstance(value_type, Tensor) or value_type.element == "i32"


def _as_tuples(operands: Any) -> Any:
    return tuple(map(_as_tuples, operands)) if isinstance(operands, tuple | list) else operands
