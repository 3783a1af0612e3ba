"""Where each value is named for the last time. The planner adds the uses of those that borrow from it."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from heapq import heapify, heappop, heappush
from itertools import accumulate

from inplace._analysis.buffers.aliases import BufferAliases
from inplace._analysis.buffers.flow import BufferFlow
from inplace._analysis.buffers.program import BufferBlock, Step, StepKind, successors_in
from inplace._analysis.graph.graphs import reverse

MANY = 100
"""To follow more buffers than this, each through more blocks than this, would take quadratic time."""


class BufferLiveness:
    """A step's regions count as part of it. Arguments and FOREIGN outlive the function, and are left out."""

    def __init__(self, flow: BufferFlow, aliases: BufferAliases) -> None:
        self._flow = flow
        self._aliases = aliases
        self.definitions: dict[Step, list[int]] = {}
        self.last_during: dict[Step, list[int]] = {}  # no later step of the block names these
        self.last_after: dict[Step, list[int]] = {}  # the same, for values needed as the step's results appear
        self.captured: dict[Step, set[int]] = {}
        self.live_in: dict[Step, set[int]] = {}  # by the block's entry
        self.allocating: set[Step] = set()  # steps with regions in which a buffer may come into being
        self.arms: Counter[Step] = Counter()  # the regions of a step, and all those within them
        self.shared_exits: set[Step] = set()  # entries of blocks that end a region, and that no pinned buffer reaches
        self.pinned_from: dict[BufferBlock, list[int]] = {}  # buffers that we do not follow from block to block
        self.pinned_until: dict[BufferBlock, list[int]] = {}
        self._scan_region(flow.order.function.body)

    def _named(self, values: Iterable[int]) -> list[int]:
        resolve, defined_at, bases = self._aliases.resolve, self._aliases.defined_at, self._flow.bases
        if bases:
            values = [named for value in values for named in (value, *bases.get(value, ()))]
        return [value for value in map(resolve, values) if defined_at[value]]

    def _scan_region(self, region: list[BufferBlock]) -> set[int]:
        """Returns the values from outside that the region names."""
        defined = [self._scan_block(block) for block in region]
        if len(region) > 1:
            successors = successors_in(region)
            self._pin(region, successors, defined)
            self._propagate(region, successors, defined)
        return self.live_in[region[0].entry]

    def _scan_block(self, block: BufferBlock) -> list[int]:
        """Returns the values that the block defines."""
        aliases = self._aliases
        live: set[int] = set()
        defined: list[int] = []
        for step in reversed(block.steps):
            borrowers = aliases.borrowers_at.get(step, ())
            if step.defines or borrowers:
                definitions = self.definitions[step] = [*filter(aliases.may_own, step.defines), *borrowers]
                owners = [value for b in borrowers for value in aliases.borrowers[b] if aliases.defined_at[value]]
                _note_last(self.last_after, step, [*self._named(step.defines), *borrowers, *owners], live)
                live.difference_update(definitions)
                defined += definitions
            named = self._named(self._flow.uses(step))
            for edge in step.edges:
                named += self._named(edge.values)
            if step.regions:
                self.captured[step] = set().union(*map(self._scan_region, step.regions))
                named += sorted(self.captured[step])
                self.arms[step] += len(step.regions)
                if block.parent:
                    self.arms[block.parent] += self.arms[step]
            if block.parent and (step.kind in (StepKind.ALLOCATE, StepKind.CALL) or step in self.allocating):
                self.allocating.add(block.parent)
            _note_last(self.last_during, step, named, live)
        self.live_in[block.entry] = live
        return defined

    def _pin(self, region: list[BufferBlock], successors: list[list[int]], defined: list[list[int]]) -> None:
        """Where long-lived buffers abound, keep each until the first block after its uses that no path avoids."""
        last_named = {value: number for number, block in enumerate(region) for value in self.live_in[block.entry]}
        arrivals = Counter(target for targets in successors for target in targets)
        exits = {
            n for n, count in arrivals.items() if count > 1 and not (successors[n] or self.live_in[region[n].entry])
        }
        cuts = _cuts([[target for target in targets if target not in exits] for targets in successors])
        stops = [*(cut for cut in cuts if cut not in exits), len(region)]
        spans = {}
        for start in stops[:-1]:
            for value in defined[start]:
                if value in last_named and value in self._flow.fresh and value not in self._flow.sources:
                    stop = stops[bisect_right(stops, last_named[value])]
                    if stop - start > MANY:
                        spans[value] = start, stop
        if len(spans) <= MANY:
            return
        self.shared_exits.update(region[number].entry for number in exits)
        for value, (start, stop) in sorted(spans.items(), key=lambda span: -span[1][1]):
            self.pinned_from.setdefault(region[start], []).append(value)
            if stop < len(region):
                self.pinned_until.setdefault(region[stop], []).append(value)
        for block in region:
            self.live_in[block.entry] = {value for value in self.live_in[block.entry] if value not in spans}

    def _propagate(self, region: list[BufferBlock], successors: list[list[int]], defined: list[list[int]]) -> None:
        """Carry liveness back along edges, latest block first and only what is new."""
        predecessors = reverse(dict(enumerate(successors)))
        added_to = {number: set(self.live_in[block.entry]) for number, block in enumerate(region)}
        queue = [-number for number in added_to]
        heapify(queue)
        while queue:
            number = -heappop(queue)
            values = added_to.pop(number)
            for predecessor in predecessors.get(number, ()):
                live = self.live_in[region[predecessor].entry]
                if added := values.difference(live, defined[predecessor]):
                    live |= added
                    if predecessor not in added_to:
                        heappush(queue, -predecessor)
                    added_to.setdefault(predecessor, set()).update(added)


def _note_last(table: dict[Step, list[int]], step: Step, named: list[int], live: set[int]) -> None:
    for value in named:
        if value not in live:
            live.add(value)
            table.setdefault(step, []).append(value)


def _cuts(successors: list[list[int]]) -> list[int]:
    """Of blocks in a row, those that no edge jumps over and that lie on no cycle."""
    change = [0] * (len(successors) + 1)
    for node, targets in enumerate(successors):
        for target in targets:
            first, end = (node + 1, target) if node < target else (target, node + 1)
            change[first] += 1
            change[end] -= 1
    return [node for node, crossing in enumerate(accumulate(change[:-1])) if not crossing]
