"""What memrefs mean, and what is left open where they meet tensors.

A tensor keeps its contents whatever happens to memory. Memory is less sure of its own, and turns undefined:

- when an op may write a tensor that came from a `writable` to_tensor of it;
- when its twin is written. `to_buffer(to_tensor(m))` is a twin of `m`, since it may be `m` or a copy.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tests.fuzz.validity import MAX_MAGNITUDE, UNDEFINED, MisuseError, TooBigError, require


@dataclass(eq=False)
class Memory:
    cells: np.ndarray
    writable: bool = True
    on_heap: bool = False
    must_be_freed: bool = False  # by the program: a bufferizer need not finish what the program has begun
    freed: bool = False
    tensors: int = 0  # how many to_tensor ops have seen it
    claimed: bool = False
    loans: int = 0  # running ops that may write it at any time
    twins: set[Memory] = field(default_factory=set)


@dataclass(eq=False)
class Buffer:
    """A memref at run time."""

    memory: Memory
    positions: np.ndarray  # of each element among the cells

    @classmethod
    def holding(cls, contents: np.ndarray, **traits: Any) -> Buffer:
        cells = np.array(contents, dtype=float).ravel()
        return cls(Memory(cells, **traits), np.arange(cells.size).reshape(np.shape(contents)))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.positions.shape

    def view(self, index: Any) -> Buffer:
        return Buffer(self.memory, self.positions[index])

    def read(self) -> np.ndarray:
        self._require_alive()
        return np.full(self.shape, UNDEFINED) if self.memory.loans else self.memory.cells[self.positions]

    def write(self, contents: np.ndarray | float) -> None:
        self._require_alive()
        require(self.memory.writable, "write to read-only memory", MisuseError)
        require(np.shape(contents) in ((), self.shape), "operand shapes differ")
        require(not (np.abs(contents) > MAX_MAGNITUDE).any(), "overflow", TooBigError)
        self._set(contents)

    def forget(self) -> None:
        self._set(UNDEFINED)

    def free(self) -> None:
        self._require_alive()
        require(self.memory.on_heap and self.positions.size == self.memory.cells.size, "bad free", MisuseError)
        for memory in (self.memory, *self.memory.twins):
            memory.freed = True

    def require_apart(self, other: Buffer) -> None:
        overlap = self.memory is other.memory and np.intersect1d(self.positions, other.positions).size
        require(not overlap and other.memory not in self.memory.twins, "operands overlap", MisuseError)

    def claim(self) -> None:
        """What `restrict` promises."""
        require(not self.memory.claimed and not self.memory.tensors, "restrict is not true", MisuseError)
        self.memory.claimed = True

    def to_tensor(self, *, restrict: bool, writable: bool) -> np.ndarray:
        require(self.memory.writable or not writable, "writable is not true", MisuseError)
        if restrict:
            self.claim()
        else:
            require(not self.memory.claimed, "restrict is not true", MisuseError)
        self.memory.tensors += 1
        return with_homes(self.read(), frozenset([Home(self, writable)]))

    def _set(self, contents: np.ndarray | float) -> None:
        self.memory.cells[self.positions] = contents
        for twin in self.memory.twins:
            twin.cells[:] = UNDEFINED

    def _require_alive(self) -> None:
        require(not self.memory.freed, "use after free", MisuseError)


class Heap:
    """The memory that a run has seen."""

    def __init__(self) -> None:
        self._memories: set[Memory] = set()

    def add(self, memory: Memory) -> None:
        self._memories.add(memory)

    def check_frees(self) -> None:
        require(all(memory.freed for memory in self._memories if memory.must_be_freed), "leak", MisuseError)


class Home(NamedTuple):
    """A memref that a tensor may live in."""

    buffer: Buffer
    writable: bool


class _Housed(np.ndarray):
    homes: frozenset[Home] = frozenset()


def with_homes(array: np.ndarray, homes: frozenset[Home]) -> np.ndarray:
    if not homes:
        return array
    housed = np.asarray(array).view(_Housed)
    housed.homes = homes
    return housed


def homes_of(operands: Any) -> frozenset[Home]:
    if isinstance(operands, tuple):
        return frozenset().union(*(homes_of(o) for o in operands if isinstance(o, tuple | _Housed)))
    return operands.homes if isinstance(operands, _Housed) else frozenset()


@contextlib.contextmanager
def lend(homes: frozenset[Home]) -> Iterator[None]:
    """Surrounds an op that may write tensors with these homes."""
    buffers = [home.buffer for home in homes if home.writable]
    for buffer in buffers:
        buffer.forget()
        buffer.memory.loans += 1
    yield
    for buffer in buffers:
        buffer.forget()
        buffer.memory.loans -= 1


def to_buffer(tensor: np.ndarray, *, read_only: bool) -> Buffer:
    buffer = Buffer.holding(tensor, writable=not read_only, tensors=1)
    homes = {home.buffer.memory for home in homes_of(tensor) if not home.buffer.memory.freed}
    for twin in homes.union(*(home.twins for home in homes)):
        twin.twins.add(buffer.memory)
        buffer.memory.twins.add(twin)
    return buffer
