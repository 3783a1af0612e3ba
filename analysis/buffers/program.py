"""A bufferized function, reduced to what decides when its buffers are live.

A value is an int. A view has the number of the value it views, so a new number means an allocation
or a place where several buffers meet.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

FOREIGN = 0
"""Stands for every value that is not ours to free: a global, the stack, anything that is no buffer."""


class Kind(Enum):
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


@dataclass(slots=True, eq=False)
class Step:
    """An op. Where order matters, `uses` and `defines` hold FOREIGN in place of what is no buffer."""

    kind: Kind
    uses: Sequence[int] = ()
    defines: Sequence[int] = ()
    regions: Sequence[list[Block]] = ()  # reachable blocks only, in the order of `order_blocks`
    edges: Sequence[Edge] = ()  # of a jump, or the one that enters a loop
    mirrors: Step | None = None  # a loop's results are this entry's arguments, as the loop ends
    callee: Function | None = None  # None: unknown, and it keeps to the public convention
    position: int = 0
    end: int = 0  # past the positions of the regions


@dataclass(slots=True, eq=False)
class Edge:
    """Control passes to `target`, and `values` become what it defines: its slots."""

    target: Step
    values: Sequence[int]


@dataclass(slots=True, eq=False)
class Block:
    steps: list[Step]  # an entry, ..., a jump
    dominator: Block | None = None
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


def successors_in(region: list[Block]) -> list[list[int]]:
    """For each block, the numbers of the blocks of its region that it jumps to."""
    index = {block.entry: number for number, block in enumerate(region)}
    return [[index[edge.target] for edge in block.jump.edges if edge.target in index] for block in region]


@dataclass(slots=True, eq=False)
class Function:
    arguments: Sequence[int] = ()
    body: list[Block] = field(default_factory=list)
    exit: Step = field(default_factory=lambda: Step(Kind.ENTRY))  # its slots are the results
    escaping: list[int] = field(default_factory=list)  # values that go where we cannot follow
    value_count: int = 1


OWNS, LACKS = 1, 2
"""Ownership is a set of these: on some path a value owns its buffer, on some path it does not."""
FLAGGED = OWNS | LACKS


@dataclass(frozen=True, slots=True)
class Result:
    """What a caller knows of one result."""

    ownership: int = 0
    arguments: frozenset[int] = frozenset()  # positions of the arguments whose buffer it may be
    foreign: bool = False
    shares: int | None = None  # an earlier result that may be the same buffer


@dataclass(frozen=True, slots=True)
class Summary:
    results: tuple[Result, ...]
    escaping: frozenset[int] = frozenset()  # positions of arguments that the callee keeps or frees
