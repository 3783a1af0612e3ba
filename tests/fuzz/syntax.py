"""The tree of a random program, and its MLIR text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from tests.support.linking import SEPARATOR


@dataclass(eq=False)
class Value:
    name: str
    type: Any  # a Tensor, a MemRef, an Index, or the text of another type
    pinned: bool = False  # the program is valid only while its uses stay as they are

    def __str__(self) -> str:
        return self.name


Number = int | Value


@dataclass(frozen=True)
class Index:
    """The type `index`, with every number that the value may be at run time."""

    possible: frozenset[int]

    @classmethod
    def among(cls, numbers: Iterable[int]) -> Index:
        return cls(frozenset(numbers))

    def __str__(self) -> str:
        return "index"


@dataclass(frozen=True)
class _Shaped:
    """The generator knows each extent, even those that the type hides."""

    shape: tuple[Number, ...]
    dynamic: tuple[bool, ...]
    element: str = "i32"

    @classmethod
    def of(cls, shape: Iterable[Number], element: str = "i32") -> Self:
        shape = tuple(shape)
        return cls(shape, tuple(isinstance(extent, Value) for extent in shape), element)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_fixed(self) -> bool:
        """Is the shape the same on every execution?"""
        return all(isinstance(extent, int) for extent in self.shape)

    @property
    def dimensions(self) -> str:
        """`?x4xi32`"""
        extents = ("?" if hidden else extent for extent, hidden in zip(self.shape, self.dynamic, strict=True))
        return "".join(f"{extent}x" for extent in extents) + self.element


@dataclass(frozen=True)
class Tensor(_Shaped):
    def __str__(self) -> str:
        return f"tensor<{self.dimensions}>"


@dataclass(frozen=True)
class MemRef(_Shaped):
    """A memref of a fixed shape, with what a valid program may do to it."""

    layout: tuple[int | None, ...] | None = None  # the strides, then the offset; None stands for `?`
    roots: frozenset[str] = frozenset()  # memrefs that share none do not alias
    writable: bool = True
    claimed: bool = False  # by a `restrict`, so no other to_tensor may see it

    @property
    def tensor(self) -> Tensor:
        return Tensor(self.shape, self.dynamic)

    def __str__(self) -> str:
        if self.layout is None:
            return f"memref<{self.dimensions}>"
        *strides, offset = ("?" if number is None else number for number in self.layout)
        return f"memref<{self.dimensions}, strided<[{commas(strides)}], offset: {offset}>>"


@dataclass(eq=False)
class Edge:
    label: str
    arguments: tuple[Value, ...] = ()


@dataclass(eq=False)
class Op:
    """`meaning` maps the run-time operands, then one callable for each region, to the results.

    The meaning of a branch is the position of the edge it takes; that of an op that prints is what it prints.
    """

    text: str  # each `$` stands for the next region or edge
    meaning: Callable[..., Any] | None
    operands: tuple[Any, ...] = ()  # values and ints, in tuples of any depth
    results: tuple[Value, ...] = ()
    regions: tuple[Region, ...] = ()
    edges: tuple[Edge, ...] = ()
    callee: str | None = None
    prints: bool = False
    symbol: str | None = None  # a global's buffer, or a function, which `meaning` gets first
    effects: bool = False  # it may write or free memory
    frees: bool = False  # it is a free, which a bufferizer must keep
    is_view: bool = False  # it does not write its tensor operands
    may_be_refused: bool = False  # a materialization that may have no way to its destination
    part: int = 0  # of a function or a global: which of the separately bufferized modules defines it
    declaration: str = ""  # of a function or a global: how the other modules name it


@dataclass(eq=False)
class Block:
    label: str | None  # None if the parent's text declares the arguments
    arguments: tuple[Value, ...]
    ops: list[Op] = field(default_factory=list)


Region = list[Block]
Module = dict[str, Op]  # functions and globals by name


def values_in(operands: Any) -> Iterator[Value]:
    if isinstance(operands, Value):
        yield operands
    elif isinstance(operands, tuple | list):
        for operand in operands:
            yield from values_in(operand)


def walk(ops: Iterable[Op]) -> Iterator[Op]:
    for op in ops:
        yield op
        for region in op.regions:
            for block in region:
                yield from walk(block.ops)


def commas(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def types(values: Iterable[Value]) -> str:
    return commas(value.type for value in values)


def typed(values: Iterable[Value]) -> str:
    """`%a, %b : i32, index`, or nothing."""
    values = list(values)
    return f"{commas(values)} : {types(values)}" if values else ""


def to_mlir(module: Module) -> str:
    return SEPARATOR.join(_part_text(module, part) for part in sorted({op.part for op in module.values()}))


def _part_text(module: Module, part: int) -> str:
    own = [op for op in module.values() if op.part == part]
    named = {op.callee or op.symbol for op in walk(own)}
    declarations = [op.declaration for name, op in module.items() if name in named and op.part != part]
    return "".join(text + "\n" for text in [*declarations, *map(_op_text, own)])


def _op_text(op: Op) -> str:
    text, *pieces = op.text.split("$")
    fillers = [*map(_region_text, op.regions), *map(_edge_text, op.edges)]
    text += "".join(filler + piece for filler, piece in zip(fillers, pieces, strict=True))
    return f"{commas(op.results)} = {text}" if op.results else text


def _region_text(region: Region) -> str:
    lines = ["{"]
    for block in region:
        if block.label:
            arguments = commas(f"{argument}: {argument.type}" for argument in block.arguments)
            lines.append(f"{block.label}({arguments}):" if arguments else f"{block.label}:")
        lines += ["  " + _op_text(op).replace("\n", "\n  ") for op in block.ops]
    return "\n".join([*lines, "}"])


def _edge_text(edge: Edge) -> str:
    return f"{edge.label}({typed(edge.arguments)})" if edge.arguments else edge.label
