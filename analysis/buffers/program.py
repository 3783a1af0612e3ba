"""A bufferized function, reduced to what decides when its buffers are live.

A value is an int. A view has the number of the value it views, so a new number means an allocation, a place where
several buffers meet, or something that refers to a buffer, as a tensor or an address does.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto

FOREIGN = 0
"""Stands for every value that is not ours to free: a global, the stack, anything that is no buffer."""


class StepKind(Enum):
    ENTRY = auto()  # starts a block, and defines its arguments
    ALLOCATE = auto()
    ACCESS = auto()  # reads or writes what it uses; what it defines may be any of that, or foreign
    MENTION = auto()  # names a buffer without touching its elements
    CHOOSE = auto()  # defines one of the buffers that it uses
    CARVE = auto()  # defines a part of a buffer that cannot be recognized by its address
    FREE = auto()
    CALL = auto()
    BRANCH = auto()  # runs one of its regions, once
    LOOP = auto()  # runs its regions in turn, any number of times
    OPAQUE = auto()  # an access whose regions may run any number of times, and at once
    JUMP = auto()  # ends a block


class Escape(IntEnum):
    """Why a buffer belongs to the program, and is not ours to free. Of several reasons the last is reported."""

    FREED = auto()  # by the program, in a way that we cannot follow
    RETURNED = auto()  # inside a tensor or a handle
    INDIRECT_FREE = auto()
    PASSED = auto()  # out of an unknown op's region, or inside another type from block to block
    VIEW = auto()
    TASK = auto()
    ADDRESS = auto()
    STORED = auto()


@dataclass(slots=True, eq=False)
class Step:
    """An op. Where order matters, `uses` and `defines` hold FOREIGN in place of what is no buffer."""

    kind: StepKind
    uses: Sequence[int] = ()
    defines: Sequence[int] = ()
    regions: Sequence[list[BufferBlock]] = ()  # reachable blocks only, each followed by those that it dominates
    edges: Sequence[StepEdge] = ()  # of a jump, or the one that enters a loop
    mirrors: Step | None = None  # a loop's results are this entry's arguments, as the loop ends
    callee: BufferFunction | None = None  # None: unknown, and it keeps to the public convention
    candidates: Sequence[BufferFunction] = ()  # functions of the module that it may call, besides `callee`
    awaits: Sequence[Hashable] = ()  # tokens: it waits for them, or if it gives any, those stand for these too
    gives: Sequence[Hashable] = ()  # tokens; where it has slots, one for each, and None for what is no token
    is_final: bool = False  # a branch that nothing can follow, so what it uses last is freed inside it
    position: int = 0
    end: int = 0  # past the positions of the regions


@dataclass(slots=True, eq=False)
class StepEdge:
    """Control passes to `target`, and `values` become what it defines: its slots."""

    target: Step
    values: Sequence[int]
    tokens: Sequence[Hashable] = ()  # these become what it gives


@dataclass(slots=True, eq=False)
class AsyncTask:
    """Accesses that go on after the step that starts them."""

    start: Step
    uses: Sequence[int]
    tokens: Sequence[Hashable]  # a wait for any of them ends it
    tag: int | None = None  # the tag buffer of a DMA, whose one token is a place in it


@dataclass(slots=True, eq=False)
class BufferBlock:
    steps: list[Step]  # an entry, ..., a jump
    dominator: BufferBlock | None = None
    parent: Step | None = None
    scope_end: int = 0  # the last position that this block dominates

    @property
    def entry(self) -> Step:
        return self.steps[0]

    @property
    def jump(self) -> Step:
        return self.steps[-1]


def named_in(steps: list[Step]) -> Iterator[int]:
    """Every value that the steps use or define, in their regions too."""
    pending = list(steps)
    for step in pending:
        yield from step.uses
        yield from step.defines
        for edge in step.edges:
            yield from edge.values
        pending += (inner for region in step.regions for block in region for inner in block.steps)


def successors_in(region: list[BufferBlock]) -> list[list[int]]:
    """For each block, the numbers of the blocks of its region that it jumps to."""
    index = {block.entry: number for number, block in enumerate(region)}
    return [[index[edge.target] for edge in block.jump.edges if edge.target in index] for block in region]


@dataclass(slots=True, eq=False)
class BufferFunction:
    arguments: Sequence[int] = ()
    body: list[BufferBlock] = field(default_factory=list)
    exit: Step = field(default_factory=lambda: Step(StepKind.ENTRY))  # its slots are the results
    escaping: list[tuple[int, Escape]] = field(default_factory=list)
    returned_inside: list[int] = field(default_factory=list)  # results that are no buffers, but may refer to some
    tasks: list[AsyncTask] = field(default_factory=list)
    tag_waits: set[Step] = field(default_factory=set)  # the waits for DMAs
    value_count: int = 1


OWNS, LACKS = 1, 2
"""Ownership is a set of these: on some path a value owns its buffer, on some path it does not."""
FLAGGED = OWNS | LACKS


@dataclass(frozen=True, slots=True)
class ResultSummary:
    """What a caller knows of one result."""

    ownership: int = 0
    arguments: frozenset[int] = frozenset()  # positions of the arguments whose buffer it may be
    foreign: bool = False
    shares: int | None = None  # an earlier result that may be the same buffer
    carved: frozenset[int] = frozenset()  # positions of the arguments that it may be a part of


@dataclass(frozen=True, slots=True)
class CallSummary:
    results: tuple[ResultSummary, ...]
    escaping: frozenset[tuple[int, Escape]] = frozenset()  # by the position of the argument
    freed: frozenset[int] = frozenset()  # positions of the arguments that the program may free in the callee
