"""The ops of a block as tasks that make and use buffers, and the peak of an order of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple


class Made(NamedTuple):
    buffer: int
    over: tuple[int, ...] = ()  # buffers that the task uses; it takes over one that dies there, if any does


@dataclass(slots=True)
class Task:
    after: set[int] = field(default_factory=set)  # earlier tasks
    uses: set[int] = field(default_factory=set)  # buffers that other tasks make, or that are there from the start
    makes: list[Made] = field(default_factory=list)
    scratch: int = 0  # the bytes that it needs only while it runs


@dataclass(slots=True)
class Graph:
    """Tasks are numbered in the given order. The last ends the block, and stays last."""

    tasks: list[Task] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)  # of each buffer; 0 if its memory is not this block's

    def add_buffer(self, size: int) -> int:
        self.sizes.append(size)
        return len(self.sizes) - 1

    def peak(self, order: Iterable[int] | None = None) -> int:
        return max(self.profile(order), default=0)

    def profile(self, order: Iterable[int] | None = None) -> list[int]:
        """The bytes that are live while each task runs; by default in the given order."""
        return list(map(LiveBuffers(self).run, range(len(self.tasks)) if order is None else order))

    def lower_bound(self) -> int:
        """What the hungriest task needs in any order."""
        sizes, bound = self.sizes, 0
        for task in self.tasks:
            needed = task.scratch
            for buffer in task.uses:
                needed += sizes[buffer]
            for buffer, over in task.makes:
                needed += 0 if over else sizes[buffer]
            bound = max(bound, needed)
        return bound


class LiveBuffers:
    """The buffers that are live as tasks run. Each is freed by its last user."""

    def __init__(self, graph: Graph) -> None:
        self._tasks = graph.tasks
        self._held = list(graph.sizes)  # one that takes over another holds what that held
        self.live = 0
        self.waiting = [0] * len(graph.sizes)  # the users of each buffer that have yet to run
        for task in graph.tasks:
            for buffer in task.uses:
                self.waiting[buffer] += 1

    def copy(self) -> LiveBuffers:
        other = copy(self)
        other._held, other.waiting = self._held[:], self.waiting[:]
        return other

    def growth(self, index: int) -> int:
        """By how much the task would change the live bytes."""
        task, held, waiting, growth = self._tasks[index], self._held, self.waiting, 0
        for buffer, _ in task.makes:
            growth += held[buffer] if waiting[buffer] else 0
        for buffer in task.uses:
            growth -= held[buffer] if waiting[buffer] == 1 else 0
        return growth

    def run(self, index: int) -> int:
        """Gives the bytes that are live while the task runs."""
        task, held, waiting, live = self._tasks[index], self._held, self.waiting, self.live
        dying = set()
        for buffer in task.uses:
            waiting[buffer] -= 1
            if not waiting[buffer]:
                dying.add(buffer)
        untried: dict[int, Iterator[int]] = {}  # the outputs of one op share one tuple of candidates
        for buffer, over in task.makes:
            taken = next(filter(dying.__contains__, untried.setdefault(id(over), iter(over))), None) if over else None
            if taken is None:
                live += held[buffer]
            else:
                held[buffer] = held[taken]
                dying.remove(taken)
            if not waiting[buffer]:
                dying.add(buffer)
        self.live = live - sum(map(held.__getitem__, dying)) if dying else live
        return live + task.scratch
