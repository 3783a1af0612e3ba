"""Remove the merges that need no ownership of their own.

Where all that flows into a merge can still be named there, the merge only borrows: the sources keep
their buffers, and are freed after the merge's last use. That settles a choice, a loop that works in
place and a loop that swaps, with no flag. The merges that remain are slots, which take buffers over.
"""

from __future__ import annotations

from collections.abc import Iterable

from inplace._analysis.buffers.flow import Flow
from inplace._analysis.buffers.graphs import components
from inplace._analysis.buffers.program import FOREIGN, Kind, Step


class Aliases:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._layout = layout = flow.layout
        self._alias = list(range(layout.function.value_count))
        self.born = list(layout.born)
        self._definer = list(layout.definer)
        self.borrowers: dict[int, list[int]] = {}  # values that never own, and their lenders
        self.borrowers_at: dict[Step, list[int]] = {}  # each is born with the last of its lenders

        results = set(layout.function.exit.defines)
        foreign = flow.escaped.union(*flow.carved.values())
        for value in foreign:
            self._alias[value] = FOREIGN
        merges = {
            value: sources
            for value, sources in flow.sources.items()
            if value not in foreign and value not in flow.fresh and value not in results
        }
        for members in components(merges):
            if not self._borrow(members) and len(members) > 1:
                for member in sorted(members, key=self._inner_first):
                    self._borrow([member])
        for value, lenders in self.borrowers.items():
            self.borrowers[value] = self.resolve_all(lenders)

    def resolve(self, value: int) -> int:
        """The value that stands for this one."""
        alias = self._alias
        while alias[value] != value:
            alias[value] = alias[alias[value]]
            value = alias[value]
        return value

    def resolve_all(self, values: Iterable[int]) -> list[int]:
        return list(dict.fromkeys(map(self.resolve, values)))

    def keeps(self, value: int) -> bool:
        """Whether a value may still own a buffer."""
        return value != FOREIGN and self._alias[value] == value and value not in self.borrowers

    def _inner_first(self, value: int) -> tuple[int, int]:
        """A loop's arguments come after its body and before its results."""
        definer = self._layout.definer[value]
        parent = self._layout.block_of[definer].parent
        if definer.kind is Kind.ENTRY and parent and parent.kind is Kind.LOOP:
            return parent.end, 0
        return definer.end, 1

    def _borrow(self, members: list[int]) -> bool:
        """Make one borrower of merges that feed each other, if their sources dominate them all."""
        born, block_of = self.born, self._layout.block_of
        inside = set(members)
        sources = self.resolve_all(source for member in members for source in self._flow.sources[member])
        lenders = [source for source in sources if source not in inside] or [FOREIGN]
        first, last = min(born[member] for member in members), max(born[member] for member in members)
        if not all(born[lender] < first and last <= block_of[self._definer[lender]].scope_end for lender in lenders):
            return False
        leader = lenders[0]
        if len(lenders) > 1:
            leader = members[0]
            place = self._definer[leader] = self._definer[max(lenders, key=born.__getitem__)]
            born[leader] = place.end
            self.borrowers[leader] = lenders
            self.borrowers_at.setdefault(place, []).append(leader)
        for member in members:
            self._alias[member] = leader
        return True
