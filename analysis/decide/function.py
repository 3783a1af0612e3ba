"""Decide one function: make an attempt, and further ones while there is something to learn from the copies."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from operator import attrgetter

from inplace._analysis.aliasing.placement import Placement
from inplace._analysis.decide.attempt import Attempt, has_choice
from inplace._analysis.decide.conflicts import Prover
from inplace._analysis.decide.destinations import Destinations
from inplace._analysis.decide.lessons import broken_chains, earlier_copies, moved_writes
from inplace._analysis.decide.settings import Settings
from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Function, Operand, Pin, Reason, Storage
from inplace._analysis.model.reasons import Conflict, Imposed

_COPY_BEFORE_WRITE = Imposed("option", "every write gets a fresh buffer, as the options ask")
_ANNOTATED = Imposed("annotation", "the input's annotation says so")


def decide(function: Function, settings: Settings, prover: Prover | None) -> Decisions:
    """Needs must have been marked."""
    settled: dict[Operand, Reason] = {}
    if settings.given is not None:
        settled = {o: _ANNOTATED for o in function.operands if o in settings.given and has_choice(o)}
        Placement(function, settled.__contains__)
        return Decisions({**settled, **settings.violations(function, settled)})
    if settings.copy_before_write(function):
        ways = Destinations(function).ways
        writes = (o for o in function.operands if o.access.writes and o.access.pin is Pin.FREE and o not in ways)
        settled = dict.fromkeys(writes, _COPY_BEFORE_WRITE)
    attempts = list(_attempts(function, settings, prover, settled))
    best = min(attempts, key=attrgetter("rank")) if attempts[1:] else attempts[0]
    if best is not attempts[-1]:
        best.restore()
    return best.decisions


def _attempts(
    function: Function, settings: Settings, prover: Prover | None, settled: Mapping[Operand, Reason]
) -> Iterator[Attempt]:
    first = Attempt(function, settings, prover, settled)
    yield first
    fresh, shared = _lessons(first)
    if earlier := earlier_copies(first.violations, first.refused):
        first.weigh()
        yield (second := Attempt(function, settings, prover, first.settled | earlier)).weigh()
        if second.rank < first.rank:
            first, (fresh, shared) = second, _lessons(second)
    if fresh or shared:
        first.weigh()
        yield (taught := Attempt(function, settings, prover, first.settled | fresh, shared)).weigh()
        if shared and (more := _lessons(taught)[1]):  # an argument that shares its buffer cannot pass it on either
            yield Attempt(function, settings, prover, first.settled | fresh, shared | more).weigh()
    if prover is not None and first.decisions.out_of_place and first.conflicts.has_proved:
        first.weigh()  # an operand that a proof puts in place may push a costlier one out
        yield from (attempt.weigh() for attempt in _attempts(function, settings, None, settled))


def _lessons(attempt: Attempt) -> tuple[dict[Operand, Reason], set[Operand]]:
    """The operands that turned out to get new buffers, which then cannot cause the conflicts that they were suspected
    of; and the jumps that could not transfer their buffers, which may be able to share them."""
    refused, placement = attempt.refused, attempt.placement
    contested = {operand.value.alias_class for operand in refused if operand not in attempt.settled}
    if not contested:
        return {}, set()
    fresh: dict[Operand, Reason] = {o: why for o, why in attempt.violations.items() if o.value.alias_class in contested}
    jumps = [jump for jump in refused if jump in placement.transfers]
    shared = {jump for jump in jumps if isinstance(why := refused[jump], Conflict) and not _is_borrowed(why)}
    passed = {(jump.op, jump.value) for jump in shared}  # if one shares the buffer, no other can transfer it
    shared |= {jump for jump in placement.transfers if (jump.op, jump.value) in passed}
    fresh |= moved_writes(refused, attempt.settled)
    return fresh | broken_chains(refused, placement.loop_carried), shared


def _is_borrowed(conflict: Conflict) -> bool:
    return conflict.read.value.storage is Storage.BORROWED
