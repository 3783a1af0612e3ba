"""A free ends a whole buffer for good: nothing is read, written or freed in it afterwards."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import networkx as nx

from inplace._analysis.checker.findings import Harm
from inplace._analysis.checker.flow import START, WRITE, definition
from inplace._analysis.checker.questions import Question, Suspect
from inplace._analysis.checker.subject import Subject
from inplace._analysis.checker.walks import Walker
from inplace._analysis.model.program import Block, Operand, Value

_ACCESS = "access"


def uses_after_free(s: Subject) -> Iterator[Question]:
    frees = [write for write in s.writes if s.effects.access[write].frees]
    touching = _touching(s) if frees else set()
    for free in frees:
        for value in s.effects.members[s.effects.alias_class[free.value]]:
            if not s.effects.is_memory(value):
                for use in touching.intersection(s.effects.uses[value]):
                    yield from _questions(s, free, value, use)


def _questions(s: Subject, free: Operand, value: Value, use: Operand) -> Iterator[Question]:
    """An op that writes has done with its operand by the time it frees."""
    end = (use.op, START) if use is free else s.effects.last_point(use)
    if (free.op, WRITE) in s.flow.before((end,), definition(value)) and s.may_meet(free.value, value):
        for kept in s.flow.ways((free.op, WRITE), end, value):
            yield Question(Harm.FREED, free, value, use, partial(_share_buffer, s, free, use, kept))


def _touching(s: Subject) -> set[Operand]:
    """The operands through which their value's buffer is accessed, then or by a later value that lives in it."""
    graph: nx.DiGraph[Operand | Value | str] = nx.DiGraph()
    graph.add_node(_ACCESS)
    for operand, access in s.effects.access.items():
        is_accessed = access.reads or access.writes or access.escapes
        if is_accessed if s.effects.in_place(operand) else s.effects.needs(operand):
            graph.add_edge(operand, _ACCESS)
        graph.add_edge(operand.value, operand)
        graph.add_edges_from((operand, tie.target) for tie in s.effects.ties[operand] if s.effects.in_place(operand))
    return {node for node in nx.ancestors(graph, _ACCESS) if isinstance(node, Operand)}


def _share_buffer(s: Subject, free: Operand, use: Operand, kept: Block, w: Walker) -> Iterator[Suspect]:
    scope, path = w.start(free.op.block)
    freed, path = w.spot(free.value, scope, path)
    lost, path = w.spot(use.value, scope, path)
    then, path = w.move(scope, path, use.op.block, kept)
    for _, there in w.back(s.meeting, (freed, lost), path):
        yield Suspect(there, lost, scope, use, then)
