"""Plan a function's frees: count, at compile time, the reasons each buffer has to stay alive."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass

from inplace._analysis.buffers.aliases import BufferAliases
from inplace._analysis.buffers.borrows import Borrows, Holdings
from inplace._analysis.buffers.flow import BufferFlow
from inplace._analysis.buffers.liveness import BufferLiveness
from inplace._analysis.buffers.program import FOREIGN, BufferBlock, ResultSummary, Step, StepEdge, StepKind
from inplace._analysis.buffers.transfers import (
    OwnershipTransfer,
    SlotMove,
    Unwinding,
    infer_ownership,
    plan_transfer,
    unwind,
)

PRECISE_ROUNDS = 3
"""After so many rounds, slots that still change become one group. A long rotation would need a round for each."""
MANY_ARMS = 32
"""If more buffers than this die in a branch with more arms than this, they are freed after it, and not in each arm."""


@dataclass(slots=True)
class FreePlan:
    frees: dict[Step, list[int]]  # values to free after a step, if they own their buffer
    transfers: dict[StepEdge, OwnershipTransfer]
    ownership: list[int]
    results: tuple[ResultSummary, ...]
    holders: dict[int, list[int]]  # of each freed value of mixed origin


def plan_frees(flow: BufferFlow) -> FreePlan:
    return _Planner(flow).plan()


class _Planner:
    """Walks the function in order, and again whenever a back edge shows that it assumed too little."""

    def __init__(self, flow: BufferFlow) -> None:
        self.flow = flow
        self.function = flow.order.function
        self.aliases = aliases = BufferAliases(flow)
        self.liveness = BufferLiveness(flow, aliases)
        self.borrows = Borrows()
        for value, other in flow.shared:
            if aliases.may_own(value):
                self.borrows.unite(value, other)
        for value, owners in aliases.borrowers.items():
            self.borrows.borrow(value, owners)
        for value in filter(aliases.may_own, flow.fresh.keys() & flow.sources.keys()):
            owners = [
                source for source in flow.sources[value] if aliases.defined_at[source] < aliases.defined_at[value]
            ]
            self.borrows.borrow(value, aliases.resolve_all(owners))
        self.rounds = 0
        self.stale = True
        self.entered: set[Step] = set()
        self.frees: dict[Step, list[int]] = {}
        self.transfers: dict[StepEdge, OwnershipTransfer] = {}

    def plan(self) -> FreePlan:
        while self.stale:
            self.rounds += 1
            self.stale = False
            self.entered.clear()
            self.frees.clear()
            self.walk_region(self.function.body, [])
        ownership = [self.flow.fresh.get(value, 0) for value in range(self.function.value_count)]
        moves = [move for transfer in self.transfers.values() for move in transfer.moves]
        for step in self.flow.order.steps:
            moves += (SlotMove(0, result, slot, assured_by=[slot]) for result, slot in self.mirrored(step))
        infer_ownership(ownership, moves)
        holders = {value: self.holders(value) for value in self.flow.mixed()}
        return FreePlan(self.frees, self.transfers, ownership, self.summarize(ownership), holders)

    def walk_region(self, region: list[BufferBlock], given: list[int]) -> None:
        """`given` are groups from outside that die in the region."""
        liveness, defined_at = self.liveness, self.aliases.defined_at
        start, inherited = region[0].entry.position, set(given)
        pinned: set[int] = set()
        stack: Unwinding | None = None  # the same values

        def is_ours(group: int) -> bool:
            return group in inherited or (defined_at[group] >= start and group not in pinned)

        for block in region:
            if block.entry in liveness.shared_exits:
                self.walk_block(block, [], set(), None)
                continue
            unpinned, added = liveness.pinned_until.get(block, ()), liveness.pinned_from.get(block, ())
            pinned.difference_update(unpinned)
            pinned.update(added)
            popped, stack = unwind(stack, unpinned)
            for value in filter(pinned.__contains__, (*reversed(popped), *added)):
                stack = Unwinding(value, stack)
            if block.dominator:
                given = sorted(self.needed(liveness.live_in[block.entry], is_ours).union(unpinned))
            self.walk_block(block, given, pinned, stack)

    def needed(self, values: Iterable[int], is_ours: Callable[[int], bool]) -> set[int]:
        """The groups of ours that the values keep alive."""
        return set(self.borrows.trace(values, is_ours)[0])

    def holders(self, value: int) -> list[int]:
        """The values, arguments among them, of which one owns this value's buffer if we manage it."""
        groups, _ = self.borrows.trace([self.aliases.resolve(value)], lambda group: True)
        return [member for group in groups for member in self.borrows.members(group) if self.aliases.may_own(member)]

    def walk_block(self, block: BufferBlock, groups: list[int], pinned: Set[int], stack: Unwinding | None) -> None:
        """Pinned buffers are treated like those of an enclosing block, until control leaves the region."""
        liveness = self.liveness
        self.entered.add(block.entry)
        held = Holdings(self.borrows, groups, liveness.live_in[block.entry])
        live_ins = {edge: liveness.live_in[edge.target] for edge in block.jump.edges if self.stays_in_region(edge)}
        live_out = set().union(*live_ins.values())
        for step in block.steps[:-1]:
            last = [value for value in liveness.last_during.get(step, ()) if value not in live_out]
            if step.regions:
                last = self.walk_nested(step, held, last)
            if definitions := liveness.definitions.get(step):
                held.define([value for value in definitions if value not in pinned])
            last += (value for value in liveness.last_after.get(step, ()) if value not in live_out)
            dead = held.release(last)
            if step.kind is StepKind.ENTRY:
                dead += held.release_unneeded()
            if dead:
                self.frees[step] = [
                    value for group in dead for value in self.borrows.members(group) if self.aliases.may_own(value)
                ]
        for edge in block.jump.edges:
            # An earlier edge may have merged the groups of the slots that this block holds.
            remaining = dict.fromkeys(self.borrows.group(group) for group in held.reasons)
            if edge in live_ins and edge.target not in liveness.shared_exits:
                kept = self.needed(live_ins[edge], remaining.__contains__)
                self.cross(edge, [group for group in remaining if group not in kept])
            elif stack and (edge in live_ins or edge.target in (self.function.exit, block.parent)):
                passed = self.needed(self.aliases.resolve_all(edge.values), lambda group: True)
                popped, rest = unwind(stack, filter(pinned.__contains__, passed))
                self.cross(edge, [*remaining, *popped])
                self.transfers[edge].unwinding = rest
            else:
                self.cross(edge, [*remaining, *sorted(pinned)])

    def stays_in_region(self, edge: StepEdge) -> bool:
        target = self.flow.order.block_of.get(edge.target)
        return bool(edge.target.kind is StepKind.ENTRY and target and target.dominator)

    def walk_nested(self, step: Step, held: Holdings, last: list[int]) -> list[int]:
        """Returns those of the step's last uses that are still to be released after it."""
        given: list[int] = []
        if step.kind is StepKind.LOOP:
            captured = self.liveness.captured[step]
            self.cross(step.edges[0], held.release(value for value in last if value not in captured))
            last = [value for value in last if value in captured]
        elif step.kind is StepKind.BRANCH and (step.is_final or self.frees_in_arms(step, last)):
            given, last = held.release(last), []
        for region in step.regions:
            self.walk_region(region, given)
        leaders: dict[int, int] = {}
        for result, slot in self.mirrored(step):
            group = self.borrows.group(slot)
            if group in leaders:
                self.borrows.unite(result, leaders[group])
            else:
                leaders[group] = result
                self.borrows.borrow(result, self.borrows.owners(group))
        return last

    def frees_in_arms(self, branch: Step, dying: list[int]) -> bool:
        """Where no arm allocates or hands a buffer over, one free after the branch is as good as one in each."""
        if min(len(dying), self.liveness.arms[branch]) > MANY_ARMS:
            return False
        return branch in self.liveness.allocating or any(map(self.aliases.may_own, branch.defines))

    def mirrored(self, step: Step) -> list[tuple[int, int]]:
        if not step.mirrors:
            return []
        return [pair for pair in zip(step.defines, step.mirrors.defines, strict=True) if self.aliases.may_own(pair[0])]

    def cross(self, edge: StepEdge, dying: list[int]) -> None:
        if not (dying or edge.values):
            self.transfers[edge] = OwnershipTransfer([], [])
            return
        transfer, changed = plan_transfer(edge, dying, self.aliases, self.borrows)
        self.transfers[edge] = transfer
        if changed and edge.target in self.entered:
            self.stale = True
            if self.rounds >= PRECISE_ROUNDS:
                for move in transfer.moves:
                    self.borrows.unite(move.slot, transfer.moves[0].slot)

    def summarize(self, ownership: list[int]) -> tuple[ResultSummary, ...]:
        results = []
        firsts: dict[int, tuple[int, frozenset[int], bool]] = {}  # of each group: its first result, and its owners
        for position, slot in enumerate(self.function.exit.defines):
            group = self.borrows.group(slot)
            if group not in firsts:
                owners = list(self.borrows.owners(group))
                firsts[group] = position, frozenset(self.flow.positions[o] for o in owners if o), FOREIGN in owners
            first, arguments, is_foreign = firsts[group]
            shares = first if slot and first != position else None
            results.append(
                ResultSummary(ownership[slot], arguments, is_foreign, shares, self.flow.carved_arguments(slot))
            )
        return tuple(results)
