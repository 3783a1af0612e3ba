"""The program model: tensors, what each op does to them, and the control flow between the ops.

Memory that tensors can share with memrefs and globals is a hidden argument of the function. A to_tensor is a view
of it, and each op that may write or free it does so through a hidden operand.

Only ops that touch a tensor or such memory, hold such an op or call a function are in it. The decisions are not: the
engine returns them. Fields under "derived" are slots for facts that the engine works out anew on each run, since a
table would cost a lookup at every use. The checker reads none of them, but checks `Operand.needs`.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from inplace._analysis.model.index import Index, Symbol
from inplace._analysis.model.location import Location
from inplace._analysis.model.summary import Summary
from inplace._analysis.model.windows import Shape, Window, is_ascending

MOST = 1 << 63  # bytes or runs; no machine has more, and products of many extents outgrow floats and JSON
T = TypeVar("T")
_FEW = 4
UNKNOWN_EXTENT = 16  # stands in for a dynamic size or trip count when costs are compared


class Storage(Enum):
    """Where a value's buffer comes from, besides its sources."""

    DERIVED = auto()  # from its sources alone
    FRESH = auto()  # a buffer of its own; also a writable argument
    EMPTY = auto()  # a buffer of its own whose contents are undefined
    READ_ONLY = auto()
    BORROWED = auto()  # the memory of a memref
    STATE = auto()  # the memory of a global or a constant, which nothing may write or free through a view


_MEMORY = (Storage.BORROWED, Storage.STATE)


class Link(Enum):
    """How the buffer of an in-place operand's target lies in the operand's."""

    SAME = auto()
    WINDOW = auto()  # the operand's window
    RESHAPE = auto()  # all the elements, in the same row-major order
    ANY = auto()  # some of its elements or none, in any order unless the access `keeps_order`


class Pin(Enum):
    FREE = auto()
    FIRST = auto()  # in place unless that is unsafe whatever the other decisions are
    ALWAYS = auto()  # the op has no out-of-place form


class Access(NamedTuple):
    """What an op does to an operand. Reads and writes are confined to the operand's window, if it has one."""

    reads: bool = False
    writes: bool = False
    keeps: bool = False  # the targets hold the operand's elements, but for those the op writes
    overwrites: bool = False  # every element of the window is written
    link: Link = Link.SAME
    pin: Pin = Pin.FREE
    copies: int | None = None  # the index of the operand whose elements are written, in order
    lockstep: Hashable = None  # operands with equal keys are accessed at the same index at each step
    escapes: bool = False  # code that is not in the model may read the buffer from now on, or until `Operand.until`
    exports: bool = False  # that code has the buffer as a memref, and expects to see what is materialized there
    protects: bool = False  # nothing may be written through the targets: their memory is read-only, or repeats
    keeps_order: bool = False  # for Link.ANY: each target shows different elements, in row-major order
    frees: bool = False  # with `writes`: it ends the whole buffer that the operand lies in
    materializes: bool = False  # with `writes`: the program asks for this very buffer to be written


class Control(Enum):
    """How an op runs its regions."""

    PLAIN = auto()  # any number of times, in any order or at once, while it reads and writes its operands
    BRANCH = auto()  # one of them, once; a region with no block does nothing
    LOOP = auto()  # one region: `trips` times. Two: the first, then the second and the first any number of times
    PARALLEL = auto()  # `trips` times, in any order or at once
    JUMP = auto()  # none: it ends a block, and passes its operands to block arguments or its parent's results
    RETURN = auto()
    CALL = auto()  # none: its operands' accesses and targets are derived from the callee's summary


class Reason:
    """Why an operand was decided as it was. `reasons.py` has the kinds."""

    __slots__ = ()


@dataclass(slots=True, eq=False, repr=False)
class Value:
    shape: Shape | None  # None if unranked
    size: int  # in bytes, with UNKNOWN_EXTENT for a dynamic dimension
    block: Block
    op: Op | None  # None for a block argument
    index: int  # among all results or arguments
    storage: Storage = Storage.DERIVED
    handle: Any = None
    type: Any = None
    uses: Sequence[Operand] = ()
    sources: Sequence[Operand] = ()  # the operands that have it as a target
    tied_argument: Value | None = None  # for a loop's result, the block argument whose last value it is
    allocated_in: Block | None = None  # for memory, the block that allocates it anew each time it runs
    may_be_freed: bool = False  # for a READ_ONLY value: it is no constant, so the program may free it
    is_temporary: bool = False  # it is read-only just because another run bufferizes the op that makes it
    # derived
    sibling: Value | None = None  # an earlier result of the same call that may share its buffer
    time: int = 0
    needed: bool = False
    defined: bool = False
    location: Location = None  # type: ignore[assignment]
    alias_class: int = 0

    @property
    def is_memory(self) -> bool:
        """It is no tensor, so it has no contents to keep."""
        return self.storage in _MEMORY


