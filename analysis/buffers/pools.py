"""Let allocations whose buffers meet in merges take turns in a few slots.

    %r = scf.for ... iter_args(%old = %init) {    %init and %new are one pool. Only %old can hold one of its buffers
      %new = memref.alloc()                       as %new is made, so two slots will do: %new takes the one that %old
      ... %old ...                                is not in.
      scf.yield %new
    }

The same gives one slot to the results of a branch's arms, and two to a long chain of conditional updates.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from inplace._analysis.buffers.flow import BufferFlow
from inplace._analysis.buffers.lifetimes import Lifetime, cover_loops
from inplace._analysis.buffers.program import Step, StepKind
from inplace._analysis.buffers.sites import AllocationSites
from inplace._analysis.graph.graphs import spread
from inplace._analysis.graph.unionfind import UnionFind

MAX_HOLDERS = 64  # a turn compares each of them with as many slots
MAX_COMPARISONS = 256  # for the average turn, beyond what one with the most holders needs
MAX_JOINED = 10  # allocations, and slots, of a pool whose buffers do not all meet
MAX_KINDS = 8  # of pools whose buffers meet each other


class Turn(NamedTuple):
    allocation: Step
    before: Step  # where it takes its slot
    holders: list[int]  # the values that may be in a slot there, and are still needed


@dataclass(slots=True)
class Pool:
    turns: list[Turn]  # in order
    place: Step  # the slots are allocated before this

    @property
    def slots(self) -> int:
        return 1 + max(len(turn.holders) for turn in self.turns)


class PoolFinder:
    def __init__(self, flow: BufferFlow, sites: AllocationSites) -> None:
        self._flow, self._sites, self._order = flow, sites, flow.order

    def find(
        self, members: Sequence[Lifetime], kinds: Mapping[Step, Hashable], sizes: Mapping[Step, Hashable]
    ) -> list[Pool]:
        """The pools that take an allocation out of a loop, or save a buffer. Only buffers of one kind share slots."""
        groups = [group for group in self._groups(members, kinds) if len(group) > 1 or group[0].carried]
        needed = self._last_uses() if groups else {}
        pools: list[Pool] = []
        latest: dict[Hashable, int] = {}  # the last pool of each loop, kind and size
        for group in groups:
            steps, is_carried = [each.allocation for each in group], any(each.carried for each in group)
            pool = self._pool(steps, needed)
            if pool is None or not (is_carried or pool.slots < len(group)):
                continue
            size, is_returned = frozenset(map(sizes.__getitem__, steps)), any(each.returned for each in group)
            key = self._order.block_of[steps[-1]], kinds[steps[0]], size, is_returned
            if is_carried and key in latest and (joined := self._join(pools[latest[key]], pool, needed)):
                pools[latest[key]] = joined
            else:
                latest |= {key: len(pools)} if is_carried else {}
                pools.append(pool)
        return pools

    def _join(self, a: Pool, b: Pool, needed: Mapping[int, int]) -> Pool | None:
        """A loop that renews n tensors one after the other needs n + 1 slots, not 2n."""
        steps = [turn.allocation for turn in (*a.turns, *b.turns)]
        joined = self._pool(steps, needed) if len(steps) <= MAX_JOINED else None
        return joined if joined and joined.slots < min(a.slots + b.slots, MAX_JOINED) else None

    def _groups(self, members: Sequence[Lifetime], kinds: Mapping[Step, Hashable]) -> Iterator[list[Lifetime]]:
        receivers, meeting = self._flow.receivers, UnionFind[int]()
        for value in spread({lifetime.allocation.defines[0]: 0 for lifetime in members}, receivers):
            for receiver in receivers.get(value, ()):
                meeting.unite(value, receiver)
        found: dict[int, dict[Hashable, list[Lifetime]]] = {}
        for lifetime in members:
            step = lifetime.allocation
            key = kinds[step], self._sites.scope(step)
            found.setdefault(meeting.find(step.defines[0]), {}).setdefault(key, []).append(lifetime)
        for groups in found.values():
            yield from list(groups.values())[:MAX_KINDS]

    def _last_uses(self) -> dict[int, int]:
        """Up to where each value is needed under its own name: to be accessed, or to be passed on."""
        order, last, entering = self._order, dict[int, int](), dict[int, int]()
        for step in order.steps:
            if step.kind is not StepKind.MENTION:
                for value in self._flow.uses(step):
                    last[value] = max(last.get(value, 0), step.end)
                for value in (value for edge in step.edges for value in edge.values):
                    entering[value] = step.position  # a loop's init is needed as it starts, and not in its trips
                    last[value] = max(last.get(value, 0), step.position - (step.kind is StepKind.LOOP))
        spans = {v: Lifetime(Step(StepKind.ENTRY, position=order.defined_at[v]), end, end) for v, end in last.items()}
        cover_loops(list(spans.values()), order.repeats)
        return {value: max(span.last, entering.get(value, 0)) for value, span in spans.items()}

    def _pool(self, allocations: list[Step], needed: Mapping[int, int]) -> Pool | None:
        order, own = self._order, {step.defines[0]: step for step in allocations}
        values = spread(dict.fromkeys(own, 0), self._flow.receivers).keys() - order.function.exit.defines
        disguised = spread(dict.fromkeys(values & self._flow.disguised, 0), self._flow.receivers)
        befores = {value: self._sites.latest(step) for value, step in own.items()}
        starts = {value: befores[value].position if value in own else order.defined_at[value] for value in values}
        turns: list[Turn] = []
        alive: list[int] = []
        for value in sorted(values, key=lambda value: (starts[value], value not in own, value)):
            here = starts[value]
            alive = [other for other in alive if here <= min(needed.get(other, 0), order.scope_end(other))]
            if len(alive) > MAX_HOLDERS:
                return None
            if value in own:
                if any(other in disguised for other in alive):  # its address would not show its slot
                    return None
                turns.append(Turn(own[value], befores[value], list(alive)))
            alive.append(value)
        if sum(len(turn.holders) ** 2 for turn in turns) > MAX_HOLDERS**2 + MAX_COMPARISONS * len(turns):
            return None
        place = self._sites.before_all(turns[0].before, min(starts.values()), max(starts.values()))
        return Pool(turns, place) if place else None
