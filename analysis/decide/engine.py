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
from inplace._analysis.model.program import Function, Program
from inplace._analysis.model.summary import Summary


def analyze(program: Program, settings: Settings) -> None:
    """Fill in the derived fields of the program, the decisions among them."""
    prover = _prover() if settings.prove else None
    calls = {f: [call.callee for call in f.calls if call.callee] for f in program.functions}
    for group in components(calls):
        members = [function for function in group if function.body.blocks]
        for function in members:
            number(function)
        if len(members) > 1 or any(call.callee is function for function in members for call in function.calls):
            _decide_recursive(members, calls, settings, prover)
        elif members:
            members[0].summary = _decide(members[0], settings, prover)
        for function in group:
            if settings.constraints:
                settings.constraints.conclude(function)


def _prover() -> Prover:
    from inplace._analysis.proofs.prover import ArithmeticProver  # a run without proofs need not pay for the import

    return ArithmeticProver()


def _decide(function: Function, settings: Settings, prover: Prover | None) -> Summary:
    for call in function.calls:
        if call.callee:
            summaries.apply(call.callee.summary, call)
    mark_needs(function)
    decide(function, settings, prover)
    if prover is None and settings.given is None and any(Destinations(function).unreached()):
        decide(function, settings, _prover())  # a proof may spare the user a refusal
    return summaries.summarize(function)


def _decide_recursive(
    members: list[Function], calls: Graph[Function], settings: Settings, prover: Prover | None
) -> None:
    """Summaries start empty and only grow; each function is decided last under its callees' final ones."""

    def grows(function: Function) -> bool:
        before = function.summary
        function.summary = before.join(_decide(function, settings, prover))
        return function.summary != before

    for function in members:
        function.summary = Summary()
    fixed_point(members, calls, grows)
