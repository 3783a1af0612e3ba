"""One attempt at a function: start with everything out of place, and put in place each operand that can be."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import TypeAlias

from inplace._analysis.aliasing.placement import Placement
from inplace._analysis.decide.alias_sets import AliasSets
from inplace._analysis.decide.choice import BestDecisions
from inplace._analysis.decide.conflicts import Conflicts, Prover
from inplace._analysis.decide.costs import ByteCost, Costs, total
from inplace._analysis.decide.destinations import Destinations
from inplace._analysis.decide.ordering import Orders
from inplace._analysis.decide.settings import Settings
from inplace._analysis.decide.writability import Writability
from inplace._analysis.graph.flow import start_of_other_arm
from inplace._analysis.liveness import intervals
from inplace._analysis.liveness.construction import LiveIntervals
from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Function, Operand, Pin, Reason, Storage, Value
from inplace._analysis.model.reasons import Conflict, ReadOnly

_Reasons: TypeAlias = dict[Operand, Reason]
_ALWAYS, _READ_ONLY, _EMPTY = Pin.ALWAYS, Storage.READ_ONLY, Storage.EMPTY
_LAST_USES = 3  # of a value, looked at to see whether a write to it is hopeless


def has_choice(operand: Operand) -> bool:
    return operand.access.pin is not _ALWAYS


class Attempt:
    def __init__(
        self,
        function: Function,
        settings: Settings,
        prover: Prover | None,
        settled: Mapping[Operand, Reason],
        shared: Container[Operand] = (),
    ) -> None:
        self.function, self.settings = function, settings
        self.settled = dict(settled)  # grows by the operands that no order could put in place
        self.conflicts = Conflicts(prover)
        self.protecting = {operand for operand in function.operands if operand.access.protects}
        if prover is not None:
            self.protecting -= {view for view in self.protecting if view.window and prover.has_distinct_elements(view)}
        self.destinations = Destinations(function)
        self._takers: dict[Value, Operand | None] = {}
        self.placement = Placement(function, self._is_forced_out, shared)
        self.live = LiveIntervals(
            function, self.placement, self.settled, self.conflicts.is_suspect, prover.residue if prover else None
        )
        found = self._search()
        del self.live  # it is large, and the attempt may be kept while another is made
        self.refused, self._shared = found.out_of_place, shared
        self.violations = settings.violations(function, self.refused)
        self.decisions = Decisions({**self.refused, **self.violations}, found.proofs)
        self.rank: tuple[()] | tuple[int, ByteCost] = ()

    def weigh(self) -> Attempt:
        """Call this before the next attempt, which gives the values other locations. A refusal is the worst."""
        if not self.rank:
            out_of_place = self.decisions.out_of_place
            self.rank = len(list(self.destinations.unreached(out_of_place))), total(self.function, out_of_place)
        return self

    def restore(self) -> None:
        """Give the values the locations and the layouts that they had in this attempt."""
        Placement(self.function, self.settled.__contains__, self._shared)
        self.settings.violations(self.function, self.refused)

    def _search(self) -> Decisions:
        guarded = Writability(self.function, self.protecting, self._may_race).at_stake()
        contested = self.live.contested
        if not contested and not guarded:
            return Decisions(self.settled)
        undecided = [
            operand
            for operand in self.function.operands
            if (operand.value.alias_class in contested or operand in guarded)
            and (operand.targets or operand.access.writes or operand.access.escapes or operand in self.live.brings)
            and operand not in self.settled
        ]
        return self._try_orders(undecided, guarded)

    def _try_orders(self, undecided: list[Operand], guarded: set[Operand]) -> Decisions:
        costs = Costs(self.function, self.settled)
        orders = Orders(self.destinations.ways, self.placement, costs, self.settings)
        choice, tried = BestDecisions(undecided, guarded, self.settled, costs), []
        for arrange in orders:
            if (order := arrange(choice.open)) not in tried:
                tried.append(order)
                choice.offer(self._follow(order, guarded))
                if not choice.open:
                    break
                orders.losers = choice.best().out_of_place
        return choice.best()

    def _may_race(self, write: Operand) -> bool:
        return not self.settings.check_races or self.destinations.is_bound(write)

    def _follow(self, order: list[Operand], guarded: set[Operand]) -> Decisions:
        contested = self.live.contested
        sets = AliasSets(self.live, self.conflicts)
        writability = Writability(self.function, self.protecting, self._may_race)
        for call in self.function.calls:
            for result in call.results:
                if result.sibling:
                    sets.unite(result, result.sibling)
        refused: _Reasons = {}
        proofs: _Reasons = {}
        for operand in order:
            is_bound = operand.access.pin is _ALWAYS
            reason: Reason | None = writability.objection(operand) if operand in guarded and not is_bound else None
            if reason is None and operand.value.alias_class in contested:
                targets = () if operand in self.placement.transfers else operand.targets
                reason = sets.admit(operand, targets, force=is_bound)
                if reason is None and sets.proof:
                    proofs[operand] = sets.proof
            if reason is not None:
                refused[operand] = reason
            elif operand in guarded:
                writability.grant(operand)
        return Decisions(refused, proofs)

    def _is_forced_out(self, operand: Operand) -> bool:
        """Is it out of place whatever else is? Knowing so early keeps its result's location apart from the old one."""
        if operand in self.settled:
            return True
        value = operand.value
        if not operand.access.writes or operand.access.pin is _ALWAYS:
            return False
        if value.storage is _READ_ONLY and not (operand.access.frees and value.may_be_freed):
            self.settled[operand] = ReadOnly(operand, value)
            return True
        if len(value.uses) == 1 and (value.block is operand.op.block or not operand.op.block.loops):
            return False
        time = operand.op.time + 1
        for use in (*value.uses[-_LAST_USES:], operand):
            if not use.needs or intervals.end_of_interval(use) < time or start_of_other_arm(use.op, time, value.time):
                continue
            if isinstance(self.conflicts.test(intervals.write_of(operand), intervals.interval_of(use)), Conflict):
                self.settled[operand] = Conflict(operand, use)
                return True
        return value.storage is _EMPTY and self._loses_empty(operand)

    def _loses_empty(self, operand: Operand) -> bool:
        """Of the ops that only start from one empty tensor, the last gets its buffer, as it would in the first order.

        a = fill(e); b = fill(e); use(a)        // so a has a new buffer, and a may-alias class of its own
        """
        empty = operand.value
        if empty not in self._takers:
            self._takers[empty] = _last_taker(empty) if self.settings.is_bottom_up else None
        taker = self._takers[empty]
        if taker is None or taker.op is operand.op or taker in self.settled:
            return False
        for use in operand.targets[0].uses[-_LAST_USES:]:
            if use.needs and use.op.time > taker.op.time and use.window is None and use.op.block is empty.block:
                self.settled[operand] = Conflict(taker, use)
                return True
        return False


def _last_taker(empty: Value) -> Operand | None:
    """If each of its uses overwrites it all, in the block that makes it."""
    for use in empty.uses:
        access = use.access
        is_plain = access.overwrites and use.window is None and access.copies is None and len(use.targets) == 1
        if not is_plain or access.pin is not Pin.FREE or use.op.block is not empty.block or use.op.callee:
            return None
    return empty.uses[-1]
