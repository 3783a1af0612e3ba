"""Graph searches over ints, with no recursion."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

Graph = Mapping[int, Sequence[int]]
"""The successors of each node. A node that is no key has none."""


def reachable(starts: Iterable[int], graph: Graph) -> set[int]:
    seen = set(starts)
    pending = list(seen)
    while pending:
        for node in graph.get(pending.pop(), ()):
            if node not in seen:
                seen.add(node)
                pending.append(node)
    return seen


def reverse(graph: Graph) -> dict[int, list[int]]:
    result: dict[int, list[int]] = {}
    for node, successors in graph.items():
        for successor in successors:
            result.setdefault(successor, []).append(node)
    return result


def spread(labels: Mapping[int, int], graph: Graph, *, largest: bool) -> dict[int, int]:
    """For each node, the largest (or smallest) label among the nodes that reach it."""
    result: dict[int, int] = {}
    for start in sorted(labels, key=labels.__getitem__, reverse=largest):
        pending = [start]
        while pending:
            node = pending.pop()
            if node not in result:
                result[node] = labels[start]
                pending += graph.get(node, ())
    return result


def components(graph: Graph) -> Iterator[list[int]]:
    """The strongly connected components of the keys, each after those it reaches (Tarjan).

    Every function with a loop needs this, and should not wait for networkx to load.
    """
    finished = len(graph)
    low: dict[int, int] = {}
    stack: list[int] = []
    for root in graph:
        if root in low:
            continue
        low[root] = 0
        stack.append(root)
        path = [(root, 0, iter(graph[root]))]
        while path:
            node, depth, successors = path[-1]
            for successor in successors:
                if successor in low:
                    low[node] = min(low[node], low[successor])
                elif successor in graph:
                    low[successor] = len(stack)
                    path.append((successor, len(stack), iter(graph[successor])))
                    stack.append(successor)
                    break
            else:
                path.pop()
                if low[node] < depth:
                    parent = path[-1][0]
                    low[parent] = min(low[parent], low[node])
                else:
                    component = stack[depth:]
                    del stack[depth:]
                    low.update(dict.fromkeys(component, finished))
                    yield component


def cuts(successors: Sequence[Sequence[int]]) -> list[int]:
    """Of nodes in a row, those that no edge jumps over and that lie on no cycle."""
    change = [0] * (len(successors) + 1)
    for node, targets in enumerate(successors):
        for target in targets:
            first, end = (node + 1, target) if node < target else (target, node + 1)
            change[first] += 1
            change[end] -= 1
    return [node for node, crossing in enumerate(accumulate(change[:-1])) if not crossing]


def order_blocks(successors: Graph) -> list[tuple[int, int | None]]:
    """Each block that block 0 reaches, with its immediate dominator.

    A block is followed at once by those it dominates, and only an edge that closes a cycle goes back.
    """
    import networkx as nx

    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_node(0)
    graph.add_edges_from((block, target) for block, targets in successors.items() for target in reversed(targets))
    dominators = nx.immediate_dominators(graph, 0)
    children: dict[int, list[int]] = {}
    for block in nx.dfs_postorder_nodes(graph, 0):
        if block:
            children.setdefault(dominators[block], []).append(block)
    order: list[tuple[int, int | None]] = []
    pending = [0]
    while pending:
        block = pending.pop()
        order.append((block, dominators[block] if block else None))
        pending += children.get(block, ())
    return order
