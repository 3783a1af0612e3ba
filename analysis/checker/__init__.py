"""Check any decisions, with no help from the engine.

It proves that on every run each read sees what value semantics promises. That can fail only if a
write hits a cell of memory that also holds an element of another value, and that element is read
later. So for each write it walks *back* through in-place operands to see which live values can share
the cell, and *forward* from each of those to a read. networkx says which walks exist, and z3 whether
one element can take them. `rules/` lists all that is checked.
"""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Callable

import networkx as nx

from inplace._analysis.checker.effects import Claims, Effects, Summary
from inplace._analysis.checker.findings import Finding
from inplace._analysis.checker.flow import Flow
from inplace._analysis.checker.questions import settle
from inplace._analysis.checker.rules import RULES
from inplace._analysis.checker.solver import Solver
from inplace._analysis.checker.subject import Subject
from inplace._analysis.checker.summaries import declared, summarize
from inplace._analysis.checker.windows import misread
from inplace._analysis.model.program import Function, Program

__all__ = ["Claims", "check"]


def check(program: Program, claims: Claims, on_query: Callable[[str], None] | None = None) -> Finding | None:
    """A certain finding if there is one, else one that could not be settled. None means that all is proved."""
    solver, doubt = Solver(on_query), None
    if finding := misread(program):
        return finding
    functions = [*program.functions, *(call.callee for f in program.functions for call in f.calls if call.callee)]
    summaries = {function: Summary() if function.body.blocks else declared(function) for function in functions}
    calls: nx.DiGraph[Function] = nx.DiGraph()
    calls.add_nodes_from(program.functions)
    calls.add_edges_from((call.callee, f) for f in program.functions for call in f.calls if call.callee)
    groups, position = nx.condensation(calls), {function: k for k, function in enumerate(summaries)}
    for group in nx.topological_sort(groups):
        members = sorted(groups.nodes[group]["members"], key=position.__getitem__)
        is_recursive = len(members) > 1 or calls.has_edge(members[0], members[0])
        flows = [Flow(function) for function in members if function.body.blocks]
        if any(map(calls.out_degree, members)):
            subjects = _summarize(flows, is_recursive, summaries, claims, solver)
        else:  # nothing asks for its summary
            subjects = [Subject(flow, Effects(flow, summaries, claims), solver) for flow in flows]
        for subject in subjects:
            for question in (question for rule in RULES for question in rule(subject)):
                finding = settle(question, subject)
                if finding and finding.is_certain:
                    return finding
                doubt = doubt or finding
    return doubt


def _summarize(
    flows: list[Flow], is_recursive: bool, summaries: dict[Function, Summary], claims: Claims, solver: Solver
) -> list[Subject]:
    """Let the summaries of functions that call each other grow until they hold."""
    callers: dict[Function | None, list[Flow]] = defaultdict(list)
    for flow in flows if is_recursive else ():
        for call in flow.function.calls:
            callers[call.callee].append(flow)
    subjects: dict[Flow, Subject] = {}
    pending = OrderedDict.fromkeys(flows)
    while pending:
        flow, _ = pending.popitem(last=False)
        subjects[flow] = Subject(flow, Effects(flow, summaries, claims), solver)
        before = summaries[flow.function]
        summaries[flow.function] = before.join(summarize(subjects[flow]))
        if summaries[flow.function] != before:
            pending.update(dict.fromkeys(callers[flow.function]))
    return list(subjects.values())
