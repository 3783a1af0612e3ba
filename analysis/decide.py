"""Decide one function: start with everything out of place, and put in place each operand that can be."""

from __future__ import annotations

from analysis import events
from analysis.alias_sets import AliasSets
from analysis.conflicts import Conflicts, Outcome, Prover
from analysis.ordering import cost, orders
from analysis.permissions import Permissions
from analysis.placement import Placement
from analysis.program import Function, Operand, Pin, Storage
from analysis.reasons import Conflict, Imposed, ReadOnly, Reason
from analysis.schedule import Schedule
from analysis.settings import Settings

_COPY_BEFORE_WRITE = Imposed("option", "every write gets a fresh buffer, as the options ask")
_ANNOTATED = Imposed("annotation", "the input's annotation says so")
_LAST_USES = 3  # of a value, looked at to see whether a write to it is hopeless


def decide(function: Function, settings: Settings, prover: Prover | None) -> None:
    """Set `in_place` and `reason` on every operand. Needs must have been marked."""
    settled: dict[Operand, Reason] = {}
    if settings.given is not None:
        settled = {o: _ANNOTATED for o in function.operands if o in settings.given and has_choice(o)}
        _record(function, settled, {})
        Placement(function, settled.__contains__)
    else:
        if settings.copy_before_write(function):
            settled = {o: _COPY_BEFORE_WRITE for o in function.operands if o.access.writes and o.access.pin is Pin.FREE}
        settled |= _Attempt(function, settings, prover, settled).run()
    vetoes = settings.vetoes(function)
    if settings.given is None and (retry := {**vetoes, **_broken_chains(function)}) and _has_doubtful_copy(function):
        # A buffer that is now known to be a fresh one cannot cause the conflicts that it was suspected of.
        before = {o: o.reason for o in function.operands if o.reason and not o.in_place} | dict(vetoes)
        proofs = {o: o.reason for o in function.operands if o.reason and o.in_place}
        _Attempt(function, settings, prover, settled | retry).run()
        after = [o for o in function.operands if not o.in_place]
        if _total([*after, *settings.vetoes(function)]) > _total(list(before)):
            _record(function, before, proofs)
            Placement(function, before.__contains__)
        vetoes = settings.vetoes(function)
    for operand, reason in vetoes.items():
        operand.in_place, operand.reason = False, reason


def has_choice(operand: Operand) -> bool:
    return operand.access.pin is not Pin.ALWAYS


class _Attempt:
    def __init__(
        self, function: Function, settings: Settings, prover: Prover | None, settled: dict[Operand, Reason]
    ) -> None:
        self.function, self.settings = function, settings
        self.settled = dict(settled)
        self.conflicts = Conflicts(prover)
        self.placement = Placement(function, self._is_doomed)
        self.schedule = Schedule(function, self.placement, self.settled)

    def run(self) -> dict[Operand, Reason]:
        """Record the cheapest decisions found, and give the operands that no order could put in place."""
        guarded = Permissions(self.function, self.settings.check_races).at_stake()
        contested = self.schedule.contested
        undecided = [
            operand
            for operand in (self.function.operands if contested or guarded else ())
            if (operand.value.family in contested or operand in guarded)
            and (operand.targets or operand.access.writes or operand.access.escapes)
            and operand not in self.settled
        ]
        best: tuple[dict[Operand, Reason], dict[Operand, Reason]] | None = None
        for order in orders(undecided, self.placement, self.settings):
            refused, proofs = self._follow(order, contested, guarded)
            if best is None or _total(list(refused)) < _total(list(best[0])):
                best = refused, proofs
            if not any(operand.needs for operand in refused):
                break
        assert best is not None
        _record(self.function, self.settled | best[0], best[1])
        return self.settled

    def _follow(
        self, order: list[Operand], contested: set[int], guarded: set[Operand]
    ) -> tuple[dict[Operand, Reason], dict[Operand, Reason]]:
        sets = AliasSets(self.schedule, self.conflicts)
        permissions = Permissions(self.function, self.settings.check_races)
        for call in self.function.calls:
            for result in call.results:
                if result.sibling:
                    sets.unite(result, result.sibling)
        refused: dict[Operand, Reason] = {}
        proofs: dict[Operand, Reason] = {}
        for operand in order:
            is_bound = operand.access.pin is Pin.ALWAYS
            reason: Reason | None = permissions.objection(operand) if operand in guarded and not is_bound else None
            if reason is None and operand.value.family in contested:
                targets = () if operand in self.placement.hand_overs else operand.targets
                reason = sets.admit(operand, targets, force=is_bound)
                if reason is None and sets.proof:
                    proofs[operand] = sets.proof
            if reason is not None:
                refused[operand] = reason
            elif operand in guarded:
                permissions.grant(operand)
        return refused, proofs

    def _is_doomed(self, operand: Operand) -> bool:
        """Is it out of place whatever else is? Knowing so early keeps its result's place apart from the old one."""
        if operand in self.settled:
            return True
        value = operand.value
        if not operand.access.writes or not has_choice(operand):
            return False
        if value.storage is Storage.READ_ONLY:
            self.settled[operand] = ReadOnly(operand, value)
            return True
        if len(value.uses) == 1 and not operand.op.block.loops:
            return False
        for use in (*value.uses[-_LAST_USES:], operand):
            if use.needs and events.end_of_need(use) > operand.op.time:
                if self.conflicts.test(events.write_of(operand), events.need_of(use)) is Outcome.CONFLICT:
                    self.settled[operand] = Conflict(operand, use)
                    return True
        return False


def _record(function: Function, refused: dict[Operand, Reason], proofs: dict[Operand, Reason]) -> None:
    for operand in function.operands:
        operand.in_place, operand.reason = True, None
    for operand, reason in proofs.items():
        operand.reason = reason
    for operand, reason in refused.items():
        operand.in_place, operand.reason = False, reason


def _total(operands: list[Operand]) -> tuple[int, int]:
    costs = [cost(operand) for operand in operands]
    return sum(copied for copied, _ in costs), sum(allocated for _, allocated in costs)


def _has_doubtful_copy(function: Function) -> bool:
    return any(isinstance(operand.reason, Conflict) for operand in function.operands)


def _broken_chains(function: Function) -> dict[Operand, Reason]:
    """The refused operands that a jump's value comes through, if that jump is copied in its turn."""
    found: dict[Operand, Reason] = {}
    seen: set[Operand] = set()
    for jump in function.operands:
        if not jump.in_place and jump.targets and jump.targets[0].time < jump.op.time:
            pending = list(jump.value.sources)
            while pending:
                operand = pending.pop()
                if operand not in seen and operand.op.time > jump.targets[0].time:
                    seen.add(operand)
                    if operand.in_place:
                        pending += operand.value.sources
                    elif operand.reason:
                        found[operand] = operand.reason
    return found
