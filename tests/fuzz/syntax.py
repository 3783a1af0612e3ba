"""The tree of a random program, and its MLIR text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class Value:
    name: str
    type: Any  # a Tensor, an Index, or the text of another type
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
class Tensor:
    """A tensor of i32. The generator knows each extent, even those that the type hides."""

    shape: tuple[Number, ...]
    dynamic: tuple[bool, ...]

    @classmethod
    def of(cls, shape: Iterable[Number]) -> Tensor:
        shape = tuple(shape)
        return cls(shape, tuple(isinstance(extent, Value) for extent in shape))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_fixed(self) -> bool:
        """Is the shape the same on every execution?"""
        return all(isinstance(extent, int) for extent in self.shape)

    def __str__(self) -> str:
        extents = ("?" if hidden else extent for extent, hidden in zip(self.shape, self.dynamic, strict=True))
        return f"tensor<{''.join(f'{extent}x' for extent in extents)}i32>"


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


@dataclass(eq=False)
class Block:
    label: str | None  # None if the parent's text declares the arguments
    arguments: tuple[Value, ...]
    ops: list[Op] = field(default_factory=list)


Region = list[Block]
Module = dict[str, Op]  # func.func ops by name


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
    return "".join(_op_text(function) + "\n" for function in module.values())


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
