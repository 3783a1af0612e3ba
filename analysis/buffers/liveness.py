"""Where each value is named for the last time. What it lends to others is the planner's concern."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from heapq import heapify, heappop, heappush

from inplace._analysis.buffers.aliases import Aliases
from inplace._analysis.buffers.flow import Flow
from inplace._analysis.buffers.graphs import cuts, reverse
from inplace._analysis.buffers.program import Block, Kind, Step, successors_in

MANY = 100
"""To follow more buffers than this, each through more blocks than this, would take quadratic time."""


class Liveness:
    """A step's regions count as part of it. Arguments and FOREIGN outlive the function, and are left out."""

    def __init__(self, flow: Flow, aliases: Aliases) -> None:
        self._flow = flow
        self._aliases = aliases
        self.births: dict[Step, list[int]] = {}
        self.last_during: dict[Step, list[int]] = {}  # no later step of the block names these
        self.last_after: dict[Step, list[int]] = {}  # the same, for values needed as the step's results appear
        self.captured: dict[Step, set[int]] = {}
        self.live_in: dict[Step, set[int]] = {}  # by the block's entry
        self.allocating: set[Step] = set()  # steps with regions in which a buffer may come into being
        self.pinned_from: dict[Block, list[int]] = {}  # buffers that we do not follow from block to block
        self.pinned_until: dict[Block, list[int]] = {}
        self._scan_region(flow.layout.function.body)

    def _named(self, values: Iterable[int]) -> list[int]:
        resolve, born, anchors = self._aliases.resolve, self._aliases.born, self._flow.anchors
        if anchors:
            values = [named for value in values for named in (value, *anchors.get(value, ()))]
        return [value for value in map(resolve, values) if born[value]]

    def _scan_region(self, region: list[Block]) -> set[int]:
        """Returns the values from outside that the region names."""
        defined = [self._scan_block(block) for block in region]
        if len(region) > 1:
            successors = successors_in(region)
            self._pin(region, successors, defined)
            self._propagate(region, successors, defined)
        return self.live_in[region[0].entry]

    def _scan_block(self, block: Block) -> list[int]:
        """Returns the values that the block defines."""
        aliases = self._aliases
        live: set[int] = set()
        defined: list[int] = []
        for step in reversed(block.steps):
            borrowers = aliases.borrowers_at.get(step, ())
            if step.defines or borrowers:
                births = self.births[step] = [*filter(aliases.keeps, step.defines), *borrowers]
                lenders = [value for b in borrowers for value in aliases.borrowers[b] if aliases.born[value]]
                _note_last(self.last_after, step, [*self._named(step.defines), *borrowers, *lenders], live)
                live.difference_update(births)
                defined += births
            named = self._named(step.uses)
            for edge in step.edges:
                named += self._named(edge.values)
            if step.regions:
                self.captured[step] = set().union(*map(self._scan_region, step.regions))
                named += sorted(self.captured[step])
            if block.parent and (step.kind in (Kind.ALLOCATE, Kind.CALL) or step in self.allocating):
                self.allocating.add(block.parent)
            _note_last(self.last_during, step, named, live)
        self.live_in[block.entry] = live
        return defined

    def _pin(self, region: list[Block], successors: list[list[int]], defined: list[list[int]]) -> None:
        """Where long-lived buffers abound, keep each until the first block after its uses that no path avoids."""
        last_named = {value: number for number, block in enumerate(region) for value in self.live_in[block.entry]}
        stops = [*cuts(successors), len(region)]
        spans = {}
        for start in stops[:-1]:
            for value in defined[start]:
                if value in last_named and value in self._flow.fresh and value not in self._flow.sources:
                    stop = stops[bisect_right(stops, last_named[value])]
                    if stop - start > MANY:
                        spans[value] = start, stop
        if len(spans) <= MANY:
            return
        for value, (start, stop) in spans.items():
            self.pinned_from.setdefault(region[start], []).append(value)
            if stop < len(region):
                self.pinned_until.setdefault(region[stop], []).append(value)
        for block in region:
            self.live_in[block.entry] = {value for value in self.live_in[block.entry] if value not in spans}

    def _propagate(self, region: list[Block], successors: list[list[int]], defined: list[list[int]]) -> None:
        """Carry liveness back along edges, latest block first and only what is new."""
        predecessors = reverse(dict(enumerate(successors)))
        news = {number: set(self.live_in[block.entry]) for number, block in enumerate(region)}
        queue = [-number for number in news]
        heapify(queue)
        while queue:
            number = -heappop(queue)
            values = news.pop(number)
            for predecessor in predecessors.get(number, ()):
                live = self.live_in[region[predecessor].entry]
                if added := values.difference(live, defined[predecessor]):
                    live |= added
                    if predecessor not in news:
                        heappush(queue, -predecessor)
                    news.setdefault(predecessor, set()).update(added)


def _note_last(table: dict[Step, list[int]], step: Step, named: list[int], live: set[int]) -> None:
    for value in named:
        if value not in live:
            live.add(value)
            table.setdefault(step, []).append(value)
