"""Decide a whole program: callees first, and recursive functions to a fixed point."""

from __future__ import annotations

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from inplace._analysis.decide import summaries
from inplace._analysis.decide.conflicts import Prover
from inplace._analysis.decide.function import decide
from inplace._analysis.decide.settings import Settings
from inplace._analysis.graph.numbering import number
from inplace._analysis.liveness.contents import mark_needs
from inplace._analysis.model.program import Function, Program


def analyze(program: Program, settings: Settings) -> None:
    """Fill in the derived fields of the program, the decisions among them."""
    prover = _prover() if settings.prove else None
    for group in call_order(program):
        members = [function for function in group if function.body.blocks]
        for function in members:
            number(function)
        if len(members) > 1 or any(call.callee is function for function in members for call in function.calls):
            _decide_recursive(members, settings, prover)
        elif members:
            members[0].summary = _decide(members[0], settings, prover)
        for function in group:
            settings.on_decided(function)


def call_order(program: Program) -> list[list[Function]]:
    """The strongly connected components of the call graph, callees first."""
    callees: dict[Function, Iterable[Function]]
    callees = {f: [call.callee for call in f.calls if call.callee] for f in program.functions}
    try:
        return [[function] for function in TopologicalSorter(callees).static_order()]
    except CycleError:  # only now is networkx worth the time that its import takes
        import networkx as nx

        graph: nx.DiGraph[Function] = nx.DiGraph(callees)
        condensed = nx.condensation(graph)
        rank = {function: position for position, function in enumerate(nx.dfs_postorder_nodes(graph))}
        order = reversed(list(nx.topological_sort(condensed)))
        return [sorted(condensed.nodes[node]["members"], key=rank.__getitem__) for node in order]


def _prover() -> Prover:
    from inplace._analysis.proofs.prover import ArithmeticProver  # a run without proofs need not pay for the import

    return ArithmeticProver()


def _decide(function: Function, settings: Settings, prover: Prover | None) -> summaries.Summary:
    for call in function.calls:
        if call.callee:
            summaries.apply(call.callee.summary, call)
    mark_needs(function)
    decide(function, settings, prover)
    return summaries.summarize(function)


def _decide_recursive(members: list[Function], settings: Settings, prover: Prover | None) -> None:
    """Summaries start empty and only grow; each function is decided last under its callees' final ones."""
    callers: dict[Function, dict[Function, None]] = {function: {} for function in members}
    for function in members:
        function.summary = summaries.Summary()
        for call in function.calls:
            if call.callee in callers:
                callers[call.callee][function] = None
    pending, waiting = members, set(members)
    while pending:
        again = []
        for function in pending:
            waiting.remove(function)
            grown = function.summary.join(_decide(function, settings, prover))
            if grown != function.summary:
                function.summary = grown
                again += [caller for caller in callers[function] if caller not in waiting]
                waiting.update(callers[function])
        pending = again
