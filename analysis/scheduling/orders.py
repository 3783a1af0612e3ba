"""Try several orders of a graph's tasks, as XLA's memory schedulers do. The problem is NP-hard; each try is n log n."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import heappop, heappush

from inplace._analysis.scheduling.graph import Graph, LiveBuffers

_LEAST_GAIN = 64  # a new order must save this part of the peak: the given one may have been chosen for its speed


def best_order(graph: Graph) -> list[int] | None:
    """The order with the lowest peak, or None if that is the given one."""
    return min(better_orders(graph), key=lambda found: found[0], default=(0, None))[1]


def better_orders(graph: Graph) -> Iterator[tuple[int, list[int]]]:
    """Each with its peak, which is lower than that of the given order and of those before it."""
    given, bound = graph.peak(), graph.lower_bound()
    limit = given - given // _LEAST_GAIN
    if limit <= bound:
        return
    for order in _Orders(graph):
        if (peak := graph.peak(order)) < limit:
            limit = peak
            yield peak, order
            if peak <= bound:
                return


class _Orders:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._count = graph, len(graph.tasks) - 1  # the last task is put back at the end
        self._before = [sorted(task.after) for task in graph.tasks]
        self._next: list[list[int]] = [[] for _ in graph.tasks]
        self._users: list[list[int]] = [[] for _ in graph.sizes]
        self._depths: list[int] = []
        for index, task in enumerate(graph.tasks):
            self._depths.append(1 + max((self._depths[other] for other in task.after), default=0))
            for other in task.after:
                self._next[other].append(index)
            for buffer in task.uses:
                self._users[buffer].append(index)
        # A task that can free nothing, such as a fill, a view or arithmetic, is best run as late as possible.
        self._is_lazy = [not (task.scratch or any(graph.sizes[b] for b in task.uses)) for task in graph.tasks]
        self._find_debts()

    def __iter__(self) -> Iterator[list[int]]:
        """Those that differ least from the given order come first."""
        given, depths, ends = range(self._count), self._depths, self._ends()
        yield self._delayed(given)
        yield self._listed(given, _frees_first)
        for key in (int, lambda task: -depths[task], lambda task: -task):
            order = self._post_order(ends, key)
            yield self._delayed(order)
            yield self._listed(order, _frees_first)
        yield self._listed(given, int)

    def _allocated(self, index: int) -> int:
        return sum(self._graph.sizes[made.buffer] for made in self._graph.tasks[index].makes)

    def _find_debts(self) -> None:
        """A lazy task with one successor runs with it, so that successor is charged for what it allocates."""
        self._debts, self._is_free = [0] * len(self._before), []
        for index, successors in enumerate(self._next):
            owed = self._debts[index] + self._allocated(index)
            self._is_free.append(self._is_lazy[index] and (len(successors) == 1 or not owed))
            if self._is_free[index] and owed:
                self._debts[successors[0]] += owed

    def _ends(self) -> list[int]:
        """The tasks after which nothing is allocated, the shallowest first: in training, the last layer's update."""
        leads_on = [False] * len(self._before)
        for index in reversed(range(self._count)):
            if leads_on[index] or self._allocated(index):
                for other in self._before[index]:
                    leads_on[other] = True
        return sorted((index for index in range(self._count) if not leads_on[index]), key=self._depths.__getitem__)

    def _post_order(self, ends: list[int], key: Callable[[int], int]) -> list[int]:
        """Depth first: each end in turn, after just what it needs. `key` orders the predecessors of a task."""
        order: list[int] = []
        is_seen = [False] * self._count
        stack = [(-1, iter(ends))]
        while stack:
            task = next((task for task in stack[-1][1] if not is_seen[task]), None)
            if task is None:
                order.append(stack.pop()[0])
            else:
                is_seen[task] = True
                stack.append((task, iter(sorted(self._before[task], key=key))))
        return order[:-1]

    def _listed(self, base: Sequence[int], priority: Callable[[int], int]) -> list[int]:
        """Of the tasks that are ready, run the least by the `priority` of its growth, and then the first in `base`."""
        memory, tasks, order = LiveBuffers(self._graph), self._graph.tasks, list[int]()
        ranks = {task: rank for rank, task in enumerate(base)}
        missing = [len(before) for before in self._before]
        ready: list[tuple[bool, int, int, int]] = []

        def offer(task: int) -> None:
            if task in ranks and not missing[task]:
                growth = memory.growth(task) + self._debts[task]
                heappush(ready, (not self._is_free[task], priority(growth), ranks[task], task))

        for task in base:
            offer(task)
        while ready:
            if ranks.pop(task := heappop(ready)[-1], None) is None:
                continue
            order.append(task)
            memory.run(task)
            for successor in self._next[task]:
                missing[successor] -= 1
                offer(successor)
            # The one user that is left would now free the buffer.
            ending = (self._users[buffer] for buffer in tasks[task].uses if memory.waiting[buffer] == 1)
            for user in {user for users in ending for user in users}:
                offer(user)
        return self._delayed(order)

    def _delayed(self, order: Iterable[int]) -> list[int]:
        """The order with each lazy task just before the first that needs it, and with the last task at its end."""
        steps = [*order, self._count]
        slots = {task: (slot, slot) for slot, task in enumerate(steps)}
        for task in reversed(steps):
            if self._is_lazy[task] and self._next[task]:
                slots[task] = min(slots[other][0] for other in self._next[task]), slots[task][1]
        return sorted(steps, key=slots.__getitem__)


def _frees_first(growth: int) -> int:
    return growth > 0
