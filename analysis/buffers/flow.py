"""Which buffers each value may be, and which of them are beyond our control."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto

from inplace._analysis.buffers.graphs import reachable, reverse
from inplace._analysis.buffers.numbering import Layout
from inplace._analysis.buffers.program import FOREIGN, LACKS, OWNS, Function, Kind, Step, Summary


class Policy(Enum):
    UNMANAGED = auto()  # there is no convention, so an unknown callee may return its arguments
    REPLACE_FREES = auto()  # frees of buffers that we follow from birth to death give way to our own
    KEEP_FREES = auto()


class Flow:
    def __init__(self, layout: Layout, summaries: Mapping[Function, Summary], policy: Policy) -> None:
        self.layout = layout
        self._policy = policy
        self.sources: dict[int, list[int]] = {}
        self.fresh: dict[int, int] = {}  # the ownership of values that may be a new buffer
        self.shared: list[tuple[int, int]] = []  # fresh results of one call that may be one buffer
        self.carved: dict[int, list[int]] = {}  # the parts of each base
        self.replaced: set[Step] = set()
        self._escaping = list(layout.function.escaping)
        self._frees: list[Step] = []
        for step in layout.steps:
            if step.kind is Kind.CALL:
                self._add_call(step, summaries[step.callee] if step.callee else None)
            elif step.defines or step.edges:
                self._add(step)
            elif step.kind is Kind.FREE:
                self._frees.append(step)
        self.anchors = self._anchor_parts()
        if policy is Policy.REPLACE_FREES and self._frees:
            self._replace_frees()
        freed = [step.uses[0] for step in self._frees if step not in self.replaced]
        self.lost = reachable(self._escaping, self.sources)
        self.escaped = self.lost | reachable(freed, self.sources)  # not for us to free, or to move

    def escaping_arguments(self) -> frozenset[int]:
        arguments = enumerate(self.layout.function.arguments)
        return frozenset(position for position, value in arguments if value and value in self.escaped)

    def _link(self, value: int, *sources: int) -> None:
        if value:
            self.sources.setdefault(value, []).extend(sources)

    def _add(self, step: Step) -> None:
        for edge in step.edges:
            for slot, value in zip(edge.target.defines, edge.values, strict=True):
                self._link(slot, value)
        if step.mirrors:
            for result, slot in zip(step.defines, step.mirrors.defines, strict=True):
                self._link(result, slot)
        elif step.kind is Kind.ALLOCATE:
            self.fresh[step.defines[0]] = OWNS
        elif step.kind is Kind.CHOOSE:
            self._link(step.defines[0], *step.uses)
        elif step.kind is Kind.CARVE:
            self._link(step.defines[0], *step.uses)
            self.carved.setdefault(step.uses[0], []).append(step.defines[0])
        elif step.kind in (Kind.ACCESS, Kind.OPAQUE):
            for value in step.defines:
                self._link(value, FOREIGN, *step.uses)

    def _add_call(self, step: Step, summary: Summary | None) -> None:
        if summary is None:
            self.fresh.update(dict.fromkeys(filter(None, step.defines), OWNS))
            if self._policy is Policy.UNMANAGED:
                for value in step.defines:
                    self._link(value, *step.uses)
            return
        self._escaping += (step.uses[position] for position in summary.escaping)
        pairs = [
            (value, step.defines[result.shares])
            for value, result in zip(step.defines, summary.results, strict=True)
            if result.shares is not None
        ]
        self.shared += pairs
        sharing = {value for pair in pairs for value in pair}
        for value, other in pairs:
            self._link(value, other)
            self._link(other, value)
        for value, result in zip(step.defines, summary.results, strict=True):
            self._link(value, *(step.uses[position] for position in sorted(result.arguments)))
            if result.foreign:
                self._link(value, FOREIGN)
            if value and (result.ownership != LACKS or value in sharing):
                self.fresh[value] = result.ownership

    def _anchor_parts(self) -> dict[int, list[int]]:
        """For each value, the bases that it may be a part of. To use it is to use them.

        A part cannot take over its base, so a base escapes if one of its parts outlives its name.
        """
        anchors: dict[int, list[int]] = {}
        receivers = reverse(self.sources) if self.carved else {}
        born = self.layout.born
        for base, parts in self.carved.items():
            holders = reachable(parts, receivers)
            scope_end = self.layout.scope_end(base)
            if all(born[base] < born[holder] <= scope_end for holder in holders):
                for holder in holders:
                    anchors.setdefault(holder, []).append(base)
            else:
                self._escaping.append(base)
        return anchors

    def _replace_frees(self) -> None:
        """A free stays if it is tied in any way to a buffer that comes from outside or goes there."""
        ties = reverse(self.sources)
        for value, sources in self.sources.items():
            ties.setdefault(value, []).extend(sources)
        tied = reachable([FOREIGN, *self.layout.function.arguments, *self._escaping], ties)
        self.replaced = {step for step in self._frees if step.uses[0] not in tied}
