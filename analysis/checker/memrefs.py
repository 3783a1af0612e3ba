"""The writes to a memref that may matter to the tensors which lie in it.

The reader lists all the ops that may write or free the memory, and gives the engine a hidden operand for a few that
stand for the rest. The checker makes its own choice.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping

from inplace._analysis.checker.flow import END, WRITE, Flow
from inplace._analysis.model.program import Access, Op, Operand, Value


class MemrefWrites:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._ordered: dict[int, list[Op]] = {}  # many memories share a list

    def of(
        self, memory: Value, uses: Mapping[Value, list[Operand]], escapes: Iterable[Op]
    ) -> Iterator[tuple[Op, Access]]:
        """`uses` has the tensors that may lie in it. After an escape, a write may matter at any time."""
        flow = self._flow
        spans = [span for value in uses for span in flow.live(value, [use.op for use in uses[value]])]
        spans += ((flow.position[u.op, WRITE], flow.position[u.op, END]) for some in uses.values() for u in some)
        for at in (flow.position[op, WRITE] for op in escapes):
            spans += [(0, at), (at + 1, len(flow.position))]
        writers = flow.function.writers[memory]
        # The model says just what these write, as for a store of a tensor to a global.
        plain = {access for access, _ in writers}
        described = {use.op for use in memory.uses if use.access.writes and use.access not in plain}
        for access, ops in writers:
            firsts = dict.fromkeys(op for span in spans for op in self._firsts(ops, *span, described))
            yield from ((op, access) for op in firsts if op not in described)

    def _firsts(self, ops: list[Op], first: int, last: int, described: set[Op]) -> Iterator[Op]:
        """An op runs before all that follows it in its block, and may change any cell. So those add no harm."""
        if id(ops) not in self._ordered:
            self._ordered[id(ops)] = sorted(ops, key=self._position)
        ops = self._ordered[id(ops)]
        index = bisect_left(ops, first, key=self._position)
        while index < len(ops) and self._position(ops[index]) <= last:
            yield ops[index]
            end = self._position(ops[index]) if ops[index] in described else self._flow.end_of(ops[index].block)
            index = bisect_right(ops, end, index, key=self._position)

    def _position(self, op: Op) -> int:
        return self._flow.position[op, WRITE]
