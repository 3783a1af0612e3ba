"""Keep, for each group of operands that affect each other, the best decisions that any order has given."""

from __future__ import annotations

from collections.abc import Mapping

from inplace._analysis.decide.costs import ByteCost, Costs, added
from inplace._analysis.graph.unionfind import UnionFind
from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Operand, Pin, Reason, Storage
from inplace._analysis.model.reasons import Conflict, ReadOnly

_LONGEST_WAY = 32  # operands


class BestDecisions:
    def __init__(
        self, undecided: list[Operand], guarded: set[Operand], settled: dict[Operand, Reason], costs: Costs
    ) -> None:
        """`guarded` holds the operands that pass on a buffer's writability, which alone crosses may-alias classes."""
        self.open = undecided  # the operands of the groups that another order may improve
        self._undecided, self._settled, self._costs = set(undecided), settled, costs
        self._classes: UnionFind[int] = UnionFind()
        for operand in guarded:
            for target in operand.targets:
                self._classes.unite(operand.value.alias_class, target.alias_class)
        self._best: dict[int, tuple[ByteCost, Decisions]] = {}
        self._allowance: dict[int, ByteCost] = {}  # what the first order costs

    def offer(self, decisions: Decisions) -> None:
        """They are for the open operands. Fewer copies are not bought with more memory than the first order takes."""
        groups = {number: self._classes.find(number) for number in {o.value.alias_class for o in self.open}}
        parts = {group: Decisions() for group in set(groups.values())}
        charges: dict[int, list[ByteCost]] = {group: [] for group in parts}
        for operand, reason in decisions.out_of_place.items():
            parts[self._group(operand)].out_of_place[operand] = reason
        for operand, reason in decisions.proofs.items():
            parts[self._group(operand)].proofs[operand] = reason
        for operand, cost in self._costs.charges(decisions.out_of_place):
            charges.get(self._group(operand), []).append(cost)
        for group, part in parts.items():
            cost = added(charges[group])
            is_allowed = cost.is_within(self._allowance.setdefault(group, cost))
            if group not in self._best or (is_allowed and cost < self._best[group][0]):
                self._best[group] = cost, part
        still_open = set(filter(self._may_improve, parts))
        self.open = (
            [operand for operand in self.open if groups[operand.value.alias_class] in still_open] if still_open else []
        )

    def best(self) -> Decisions:
        decisions = Decisions(dict(self._settled))
        for _, part in self._best.values():
            decisions.update(part)
        return decisions

    def _group(self, operand: Operand) -> int:
        return self._classes.find(operand.value.alias_class)

    def _may_improve(self, group: int) -> bool:
        """Outside loops, new buffers that are not filled are about the same in any order."""
        cost, part = self._best[group]
        refused = part.out_of_place
        return (cost.copied > 0 or any(o.op.block.loops for o in refused)) and not self._is_least(cost, refused)

    def _is_least(self, cost: ByteCost, refused: Mapping[Operand, Reason]) -> bool:
        """Every order refuses some operand on the way between the write and the read of a conflict.

        So none does better if these ways share no operand, and each was cut at its cheapest.
        """
        seen: set[Operand] = set()
        for operand, reason in refused.items():
            way = self._way(reason)
            if operand not in way or not seen.isdisjoint(way):
                return False
            if min(map(self._costs.own, way)) < self._costs.own(operand):
                return False
            seen |= way
        return cost == added(map(self._costs.own, refused))

    def _way(self, reason: Reason) -> set[Operand]:
        """Operands that lead to this refusal if all are in place; or none, if no short way is found."""
        if isinstance(reason, Conflict):
            way, ends = [reason.write, reason.read], [reason.write.value, reason.read.value]
        elif isinstance(reason, ReadOnly) and reason.value.storage is Storage.READ_ONLY:
            way, ends = [reason.write], [reason.write.value, reason.value]
        else:
            return set()
        while ends[0] is not ends[1]:
            later = ends[1].time > ends[0].time
            source = next((source for source in ends[later].sources if source.op.time < ends[later].time), None)
            if source is None or source not in self._undecided or len(way) > _LONGEST_WAY:
                return set()
            way.append(source)
            ends[later] = source.value
        return {operand for operand in way if operand in self._undecided and operand.access.pin is not Pin.ALWAYS}
