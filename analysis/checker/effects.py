"""What the ops of one function do, with calls filled in from the checker's own summaries."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

import networkx as nx

from inplace._analysis.checker.flow import END, START, Flow
from inplace._analysis.checker.memrefs import MemrefWrites
from inplace._analysis.checker.windows import is_in_order, may_repeat
from inplace._analysis.model.decisions import OutOfPlace
from inplace._analysis.model.program import Access, Control, Function, Link, Op, Operand, Storage, Value
from inplace._analysis.model.windows import Window

T = TypeVar("T")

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
    pool: frozenset[int] = frozenset()  # arguments in which any result may lie, in any way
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
        self._siblings: dict[Value, set[Value]] = {}  # the results of its call that a result may overlap
        self.pools: set[Value] = set()
        self.storage = {argument: argument.storage for block in flow.parent for argument in block.arguments}
        self.freeable = {argument for argument in self.storage if argument.may_be_freed}
        for op in flow.ops:
            if op.control is not Control.CALL:
                self.freeable.update(result for result in op.results if result.may_be_freed)
            for result in op.results:
                self.storage[result] = result.storage
            for operand in op.operands:
                is_protected = operand.window and may_repeat(operand)
                self.access[operand] = operand.access._replace(protects=True) if is_protected else operand.access
                self.ties[operand] = [
                    Tie(operand, target, operand.access.link, is_in_order(operand)) for target in operand.targets
                ]
            if op.control is Control.CALL and op.callee:
                self._call(op, summaries[op.callee])
        for operand, ties in self.ties.items():
            self.uses[operand.value].append(operand)
            for tie in ties:
                self.sources[tie.target].append(tie)
        memref_writes = MemrefWrites(flow)
        for memory in flow.function.writers:
            self._add_writes(memory, memref_writes)
        self.defined, self.needed, self.members = self._defined(), self._needed(), self._alias_classes()
        self.alias_class = {value: number for number, members in enumerate(self.members) for value in members}
        self._needing: dict[Value, list[Operand]] = {}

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
        if len(unknown) > 1:
            self._siblings |= dict.fromkeys(siblings := {results[index] for index in unknown}, siblings)
        for a, b in summary.siblings:
            self._siblings.setdefault(results[a], set()).add(results[b])
            self._siblings.setdefault(results[b], set()).add(results[a])
        links: dict[int, dict[int, Link]] = defaultdict(dict)
        for r, k, link in sorted(summary.ties, key=lambda tie: (LINKS.index(tie[2]), tie[0])):
            links[k][r] = link
        pool = self._pool(op) if summary.pool else None
        for operand in op.operands:
            if (k := operand.index) >= 0:
                self.access[operand] = Access(
                    k in summary.reads, k in summary.writes, escapes=k in summary.escapes, frees=k in summary.frees
                )
                self.ties[operand] = [
                    Tie(operand, results[r], link, r not in summary.shuffled) for r, link in links[k].items()
                ]
                if pool and k in summary.pool:
                    self.ties[operand].append(Tie(operand, pool, Link.ANY, False))
            elif operand.access.keeps:  # a result's view of memory
                is_view = operand.edge in summary.borrowed
                self.ties[operand] = [Tie(operand, results[operand.edge], Link.ANY, False)] * is_view

    def _pool(self, call: Op) -> Value:
        """A value between the arguments and the results, so that each needs one tie."""
        pool = Value(None, 0, call.block, call, -1)
        self.storage[pool] = Storage.DERIVED
        use = Operand(call, -1, pool, Access())
        self.access[use] = use.access
        self.ties[use] = [Tie(use, result, Link.ANY, False) for result in call.results]
        self.pools.add(pool)
        return pool

    def _add_writes(self, memory: Value, writes: MemrefWrites) -> None:
        uses, pending = dict[Value, list[Operand]](), [memory]
        for value in pending:
            for tie in (tie for use in self.uses[value] if self.in_place(use) for tie in self.ties[use]):
                if tie.target not in uses:
                    uses[tie.target] = self.uses[tie.target]
                    pending.append(tie.target)
        escapes = (use.op for some in uses.values() for use in some if self.access[use].escapes)
        known = {use.op: use for use in self.uses[memory] if self.access[use].writes}
        for op, access in writes.of(memory, uses, escapes):
            if op not in known:
                use = known[op] = Operand(op, -1, memory, access)
                self.access[use], self.ties[use] = access, []
                self.uses[memory].append(use)
            elif access.frees:
                self.access[known[op]] = access

    def _all_ties(self) -> Iterable[Tie]:
        return (tie for ties in self.ties.values() for tie in ties)

    def _defined(self) -> set[Value]:
        """The values that may hold anything but the garbage of an empty tensor."""
        given = [value for value, storage in self.storage.items() if storage not in (Storage.DERIVED, Storage.EMPTY)]
        written = [tie.target for tie in self._all_ties() if self.access[tie.operand].writes]
        return reached(given + written, ((tie.operand.value, tie.target) for tie in self._all_ties()))

    def _needed(self) -> set[Value]:
        """The values of which some element may be read, through them or after being passed on."""
        read = [operand.value for operand, access in self.access.items() if access.reads]
        kept = ((tie.target, tie.operand.value) for tie in self._all_ties() if self.access[tie.operand].keeps)
        return reached(read, kept)

    def _alias_classes(self) -> list[list[Value]]:
        """Values of different may-alias classes never share memory."""
        graph: nx.Graph[Value] = nx.Graph()
        graph.add_nodes_from(self.storage)
        # The results of an external call share one set, which is taken once.
        for value, others in {id(others): (value, others) for value, others in self._siblings.items()}.values():
            graph.add_edges_from((value, other) for other in others)
        for operand, ties in self.ties.items():
            graph.add_edges_from(
                (operand.value if self.in_place(operand) else ties[0].target, tie.target) for tie in ties
            )
        order = {value: k for k, value in enumerate(self.storage)}
        return [sorted(members, key=order.__getitem__) for members in nx.connected_components(graph)]

    def has_sibling(self, value: Value) -> bool:
        return value in self._siblings

    def are_siblings(self, a: Value, b: Value) -> bool:
        return a is not b and b in self._siblings.get(a, ())

    def in_place(self, operand: Operand) -> bool:
        return operand not in self._out_of_place

    def feeds(self, operand: Operand) -> bool:
        return any(tie.target in self.needed for tie in self.ties[operand])

    def needs(self, operand: Operand) -> bool:
        access = self.access[operand]
        return operand.value in self.defined and (access.reads or (access.keeps and self.feeds(operand)))

    def needing(self, value: Value) -> list[Operand]:
        if value not in self._needing:
            self._needing[value] = [use for use in self.uses[value] if self.needs(use)]
        return self._needing[value]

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
        is_protected = any(
            self.in_place(tie.operand) and self.access[tie.operand].protects for tie in self.sources[value]
        )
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


def reached(starts: list[T], edges: Iterable[tuple[T, T]]) -> set[T]:
    graph: nx.DiGraph[T] = nx.DiGraph()
    graph.add_nodes_from(starts)
    graph.add_edges_from(edges)
    return {value for layer in nx.bfs_layers(graph, starts) for value in layer}
