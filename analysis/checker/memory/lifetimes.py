"""How long each variable of a function can still be used, so that states need not keep the others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from inplace._analysis.checker.symbolic.code import (
    Argument,
    Block,
    Cycle,
    Function,
    Kind,
    Sort,
    Step,
    Variable,
    schedule,
)

_ON_MEMORY = (Kind.CALL, Kind.UNKNOWN, Kind.TASK, Kind.WAIT, Kind.JOIN)


@dataclass(slots=True, eq=False)
class _Span:
    start: int
    end: int = 0


class Lifetimes:
    """Blocks and steps have times, in an order in which only loops go back."""

    def __init__(self, function: Function) -> None:
        assert function.body
        self.origin = function.origin
        self.time: dict[Block | Step, int] = {}
        self.end: dict[Step, int] = {}  # of one with a region
        self.born: dict[Variable, int] = {}
        self.on_memory: set[Step] = set()  # the steps that may touch a buffer, themselves or inside
        self.size = 0
        self._uses: list[tuple[Variable, _Span]] = []
        self._loops: list[_Span] = []
        self._sources: dict[Variable, list[Argument]] = defaultdict(list)
        self._offsets: list[Argument] = []
        self._region(function.body, (), ())
        self._last: dict[Variable, int] = dict.fromkeys(self.born, 0)
        for variable, span in self._uses:
            self._last[variable] = max(self._last[variable], span.end)
        self.offsets = self._carried_offsets()

    def is_live(self, variable: Variable, time: int) -> bool:
        """Those of other functions count as live."""
        return variable not in self.born or self.born[variable] <= time <= self._last[variable]

    def _region(self, entry: Block, results: Sequence[Variable], carried: Sequence[Variable]) -> bool:
        return self._parts(schedule(entry), results, carried)

    def _parts(self, parts: Iterable[Block | Cycle], results: Sequence[Variable], carried: Sequence[Variable]) -> bool:
        touches = False
        for part in parts:
            if isinstance(part, Block):
                touches |= self._block(part, results, carried)
            else:
                self._loops.append(span := _Span(self.size + 1))
                touches |= self._parts(schedule(part.blocks[0], part.blocks), results, carried)
                span.end = self._tick()
                self._loops.pop()
        return touches

    def _block(self, block: Block, results: Sequence[Variable], carried: Sequence[Variable]) -> bool:
        time = self.time[block] = self._tick()
        self.born.update(dict.fromkeys(block.parameters, time))
        for step in block.steps:
            self._step(step)
            if step.kind is Kind.JUMP:
                for edge in step.data:
                    self._passes(edge.values, edge.target.parameters)
            elif step.kind is Kind.YIELD:
                self._passes(step.arguments, results)
                self._passes(step.arguments, carried)
        return not self.on_memory.isdisjoint(block.steps)

    def _step(self, step: Step) -> None:
        time = self.time[step] = self._tick()
        touches = step.kind in _ON_MEMORY
        span = _Span(time, time)
        for argument in step.arguments:
            if isinstance(argument, Variable):
                touches |= argument.type.sort is Sort.BUFFER or argument.type.may_refer
                # What a loop uses from outside is needed until the loop ends.
                self._uses.append((argument, next((s for s in self._loops if s.start > self.born[argument]), span)))
        if step.kind is Kind.CARVE:
            self._offsets.append(step.arguments[1])
        elif step.kind is Kind.SELECT:
            self._sources[step.results[0]] += step.arguments[1:]
        elif step.kind in (Kind.INTEGER, Kind.AFFINE):
            self._sources[step.results[0]] += step.arguments
        if step.region:
            carried = step.region.parameters[1:] if step.kind is Kind.FOR else []
            self._passes(step.arguments[3:], carried)
            repeats = step.kind not in (Kind.SCOPE, Kind.TASK)
            self._loops += [span] * repeats
            is_inside = self._region(step.region, step.results, carried)
            self.on_memory.update([step.region.steps[-1]] * is_inside)  # a payload's yield tells for all of it
            touches |= is_inside
            del self._loops[len(self._loops) - repeats :]
            span.end = self.end[step] = self._tick()
        self.born.update(dict.fromkeys(step.results, self.size))
        if touches or any(result.type.sort is Sort.BUFFER for result in step.results):
            self.on_memory.add(step)

    def _tick(self) -> int:
        self.size += 1
        return self.size

    def _passes(self, values: Sequence[Argument], targets: Sequence[Variable]) -> None:
        for value, target in zip(values, targets, strict=False):
            self._sources[target].append(value)

    def _carried_offsets(self) -> frozenset[Variable]:
        """What the offsets of views are computed from. States stay apart by these, as when two slots are swapped."""
        pending = [offset for offset in self._offsets if isinstance(offset, Variable)]
        found = set(pending)
        for variable in pending:
            for source in self._sources[variable]:
                if isinstance(source, Variable) and source not in found:
                    found.add(source)
                    pending.append(source)
        return frozenset(found)
