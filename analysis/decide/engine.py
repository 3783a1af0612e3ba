"""Decide a whole program: callees first, and recursive functions to a fixed point."""

from __future__ import annotations

from inplace._analysis.decide import summaries
from inplace._analysis.decide.conflicts import Prover
from inplace._analysis.decide.destinations import Destinations
from inplace._analysis.decide.function import decide
from inplace._analysis.decide.settings import Settings
from inplace._analysis.graph.graphs import Graph, components, fixed_point
from inplace._analysis.graph.numbering import number
from inplace._analysis.liveness.contents import mark_needs
from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Function, Program


def analyze(program: Program, settings: Settings) -> Decisions:
    prover, decisions = _prover() if settings.prove else None, Decisions()
    calls = {f: [call.callee for call in f.calls if call.callee] for f in program.functions}
    for group in components(calls):
        members = [function for function in group if function.body.blocks]
        for function in members:
            number(function)
        if len(members) > 1 or any(call.callee is function for function in members for call in function.calls):
            decided = _decide_recursive(members, calls, decisions, settings, prover)
        else:
            decided = {function: _decide(function, decisions, settings, prover) for function in members}
        for function in group:
            own = decided.get(function) or Decisions()
            decisions.update(own)
            if settings.constraints:
                settings.constraints.conclude(function, own.out_of_place)
    return decisions


def proofs_that_callers_pay_for(program: Program, decisions: Decisions) -> set[Function]:
    """The functions with proofs that are reached from a function that copies, by a call that writes.

    A proof may let a callee write its argument where a new buffer needed no copy. Then it is the caller that copies.
    """
    if not decisions.proved:
        return set()
    copying = (function for function in program.functions if any(map(decisions.is_copied, function.operands)))
    pending = [call.callee for f in copying for call in f.calls if any(o.access.writes for o in call.operands)]
    reached: set[Function] = set()
    while pending:
        if (callee := pending.pop()) and callee not in reached:
            reached.add(callee)
            pending += (call.callee for call in callee.calls)
    return reached & decisions.proved


def _prover() -> Prover:
    from inplace._analysis.proofs.prover import ArithmeticProver  # a run without proofs need not pay for the import

    return ArithmeticProver()


def _decide(function: Function, callees: Decisions, settings: Settings, prover: Prover | None) -> Decisions:
    if relays := {call: summaries.apply(callees.summary(call.callee), call) for call in function.calls if call.callee}:
        function.operands = [operand for op in function.ops for operand in (*op.operands, *relays.get(op, ()))]
    mark_needs(function)
    prover = None if function in settings.unproved else prover
    decisions = decide(function, settings, prover)
    if prover is None and settings.given is None and any(Destinations(function).unreached(decisions.out_of_place)):
        decisions = decide(function, settings, _prover())  # a proof may spare the user a refusal
    if decisions.proofs:
        callees.proved.add(function)
    decisions.summaries[function] = summaries.summarize(function, decisions.out_of_place)
    return decisions


def _decide_recursive(
    members: list[Function], calls: Graph[Function], callees: Decisions, settings: Settings, prover: Prover | None
) -> dict[Function, Decisions]:
    """Summaries start empty and only grow; each function is decided last under its callees' final ones."""
    decided: dict[Function, Decisions] = {}

    def grows(function: Function) -> bool:
        before = callees.summary(function)
        own = decided[function] = _decide(function, callees, settings, prover)
        own.summaries[function] = callees.summaries[function] = before.join(own.summaries[function])
        return own.summaries[function] != before

    fixed_point(members, calls, grows)
    return decided
