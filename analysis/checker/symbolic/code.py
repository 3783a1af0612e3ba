"""A whole module in a few kinds of steps. Unlike the engine's model, it leaves no op out.

Tensors and vectors are *arrays*, which are values. Memrefs are *buffers*. Most steps take either.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple, TypeAlias

import networkx as nx


class Sort(Enum):
    INDEX = auto()
    INTEGER = auto()
    BOOLEAN = auto()
    OTHER = auto()
    TOKEN = auto()
    ARRAY = auto()
    BUFFER = auto()


class Type(NamedTuple):
    sort: Sort
    element: str  # how it is spelled, or its elements are
    width: int = 64
    shape: tuple[int | None, ...] | None = None  # None if it has no rank
    element_bytes: int | None = None
    may_refer: bool = False  # to a buffer without being one, as a tensor or a handle may


INDEX, BOOLEAN = Type(Sort.INDEX, "index"), Type(Sort.BOOLEAN, "i1", 1)


@dataclass(slots=True, eq=False)
class Variable:
    type: Type


Argument: TypeAlias = Variable | int
# A number; ("input", k); or an operator of `integers.py` and its two operands.
Affine: TypeAlias = int | tuple[Any, ...]


class Kind(Enum):
    """After each: its arguments; its data. A window is all offsets, then all sizes, then all strides."""

    PURE = auto()  # any; a key. A dynamic result has the shape of the first argument.
    INTEGER = auto()  # integers; an operator, and the width of the last argument
    AFFINE = auto()  # its inputs; an `Affine`
    SELECT = auto()  # a condition and two values
    CONSTANT = auto()  # none; `Contents`
    DIM = auto()  # something shaped, and a dimension
    RANK = auto()  # something shaped
    NEW = auto()  # sizes; a `Storage`, or None for an array
    GLOBAL = auto()  # none; a `Global`
    FREE = auto()  # a buffer, or an array
    CAST = auto()  # something shaped
    SLICE = auto()  # something shaped, and a window; the dimensions of that which the result keeps
    RESHAPE = auto()  # something shaped, and sizes; whether those were loaded
    UNFOLD = auto()  # something shaped, and a row of its new sizes
    LIKE = auto()  # an array, and another whose shape it is to have; with no other, it becomes one row
    SPREAD = auto()  # something shaped, and an offset, sizes and strides that count its elements in row-major order
    PERMUTE = auto()  # a buffer; for each new dimension, the old one
    CARVE = auto()  # a buffer of bytes, an offset and sizes
    METADATA = auto()  # a buffer; its `StaticLayout`. It gives the base, the offset, the sizes and the strides.
    REINTERPRET = auto()  # a buffer, an offset, sizes and strides; the buffer's `StaticLayout`, if it has a rank
    ADDRESS = auto()  # a buffer
    READ = auto()  # a buffer, whose contents it gives as an array; whether that is a tensor, which may stay there
    LEND = auto()  # a buffer, which may now be overwritten for an array; and that, if only materializing in it does so
    APART = auto()  # a buffer that an op writes, and another that it uses meanwhile; whether that may be the very same
    WRITE = auto()  # an array or a buffer, and the buffer that it is copied to
    LOAD = auto()  # something shaped, and indices; whether it is atomic
    STORE = auto()  # an element, something shaped, and indices; whether it is atomic
    INSERT = auto()  # two arrays, and a window of the second; the dimensions of that which the first has
    GENERATE = auto()  # sizes. Its region gives the element at each index.
    STRUCTURED = auto()  # inputs and outputs; a `Nest`. Its region takes the loops' indices, then the elements.
    EFFECT = auto()  # values; a key. Others can see that it ran.
    CALL = auto()  # any; a `Function`
    SCOPE = auto()  # none; whether its stack buffers end with it. It runs its region once, up to a yield.
    TASK = auto()  # the tokens that it waits for. It gives a token, and then what its region yields.
    GROUP = auto()  # none. It gives a token that stands for those that join it.
    JOIN = auto()  # a token and a group
    WAIT = auto()  # a token
    FOR = auto()  # two bounds, a step and the inits; whether the trips may run at once
    JUMP = auto()  # the conditions and values of its edges; the `Edge`s, of which the first that holds is taken
    YIELD = auto()  # what its region gives
    UNKNOWN = auto()  # any; why the checker cannot follow it

    @property
    def is_scalar(self) -> bool:
        return self in (Kind.PURE, Kind.INTEGER, Kind.AFFINE, Kind.CONSTANT, Kind.SELECT, Kind.YIELD)


class Storage(Enum):
    HEAP = auto()
    STACK = auto()
    FOREIGN = auto()  # a caller's
    STATIC = auto()


class Contents(NamedTuple):
    key: Hashable
    elements: tuple[Hashable, ...] | None = None  # of a short array; just one if all are equal. A number is an integer.


class Nest(NamedTuple):
    loops: int
    maps: tuple[tuple[Affine, ...], ...]
    inputs: int
    is_used: tuple[bool, ...]  # whether the payload looks at each operand


class StaticLayout(NamedTuple):
    offset: int | None
    strides: tuple[int | None, ...] | None  # None if it is contiguous


class Edge(NamedTuple):
    condition: Argument
    target: Block
    values: Sequence[Argument]


class Origin(NamedTuple):
    """The op that a step is part of."""

    name: str
    handle: Any


@dataclass(slots=True, eq=False)
class Step:
    kind: Kind
    arguments: Sequence[Argument]
    results: Sequence[Variable]
    data: Any
    origin: Origin
    region: Block | None = None  # its entry


@dataclass(slots=True, eq=False)
class Block:
    parameters: list[Variable]
    steps: list[Step] = field(default_factory=list)

    @property
    def successors(self) -> list[Block]:
        return [edge.target for edge in self.steps[-1].data] if self.steps[-1].kind is Kind.JUMP else []


@dataclass(slots=True, eq=False)
class Global:
    name: str
    type: Type
    contents: Contents | None
    is_constant: bool
    is_public: bool
    origin: Origin
    is_written: bool = False  # some op of the module may write it


class Parameter(NamedTuple):
    """What a function's attributes say of one argument."""

    is_read: bool = True
    is_written: bool = True
    result: int | None = None  # the result that is left in it
    is_added: bool = False  # it is an out-parameter, which the tensor program has not
    is_unaliased: bool = False


