"""Which walks back through in-place operands exist, whatever the indices.

To see whether two values in scope share a buffer, replace the one that was defined last by a value
that it came from, until the two are one. Values that were defined at once are replaced at once, by
what one jump passed: so the arguments of a loop that swaps them never meet.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import product
from typing import TypeAlias

import networkx as nx

from inplace._analysis.checker.effects import Effects, Tie
from inplace._analysis.checker.flow import Flow
from inplace._analysis.model.program import Value

Values: TypeAlias = tuple[Value, ...]  # one value, or a pair
Step: TypeAlias = tuple[Tie | None, ...]  # for each of them, where it came from, or None if it stays


class Goal:
    """What a walk looks for. By default it stops where the goal is met, and at a copy."""

    def __init__(
        self,
        flow: Flow,
        effects: Effects,
        is_met: Callable[[Values], bool],
        stops: Callable[[Values], bool] | None = None,
        passes_copies: bool = False,
    ) -> None:
        self.age, self._effects = flow.age, effects
        self.is_met, self._stops, self._passes_copies = is_met, stops or is_met, passes_copies
        self._is_reachable: dict[Values, bool] = {}

    def steps(self, values: Values) -> Iterator[Step]:
        last = max(map(self.age, values))
        choices: list[list[Tie] | list[None]]
        choices = [self._effects.sources[value] if self.age(value) == last else [None] for value in values]
        for step in () if self._stops(values) else product(*choices):
            operands = [tie.operand for tie in step if tie]
            a, b = operands[0], operands[-1]
            share_a_copy = len(operands) == 2 and a is b
            if (
                self._passes_copies
                or share_a_copy
                or (self._effects.in_place(a) and self._effects.in_place(b) and a.op is b.op and a.edge == b.edge)
            ):
                yield step

    def is_reachable(self, start: Values) -> bool:
        known = self._is_reachable
        if start not in known:
            graph: nx.DiGraph[Values] = nx.DiGraph()
            graph.add_nodes_from([start, ()])  # the empty tuple stands for the goal
            pending = [start]
            for values in pending:
                if known.get(values) or self.is_met(values):
                    graph.add_edge(values, ())
                for step in () if values in known else self.steps(values):
                    earlier = tuple(tie.operand.value if tie else v for tie, v in zip(step, values, strict=True))
                    if earlier not in graph:
                        pending.append(earlier)
                    graph.add_edge(values, earlier)
            reaching = nx.ancestors(graph, ())
            known.update((values, values in reaching) for values in pending)
        return known[start]
