"""Plan a function's frees: count, at compile time, the reasons each buffer has to stay alive."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass

from inplace._analysis.buffers.aliases import Aliases
from inplace._analysis.buffers.borrows import Holdings, Loans
from inplace._analysis.buffers.flow import Flow
from inplace._analysis.buffers.liveness import Liveness
from inplace._analysis.buffers.program import FOREIGN, Block, Edge, Kind, Result, Step
from inplace._analysis.buffers.transfers import Handover, Move, hand_over, infer_ownership

PRECISE_ROUNDS = 3
"""After so many rounds, slots that are still changing become one group, or a long rotation takes a round a slot."""


@dataclass(slots=True)
class Plan:
    frees: dict[Step, list[int]]  # values to free after a step, if they own their buffer
    handovers: dict[Edge, Handover]
    ownership: list[int]
    results: tuple[Result, ...]


def plan_frees(flow: Flow) -> Plan:
    return _Planner(flow).plan()


class _Planner:
    """Walks the function in order, and again whenever a back edge shows that it assumed too little."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.function = flow.layout.function
        self.aliases = aliases = Aliases(flow)
        self.liveness = Liveness(flow, aliases)
        self.loans = Loans(self.function.value_count)
        for value, other in flow.shared:
            if aliases.keeps(value):
                self.loans.unite(value, other)
        for value, lenders in aliases.borrowers.items():
            self.loans.lend(value, lenders)
        for value in filter(aliases.keeps, flow.fresh.keys() & flow.sources.keys()):
            lenders = [source for source in flow.sources[value] if aliases.born[source] < aliases.born[value]]
            self.loans.lend(value, aliases.resolve_all(lenders))
        self.rounds = 0
        self.stale = True
        self.entered: set[Step] = set()
        self.frees: dict[Step, list[int]] = {}
        self.handovers: dict[Edge, Handover] = {}

    def plan(self) -> Plan:
        while self.stale:
            self.rounds += 1
            self.stale = False
            self.entered.clear()
            self.frees.clear()
            self.walk_region(self.function.body, [])
        ownership = [self.flow.fresh.get(value, 0) for value in range(self.function.value_count)]
        moves = [move for handover in self.handovers.values() for move in handover.moves]
        for step in self.flow.layout.steps:
            moves += (Move(0, result, slot, assured_by=[slot]) for result, slot in self.mirrored(step))
        infer_ownership(ownership, moves)
        return Plan(self.frees, self.handovers, ownership, self.summarize(ownership))

    def walk_region(self, region: list[Block], given: list[int]) -> None:
        """`given` are groups from outside that die in the region."""
        liveness, born = self.liveness, self.aliases.born
        start, inherited = region[0].entry.position, set(given)
        pinned: set[int] = set()

        def is_ours(group: int) -> bool:
            return group in inherited or (born[group] >= start and group not in pinned)

        for block in region:
            unpinned = liveness.pinned_until.get(block, ())
            pinned.difference_update(unpinned)
            pinned.update(liveness.pinned_from.get(block, ()))
            if block.dominator:
                given = sorted(self.needed(liveness.live_in[block.entry], is_ours).union(unpinned))
            self.walk_block(block, given, pinned)

    def needed(self, values: Iterable[int], is_ours: Callable[[int], bool]) -> set[int]:
        """The groups of ours that the values keep alive."""
        group_of = self.loans.group
        found: set[int] = set()
        pending = list(values)
        for value in pending:
            group = group_of[value]
            if group not in found and is_ours(group):
                found.add(group)
                pending += self.loans.lenders(group)
        return found

    def walk_block(self, block: Block, groups: list[int], pinned: Set[int]) -> None:
        """Pinned buffers are treated like those of an enclosing block, until control leaves the region."""
        liveness = self.liveness
        self.entered.add(block.entry)
        held = Holdings(self.loans, groups, liveness.live_in[block.entry])
        live_ins = {edge: liveness.live_in[edge.target] for edge in block.jump.edges if self.stays_in_region(edge)}
        live_out = set().union(*live_ins.values())
        for step in block.steps[:-1]:
            last = [value for value in liveness.last_during.get(step, ()) if value not in live_out]
            if step.regions:
                last = self.walk_nested(step, held, last)
            if births := liveness.births.get(step):
                held.give_birth([value for value in births if value not in pinned])
            last += (value for value in liveness.last_after.get(step, ()) if value not in live_out)
            dead = held.release(last)
            if step.kind is Kind.ENTRY:
                dead += held.release_unneeded()
            if dead:
                self.frees[step] = [
                    value for group in dead for value in self.loans.members(group) if self.aliases.keeps(value)
                ]
        for edge in block.jump.edges:
            # An earlier edge may have regrouped the slots that this block holds.
            remaining = dict.fromkeys(self.loans.group[group] for group in held.reasons)
            if edge in live_ins:
                kept = self.needed(live_ins[edge], remaining.__contains__)
                self.cross(edge, [group for group in remaining if group not in kept])
            else:
                self.cross(edge, [*remaining, *sorted(pinned)])

    def stays_in_region(self, edge: Edge) -> bool:
        target = self.flow.layout.block_of.get(edge.target)
        return bool(edge.target.kind is Kind.ENTRY and target and target.dominator)

    def walk_nested(self, step: Step, held: Holdings, last: list[int]) -> list[int]:
        """Returns those of the step's last uses that are still to be released after it."""
        given: list[int] = []
        if step.kind is Kind.LOOP:
            captured = self.liveness.captured[step]
            self.cross(step.edges[0], held.release(value for value in last if value not in captured))
            last = [value for value in last if value in captured]
        elif step.kind is Kind.BRANCH and (
            step in self.liveness.allocating or any(map(self.aliases.keeps, step.defines))
        ):
            # Otherwise one free after the branch is as good as one in each arm.
            given, last = held.release(last), []
        for region in step.regions:
            self.walk_region(region, given)
        leaders: dict[int, int] = {}
        for result, slot in self.mirrored(step):
            group = self.loans.group[slot]
            if group in leaders:
                self.loans.unite(result, leaders[group])
            else:
                leaders[group] = result
                self.loans.lend(result, self.loans.lenders(group))
        return last

    def mirrored(self, step: Step) -> list[tuple[int, int]]:
        if not step.mirrors:
            return []
        return [pair for pair in zip(step.defines, step.mirrors.defines, strict=True) if self.aliases.keeps(pair[0])]

    def cross(self, edge: Edge, dying: list[int]) -> None:
        if not (dying or edge.values):
            self.handovers[edge] = Handover([], [])
            return
        handover, news = hand_over(edge, dying, self.aliases, self.loans)
        self.handovers[edge] = handover
        if news and edge.target in self.entered:
            self.stale = True
            if self.rounds >= PRECISE_ROUNDS:
                for move in handover.moves:
                    self.loans.unite(move.slot, handover.moves[0].slot)

    def summarize(self, ownership: list[int]) -> tuple[Result, ...]:
        positions = {value: position for position, value in enumerate(self.function.arguments) if value}
        results = []
        leaders: dict[int, int] = {}
        for position, slot in enumerate(self.function.exit.defines):
            group = self.loans.group[slot]
            lenders = list(self.loans.lenders(group))
            leader = leaders.setdefault(group, position) if slot else position
            arguments = frozenset(positions[lender] for lender in lenders if lender)
            shares = leader if leader != position else None
            results.append(Result(ownership[slot], arguments, FOREIGN in lenders, shares))
        return tuple(results)
