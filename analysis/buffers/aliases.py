"""Remove the merges that need no ownership of their own.

Where all that flows into a merge can still be named there, the merge only borrows: the sources keep
their buffers, and are freed after the merge's last use. That settles a choice, a loop that works in
place and a loop that swaps, with no flag. The merges that remain are slots, which take buffers over.
"""

from __future__ import annotations

from collections.abc import Iterable

from inplace._analysis.buffers.flow import BufferFlow
from inplace._analysis.buffers.program import FOREIGN, Step, StepKind
from inplace._analysis.graph.graphs import components
from inplace._analysis.graph.unionfind import UnionFind


class BufferAliases:
    def __init__(self, flow: BufferFlow) -> None:
        self._flow = flow
        self._order = order = flow.order
        self._equals: UnionFind[int] = UnionFind()
        self.resolve = self._equals.find  # gives the value that stands for another
        self.defined_at = list(order.defined_at)
        self._definer = list(order.definer)
        self.borrowers: dict[int, list[int]] = {}  # values that never own, and their owners
        self.borrowers_at: dict[Step, list[int]] = {}  # each counts as defined with the last of its owners

        results = set(order.function.exit.defines)
        foreign = {*flow.escaped, *(part for parts in flow.parts.values() for part in parts if part not in flow.fresh)}
        for value in foreign:
            self._equals.unite(FOREIGN, value)
        merges = flow.sources.keys() - foreign - flow.fresh.keys() - results
        feeding = {value: [s for s in flow.sources[value] if s in merges and s != value] for value in sorted(merges)}
        for members in components(feeding):
            if not self._borrow(members) and len(members) > 1:
                for member in sorted(members, key=self._inner_first):
                    self._borrow([member])
        for value, owners in self.borrowers.items():
            self.borrowers[value] = self.resolve_all(owners)

    def resolve_all(self, values: Iterable[int]) -> list[int]:
        return list(dict.fromkeys(map(self.resolve, values)))

    def may_own(self, value: int) -> bool:
        """Whether a value may still own a buffer."""
        return value != FOREIGN and self.resolve(value) == value and value not in self.borrowers

    def _inner_first(self, value: int) -> tuple[int, int]:
        """A loop's arguments come after its body and before its results."""
        definer = self._order.definer[value]
        parent = self._order.block_of[definer].parent
        if definer.kind is StepKind.ENTRY and parent and parent.kind is StepKind.LOOP:
            return parent.end, 0
        return definer.end, 1

    def _borrow(self, members: list[int]) -> bool:
        """Make one borrower of merges that feed each other, if their sources dominate them all."""
        defined_at, block_of = self.defined_at, self._order.block_of
        inside = set(members)
        sources = self.resolve_all(source for member in members for source in self._flow.sources[member])
        owners = [source for source in sources if source not in inside] or [FOREIGN]
        first, last = min(defined_at[member] for member in members), max(defined_at[member] for member in members)
        if not all(defined_at[owner] < first and last <= block_of[self._definer[owner]].scope_end for owner in owners):
            return False
        leader = owners[0]
        if len(owners) > 1:
            leader = members[0]
            place = self._definer[leader] = self._definer[max(owners, key=defined_at.__getitem__)]
            defined_at[leader] = place.end
            self.borrowers[leader] = owners
            self.borrowers_at.setdefault(place, []).append(leader)
        for member in members:
            self._equals.unite(leader, member)
        return True
