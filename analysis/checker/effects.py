"""What the ops of one function do, with calls filled in from the checker's own summaries."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import NamedTuple

import networkx as nx

from inplace._analysis.checker.flow import END, START, Flow
from inplace._analysis.model.decisions import OutOfPlace
from inplace._analysis.model.program import Access, Control, Function, Link, Op, Operand, Storage, Value
from inplace._analysis.model.windows import Window

LINKS = (Link.SAME, Link.RESHAPE, Link.ANY)  # each allows more than the one before


class Summary(NamedTuple):
    """Arguments and results go by position."""

    reads: frozenset[int] = frozenset()
    writes: frozenset[int] = frozenset()
    escapes: frozenset[int] = frozenset()
    ties: frozenset[tuple[int, int, Link]] = frozenset()  # a result, an argument that it may lie in, and how
    own: frozenset[int] = frozenset()  # results that may lie in no argument
    siblings: frozenset[tuple[int, int]] = frozenset()  # such results that may overlap
    read_only: frozenset[int] = frozenset()
    frees: frozenset[int] = frozenset()
    static: frozenset[int] = frozenset()  # results that may not be freed either
    borrowed: frozenset[int] = frozenset()  # results that may lie in the memory of a memref
    shuffled: frozenset[int] = frozenset()  # results that may show an argument in another order
    is_external: bool = False  # then all its results are its own, and siblings, unless they have homes

    def join(self, other: Summary) -> Summary:
        return Summary._make(mine | theirs for mine, theirs in zip(self, other, strict=True))  # type: ignore[operator]


class Tie(NamedTuple):
    """The target lives in the operand's buffer: the value's if it is in place, or else a fresh one."""

    operand: Operand
    target: Value
    link: Link
    is_in_order: bool  # the target shows different elements, in the order in which they lie


class Claims(NamedTuple):
    """What is to be checked, besides `Operand.needs`."""

    out_of_place: OutOfPlace
    copied: Mapping[Operand, Window]  # for those of which only a part is copied


class Effects:
    def __init__(self, flow: Flow, summaries: Mapping[Function, Summary], claims: Claims) -> None:
        self._out_of_place, self.copied = claims
        self.access: dict[Operand, Access] = {}
        self.ties: dict[Operand, list[Tie]] = {}
        self.sources: dict[Value, list[Tie]] = defaultdict(list)
        self.uses: dict[Value, list[Operand]] = defaultdict(list)
        self.siblings: set[tuple[Value, ...]] = set()
        self.storage = {argument: argument.storage for block in flow.parent for argument in block.arguments}
        self.freeable = {argument for argument in self.storage if argument.may_be_freed}
        for op in flow.ops:
            if op.control is not Control.CALL:
                self.freeable.update(result for result in op.results if result.may_be_freed)
            for result in op.results:
                self.storage[result] = result.storage
            for operand in op.operands:
                self.access[operand] = operand.access
                self.ties[operand] = [
                    Tie(operand, target, operand.access.link, _is_in_order(operand)) for target in operand.targets
                ]
            if op.control is Control.CALL and op.callee:
                self._call(op, summaries[op.callee])
        for operand, ties in self.ties.items():
            self.uses[operand.value].append(operand)
            for tie in ties:
                self.sources[tie.target].append(tie)
        self.defined, self.needed, self.alias_class = self._defined(), self._needed(), self._alias_classes()

    def _call(self, op: Op, summary: Summary) -> None:
        """Replaces all that the engine has concluded about the call."""
        results = {result.index: result for result in op.results}
        at_home = {result for result, _, link in summary.ties if link is not Link.ANY}
        unknown = dict.fromkeys(index for index in results if summary.is_external and index not in at_home)
        for index, result in results.items():
            storage = Storage.FRESH if index in summary.own or index in unknown else Storage.DERIVED
            self.storage[result] = Storage.READ_ONLY if index in summary.read_only else storage
            if index not in summary.static:
                self.freeable.add(result)
        for a, b in combinations(unknown, 2) if summary.is_external else summary.siblings:
            self.siblings |= {(results[a], results[b]), (results[b], results[a])}
        for operand in op.operands:
            if (k := operand.index) >= 0:
                self.access[operand] = Access(
                    k in summary.reads, k in summary.writes, escapes=k in summary.escapes, frees=k in summary.frees
                )
                links = {r: link for link in LINKS for r in results if (r, k, link) in summary.ties}
                self.ties[operand] = [
                    Tie(operand, results[r], link, r not in summary.shuffled) for r, link in links.items()
                ]
            elif operand.access.keeps:  # a result's view of memory
                is_view = operand.edge in summary.borrowed
                self.ties[operand] = [Tie(operand, results[operand.edge], Link.ANY, False)] * is_view

    def _all_ties(self) -> Iterable[Tie]:
        return (tie for ties in self.ties.values() for tie in ties)

    def _defined(self) -> set[Value]:
        """The values that may hold anything but the garbage of an empty tensor."""
        given = [value for value, storage in self.storage.items() if storage not in (Storage.DERIVED, Storage.EMPTY)]
        written = [tie.target for tie in self._all_ties() if self.access[tie.operand].writes]
        return _reached(given + written, ((tie.operand.value, tie.target) for tie in self._all_ties()))

    def _needed(self) -> set[Value]:
        """The values of which some element may be read, through them or after being passed on."""
        read = [operand.value for operand, access in self.access.items() if access.reads]
        kept = ((tie.target, tie.operand.value) for tie in self._all_ties() if self.access[tie.operand].keeps)
        return _reached(read, kept)

    def _alias_classes(self) -> dict[Value, int]:
        """Values of different may-alias classes never share memory."""
        graph: nx.Graph[Value] = nx.Graph()
        graph.add_nodes_from(self.storage)
        graph.add_edges_from((a, b) for a, b in self.siblings)
        for operand, ties in self.ties.items():
            graph.add_edges_from(
                (operand.value if self.in_place(operand) else ties[0].target, tie.target) for tie in ties
            )
        return {
            value: number for number, alias_class in enumerate(nx.connected_components(graph)) for value in alias_class
        }

    def in_place(self, operand: Operand) -> bool:
        return operand not in self._out_of_place

    def feeds(self, operand: Operand) -> bool:
        return any(tie.target in self.needed for tie in self.ties[operand])

    def needs(self, operand: Operand) -> bool:
        access = self.access[operand]
        return operand.value in self.defined and (access.reads or (access.keeps and self.feeds(operand)))

    def last_point(self, operand: Operand) -> tuple[Op, int]:
        """Until when the op depends on the value. What is copied, or passed to a block, is done with at once."""
        lingers = self.in_place(operand) and operand.op.control in (
            Control.PLAIN,
            Control.CALL,
            Control.RETURN,
        )
        return operand.op, END if lingers else START

    def is_memory(self, value: Value) -> bool:
        return self.storage[value] in (Storage.BORROWED, Storage.STATE)

    def is_static(self, value: Value) -> bool:
        """Is it a constant or a global, which the program may not free?"""
        return self.storage[value] in (Storage.READ_ONLY, Storage.STATE) and value not in self.freeable

    def is_read_only(self, value: Value) -> bool:
        is_protected = any(self.in_place(tie.operand) and tie.operand.access.protects for tie in self.sources[value])
        return is_protected or self.storage[value] in (Storage.READ_ONLY, Storage.STATE)

    def viewed_root(self, value: Value) -> Value:
        """The tensor that this one is a plain view of."""
        while len(ties := self.sources[value]) == 1 and ties[0].operand.op is value.op and ties[0].link is not Link.ANY:
            if self.access[ties[0].operand].writes or self.is_memory(ties[0].operand.value):
                break
            value = ties[0].operand.value
        return value

    def may_own(self, value: Value) -> bool:
        """Can it be the first value in its buffer?"""
        is_copy = any(not self.in_place(tie.operand) for tie in self.sources[value])
        return is_copy or self.storage[value] is not Storage.DERIVED


def _is_in_order(operand: Operand) -> bool:
    if operand.access.link is not Link.WINDOW or operand.window is None:
        return operand.access.link is not Link.ANY
    spans = zip(operand.window.sizes, operand.window.strides, strict=True)
    return all(size in (0, 1) or (isinstance(stride, int) and stride > 0) for size, stride in spans)


def _reached(starts: list[Value], edges: Iterable[tuple[Value, Value]]) -> set[Value]:
    graph: nx.DiGraph[Value] = nx.DiGraph()
    graph.add_nodes_from(starts)
    graph.add_edges_from(edges)
    return {value for layer in nx.bfs_layers(graph, starts) for value in layer}
