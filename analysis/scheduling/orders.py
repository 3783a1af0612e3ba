"""Try several orders of a graph's tasks, as XLA's memory schedulers do. The problem is NP-hard; each try is n log n."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import chain

from inplace._analysis.scheduling.graph import Graph, LiveBuffers

_LEAST_GAIN = 64  # a new order must save this part of the peak: the given one may have been chosen for its speed


def best_order(graph: Graph) -> list[int] | None:
    """The order with the lowest peak, or None if that is the given one."""
    return min(better_orders(graph, graph.peak()), key=lambda found: found[0], default=(0, None))[1]


def better_orders(graph: Graph, given: int) -> Iterator[tuple[int, list[int]]]:
    """Each with its peak, which is lower than the given order's and than those before it.

    An order is made as it is tried, and given up where it reaches the limit: in a deep network, in the first layer.
    """
    limit = given - given // _LEAST_GAIN
    if not given or limit <= (bound := graph.lower_bound()):
        return
    start = LiveBuffers(graph)
    for steps in _Orders(graph, start):
        run, order, peak = start.copy().run, [], 0
        for task in steps:
            if (live := run(task)) > peak and (peak := live) >= limit:
                break
            order.append(task)
        else:
            limit = peak
            yield peak, order
            if peak <= bound:
                return


class _Orders:
    def __init__(self, graph: Graph, start: LiveBuffers) -> None:
        self._start = start
        self._graph, self._count = graph, len(graph.tasks) - 1  # the last task is put back at the end
        self._before = [sorted(task.after) for task in graph.tasks]
        self._next: list[list[int]] = [[] for _ in graph.tasks]
        self._users: list[list[int]] = [[] for _ in graph.sizes]
        self._depths: list[int] = []
        for index, task in enumerate(graph.tasks):
            self._depths.append(1 + max(map(self._depths.__getitem__, task.after), default=0))
            for other in task.after:
                self._next[other].append(index)
            for buffer in task.uses:
                self._users[buffer].append(index)
        size = graph.sizes.__getitem__
        # A task that can free nothing, such as a fill, a view or arithmetic, is best run as late as possible.
        self._is_lazy = [not (task.scratch or any(map(size, task.uses))) for task in graph.tasks]
        self._allocated = [sum([size(made.buffer) for made in task.makes]) for task in graph.tasks]
        self._firsts = [index for index, before in enumerate(self._before) if not before]
        self._find_debts()

    def __iter__(self) -> Iterator[Iterator[int]]:
        """Those that differ least from the given order come first."""
        given, depths, ends = list(range(self._count)), self._depths, self._ends()
        tried = [given]
        yield self._delayed(given)
        yield self._delayed(self._listed(given, _frees_first))
        for key in (int, lambda task: -depths[task], lambda task: -task):
            if (order := self._post_order(ends, key)) not in tried:
                tried.append(order)
                yield self._delayed(order)
                yield self._delayed(self._listed(order, _frees_first))
        yield self._delayed(self._listed(given, int))

    def _find_debts(self) -> None:
        """A lazy task with one successor runs with it, so that successor is charged for what it allocates."""
        self._debts, self._is_free = [0] * len(self._before), []
        for index, successors in enumerate(self._next):
            owed = self._debts[index] + self._allocated[index]
            self._is_free.append(self._is_lazy[index] and (len(successors) == 1 or not owed))
            if self._is_free[index] and owed:
                self._debts[successors[0]] += owed

    def _ends(self) -> list[int]:
        """The tasks after which nothing is allocated, the shallowest first: in training, the last layer's update."""
        leads_on = [False] * len(self._before)
        for index in reversed(range(self._count)):
            if leads_on[index] or self._allocated[index]:
                for other in self._before[index]:
                    leads_on[other] = True
        return sorted((index for index in range(self._count) if not leads_on[index]), key=self._depths.__getitem__)

    def _post_order(self, ends: list[int], key: Callable[[int], int]) -> list[int]:
        """Depth first: each end in turn, after just what it needs. `key` orders the predecessors of a task."""
        order: list[int] = []
        is_seen, stack = [False] * self._count, ends[::-1]
        while stack:
            if (task := stack.pop()) < 0:
                order.append(~task)
            elif not is_seen[task]:
                is_seen[task] = True
                before = self._before[task]
                stack.append(~task)
                stack += sorted(before, key=key)[::-1] if len(before) > 1 else before
        return order

    def _listed(self, base: Sequence[int], priority: Callable[[int], int]) -> Iterator[int]:
        """Of the tasks that are ready, run the least by the `priority` of its growth, and then the first in `base`."""
        memory, tasks = self._start.copy(), self._graph.tasks
        ranks = dict(zip(base, range(len(base)), strict=True))
        missing = list(map(len, self._before))
        ready: list[tuple[bool, int, int, int]] = []

        def offer(task: int) -> None:
            if task in ranks and not missing[task]:
                growth = memory.growth(task) + self._debts[task]
                heappush(ready, (not self._is_free[task], priority(growth), ranks[task], task))

        for task in self._firsts:
            offer(task)
        while ready:
            if ranks.pop(task := heappop(ready)[-1], None) is None:
                continue
            yield task
            memory.run(task)
            for successor in self._next[task]:
                missing[successor] -= 1
                offer(successor)
            # The one user that is left would now free the buffer.
            ending = [self._users[buffer] for buffer in tasks[task].uses if memory.waiting[buffer] == 1]
            for user in set().union(*ending):
                offer(user)

    def _delayed(self, order: Iterable[int]) -> Iterator[int]:
        """The order with each lazy task just before the first that needs it, and with the last task at its end."""
        put_off: dict[int, int] = {}  # with their places in the order
        for place, task in enumerate(chain(order, [self._count])):
            if self._is_lazy[task] and self._next[task]:
                put_off[task] = place
                continue
            due = [(place, task)]
            for _, needing in due:
                due += [(put_off.pop(other), other) for other in self._before[needing] if other in put_off]
            for _, each in sorted(due):
                yield each


def _frees_first(growth: int) -> int:
    return growth > 0
