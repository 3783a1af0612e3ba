"""Reachability, orders, components and dominators, for graphs of blocks, calls and values alike.

networkx does the work. Importing it takes as long as analyzing a large model, so it waits until a graph needs it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

if TYPE_CHECKING:
    import networkx as nx

N = TypeVar("N", bound=Hashable)
L = TypeVar("L", bound=int)
Graph: TypeAlias = Mapping[N, Sequence[N]]
"""The successors of each node. A node that is no key has none."""


def digraph(graph: Graph[N], nodes: Iterable[N] = ()) -> nx.DiGraph[N]:
    import networkx as nx

    result: nx.DiGraph[N] = nx.DiGraph()
    result.add_nodes_from((*graph, *nodes))
    result.add_edges_from((node, successor) for node, successors in graph.items() for successor in successors)
    return result


def reverse(graph: Graph[N]) -> dict[N, list[N]]:
    result: dict[N, list[N]] = {}
    for node, successors in graph.items():
        for successor in successors:
            result.setdefault(successor, []).append(node)
    return result


def reachable(starts: Iterable[N], successors: Callable[[N], Iterable[N]], seen: set[N] | None = None) -> Iterator[N]:
    """The starts, and all the nodes that they lead to but for those `seen` already, which grows by them.

    Straight-line functions need this search too, so it is the one that does not wait for networkx to load.
    """
    pending, seen = list(starts), set() if seen is None else seen
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            yield node
            pending += successors(node)


def spread(labels: Mapping[N, L], graph: Graph[N], *, largest: bool = True) -> dict[N, L]:
    """For each node that the labelled ones reach, the largest (or smallest) label among those that reach it."""
    seen: set[N] = set()

    def successors(node: N) -> Sequence[N]:
        return graph.get(node, ())

    starts = sorted(labels, key=labels.__getitem__, reverse=largest)
    return {node: labels[start] for start in starts for node in reachable((start,), successors, seen)}


def descendants(graph: nx.DiGraph[N], start: N, is_open: Callable[[N], bool]) -> Iterator[N]:
    """The nodes that `start` leads to through open nodes alone, nearest first."""
    import networkx as nx

    return (node for _, node in nx.generic_bfs_edges(graph, start, lambda node: filter(is_open, graph[node])))


def reverse_postorder(entry: N, graph: Graph[N]) -> list[N]:
    """The nodes that can be reached, a node's first successor before its second where there is a choice."""
    import networkx as nx

    last_first = {node: successors[::-1] for node, successors in graph.items()}
    return list(nx.dfs_postorder_nodes(digraph(last_first, [entry]), entry))[::-1]


def components(graph: Graph[N]) -> list[list[N]]:
    """The strongly connected components, each after those that it reaches, and each in postorder."""
    try:
        return [[node] for node in TopologicalSorter(graph).static_order()]
    except CycleError:
        import networkx as nx

        whole = digraph(graph)
        condensed = nx.condensation(whole)
        rank = {node: position for position, node in enumerate(nx.dfs_postorder_nodes(whole))}
        order = reversed(list(nx.topological_sort(condensed)))
        return [sorted(condensed.nodes[node]["members"], key=rank.__getitem__) for node in order]


def fixed_point(component: Sequence[N], callees: Graph[N], update: Callable[[N], bool]) -> None:
    """Update each function of a component, and again after any of its callees has changed, as `update` reports.

    It goes in sweeps, in the component's order, so that news from several callees takes one update.
    """
    callers = reverse({function: callees.get(function, ()) for function in component})
    ranks = {function: rank for rank, function in enumerate(component)}
    queue, queued = [(0, rank) for rank in range(len(component))], set(component)
    while queue:
        sweep, rank = heappop(queue)
        queued.remove(function := component[rank])
        for caller in callers.get(function, ()) if update(function) else ():
            if caller not in queued:
                queued.add(caller)
                heappush(queue, (sweep + (ranks[caller] <= rank), ranks[caller]))


class Dominators(Generic[N]):
    """The dominator tree of the nodes that `entry` reaches."""

    def __init__(self, entry: N, graph: Graph[N]) -> None:
        import networkx as nx

        order = reverse_postorder(entry, graph)
        # With the latest predecessor first, a node that a whole chain jumps to takes networkx linear time.
        immediate = nx.immediate_dominators(digraph({node: graph.get(node, ()) for node in reversed(order)}), entry)
        self.parents: dict[N, N] = {node: immediate[node] for node in order[1:]}
        sizes = dict.fromkeys(order, 1)
        for node, parent in reversed(self.parents.items()):
            sizes[parent] += sizes[node]
        self._subtrees, free = {entry: range(sizes[entry])}, {entry: 1}
        for node, parent in self.parents.items():
            first = free[parent]
            self._subtrees[node] = range(first, first + sizes[node])
            free[parent], free[node] = first + sizes[node], first + 1

    def dominates(self, node: N, other: N) -> bool:
        return self._subtrees[other].start in self._subtrees[node]

    def size(self, node: N) -> int:
        """How many nodes it dominates."""
        return len(self._subtrees[node])

    def preorder(self) -> list[N]:
        """Each node is followed at once by those that it dominates, and only an edge that closes a cycle goes back."""
        return sorted(self._subtrees, key=lambda node: self._subtrees[node].start)