@dataclass(slots=True, eq=False)
class Function:
    name: str
    origin: Origin
    is_public: bool
    inputs: list[Type]
    outputs: list[Type]
    parameters: list[Parameter]
    body: Block | None = None
    is_address_taken: bool = False
    restricted: set[Variable] = field(default_factory=set)  # the buffers of which it says `restrict`
    sizer: Function | None = None  # gives the bytes of its last argument, a workspace
    is_called: bool = False  # by a step, which a call that was inlined is not
    hides_writes: bool = False  # it materializes in a tensor that may lie in a memref, without saying in which


@dataclass(slots=True, eq=False)
class Module:
    functions: dict[str, Function] = field(default_factory=dict)
    globals: dict[str, Global] = field(default_factory=dict)
    kinds: set[Kind] = field(default_factory=set)  # of all its steps
    size: int = 0  # in steps
    is_on_memrefs: bool = True  # no tensor shares memory with one
    calls: list[tuple[Function, Function]] = field(default_factory=list)
    loose: list[Origin] = field(default_factory=list)  # ops outside all functions that may do something
    allocations: list[Step] = field(default_factory=list)  # on the heap

    @property
    def hides_writes(self) -> bool:
        hiding = [function for function in self.functions.values() if function.hides_writes]
        return bool(hiding) and (any(f.is_called for f in hiding) or not set(hiding).isdisjoint(self.entries()))

    def entries(self) -> list[Function]:
        """The functions that code outside the module may call, and any that those never reach."""
        graph = self.call_graph()
        defined = [function for function in self.functions.values() if function.body]
        exposed = {function for function in defined if function.is_public or function.is_address_taken}
        groups = nx.condensation(graph)
        uncalled = {f for group in groups if not groups.in_degree(group) for f in groups.nodes[group]["members"]}
        return [function for function in defined if function in exposed or function in uncalled]

    def recursive(self) -> list[Function]:
        graph = self.call_graph()
        cycles = [group for group in nx.strongly_connected_components(graph) if len(group) > 1]
        found = set().union(*cycles, nx.nodes_with_selfloops(graph))
        return [function for function in self.functions.values() if function in found]

    def call_graph(self) -> nx.DiGraph[Function]:
        graph: nx.DiGraph[Function] = nx.DiGraph(self.calls)
        graph.add_nodes_from(self.functions.values())
        return graph


class Cycle(NamedTuple):
    """Blocks that can all reach each other."""

    blocks: tuple[Block, ...]


def schedule(entry: Block, among: Sequence[Block] | None = None) -> list[Block | Cycle]:
    """The blocks that the entry reaches, each after those that jump to it. Jumps back to the entry do not count."""
    if not entry.successors:
        return [entry]
    graph: nx.DiGraph[Block] = nx.DiGraph()
    graph.add_node(entry)
    found, allowed = [entry], None if among is None else set(among)
    for block in found:
        for successor in block.successors:
            if successor is not entry and (allowed is None or successor in allowed):
                found += [successor] * (successor not in graph)
                graph.add_edge(block, successor)
    if len(found) == 1 + len(graph.edges) == 1 + graph.out_degree(entry):  # the arms of a branch
        return list(found)
    groups, position = nx.condensation(graph), {block: k for k, block in enumerate(found)}
    members = {group: sorted(groups.nodes[group]["members"], key=position.__getitem__) for group in groups}
    order = nx.lexicographical_topological_sort(groups, key=lambda group: position[members[group][0]])
    return [
        Cycle(tuple(blocks)) if len(blocks) > 1 or graph.has_edge(blocks[0], blocks[0]) else blocks[0]
        for blocks in map(members.__getitem__, order)
    ]


def steps_in(entry: Block) -> Iterator[Step]:
    """Those of nested regions too."""
    for part in schedule(entry):
        for block in part.blocks if isinstance(part, Cycle) else [part]:
            for step in block.steps:
                yield step
                yield from steps_in(step.region) if step.region else ()


def thirds(window: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    rank = len(window) // 3
    return (tuple(window[k * rank : (k + 1) * rank]) for k in range(3))


def is_permutation(indices: Sequence[Affine], loops: int) -> bool:
    return len(indices) == loops and {("input", k) for k in range(loops)} == set(indices)