@dataclass(slots=True, eq=False, repr=False)
class Operand:
    """A use of a tensor. Out of place, it works on a fresh buffer, filled just before the op if `needs`."""

    op: Op
    index: int  # among all the op's operands; negative for a use that the IR does not spell out
    value: Value
    access: Access
    window: Window | None = None
    targets: tuple[Value, ...] = ()  # the values that live in its buffer if it is in place
    edge: int = 0  # which successor of a jump it is passed to; for a call's view of memory, which result it is
    until: Op | None = None  # a later op of the same block, which waits for the code that the buffer escapes to
    # derived
    needs: bool = False  # the value's contents matter to the op or to a target's readers

    @property
    def copy_source(self) -> Operand | None:
        """The operand whose elements this one's op writes to it."""
        return next((operand for operand in self.op.operands if operand.index == self.access.copies), None)

    @property
    def shuffles(self) -> bool:
        """May a target show the elements in another order, or one of them twice?"""
        if self.access.link is Link.WINDOW:
            return self.window is not None and not is_ascending(self.window)
        return self.access.link is Link.ANY and not self.access.keeps_order

    @property
    def size(self) -> int:
        """The bytes that going out of place allocates: a view copies only what it shows."""
        return (self.targets[0] if self.access.link is Link.WINDOW else self.value).size


class Induction(NamedTuple):
    """`symbol` takes the values `lower + k * step` below `upper`, for k = 0, 1, ..."""

    symbol: Symbol
    lower: Index
    upper: Index
    step: Index


@dataclass(slots=True, eq=False, repr=False)
class Op:
    name: str
    block: Block
    handle: Any = None
    model: Any = None
    control: Control = Control.PLAIN
    operands: Sequence[Operand] = ()
    results: Sequence[Value] = ()
    regions: tuple[Region, ...] = ()
    callee: Function | None = None
    trips: int | None = None
    inductions: tuple[Induction, ...] = ()
    detail: Any = None  # what its model has read, and keeps for the rewriter
    # derived: it reads at `time`, writes at `time + 1`, and then runs its regions or takes an edge
    time: int = 0
    end: int = 0


@dataclass(slots=True, eq=False, repr=False)
class Loop:
    """A span of time that can repeat: the regions of an op, or a cycle of blocks."""

    start: int
    end: int = 0


@dataclass(slots=True, eq=False, repr=False)
class Block:
    region: Region
    handle: Any = None
    arguments: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    successors: tuple[Block, ...] = ()  # with none, control leaves the region at its end
    guards: tuple[Index, ...] = ()  # each is non-zero whenever the block is entered
    # derived
    start: int = 0
    end: int = 0
    loops: tuple[Loop, ...] = ()  # outermost first
    weight: int = 1  # how often it runs in one call, by estimate
    parallel: tuple[Op, ...] = ()  # the enclosing ops that may run it many times at once, outermost first


@dataclass(slots=True, eq=False, repr=False)
class Region:
    op: Op | None  # None for a function's body
    blocks: list[Block] = field(default_factory=list)  # the entry first; all can be reached from it
    # For a parallel loop: the windows of each shared block argument that one iteration owns. None is all of it.
    shares: dict[Value, list[Window | None]] = field(default_factory=dict)
    order: list[Block] | None = None  # derived


@dataclass(slots=True, eq=False, repr=False)
class Function:
    name: str
    handle: Any = None
    body: Region = field(default_factory=lambda: Region(None))  # no blocks if it is external
    arguments: list[Value] = field(default_factory=list)
    calls: list[Op] = field(default_factory=list)
    returns: list[Op] = field(default_factory=list)
    homes: dict[int, int] = field(default_factory=dict)  # by its convention, the argument that a result is left in
    declared: Summary | None = None  # what an external function does
    # For each memory, all the ops that may write or free it. Only those that stand for the rest have a hidden operand.
    writers: dict[Value, list[tuple[Access, list[Op]]]] = field(default_factory=dict)
    # derived, each in order of time
    ops: list[Op] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    operands: list[Operand] = field(default_factory=list)


@dataclass(slots=True, eq=False, repr=False)
class Program:
    functions: list[Function] = field(default_factory=list)
    whole_windows: list[tuple[Op, Shape, Window]] = field(default_factory=list)  # those that operands do without


def use(
    op: Op, index: int, value: Value, access: Access, window: Window | None = None, targets: tuple[Value, ...] = ()
) -> Operand:
    """Add an operand to `op`, linked both ways with its value and its targets."""
    operand = Operand(op, index, value, access, window, targets)
    op.operands = extended(op.operands, operand) if op.operands else (operand,)
    value.uses = extended(value.uses, operand) if value.uses else (operand,)
    for target in targets:
        target.sources = extended(target.sources, operand) if target.sources else (operand,)
    return operand


def extended(items: Sequence[T], item: T) -> Sequence[T]:
    """For the sequences of a value or an op. Most are short, and a tuple takes half the memory of a list."""
    if isinstance(items, list):
        items.append(item)
        return items
    return (*items, item) if len(items) < _FEW else [*items, item]


def move_use(operand: Operand, value: Value) -> None:
    uses = operand.value.uses = operand.value.uses if isinstance(operand.value.uses, list) else [*operand.value.uses]
    uses.remove(operand)
    operand.value, value.uses = value, extended(value.uses, operand)


def first_of_relay(value: Value) -> Value:
    """The result of the same call that stands for this one among the targets of the arguments; or the value itself."""
    source = value.sources[0].value if value.op and value.op.callee and value.sources else value
    return source if source.op is value.op else value


def viewed(value: Value) -> Iterator[Value]:
    """The value, the tensor that it is a view of, and so on."""
    while True:
        yield value
        if len(value.sources) != 1 or value.op is not value.sources[0].op:
            return
        operand = value.sources[0]
        if operand.access.writes or operand.access.link is Link.ANY or operand.op.callee or operand.value.is_memory:
            return
        value = operand.value


def viewed_root(value: Value) -> Value:
    *_, root = viewed(value)
    return root
