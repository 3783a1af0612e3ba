"""Which buffers each value may be, which of them we manage, and which belong to the program."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from inplace._analysis.buffers.numbering import StepOrder
from inplace._analysis.buffers.program import (
    FOREIGN,
    LACKS,
    OWNS,
    BufferFunction,
    CallSummary,
    Escape,
    Step,
    StepKind,
)
from inplace._analysis.buffers.tasks import find_completions
from inplace._analysis.graph.graphs import reverse, spread

MANAGED, MIXED = -1, -2
"""The origin of a value that the program frees is one of these, FOREIGN, or the argument that it is sure to be."""


class BufferFlow:
    """The program's own frees have no effect on a buffer that we manage, and stay for any other buffer."""

    def __init__(self, order: StepOrder, summaries: Mapping[BufferFunction, CallSummary]) -> None:
        self.order = order
        self.sources: dict[int, list[int]] = {}
        self.fresh: dict[int, int] = {}  # the ownership of values that may be a new buffer
        self.shared: list[tuple[int, int]] = []  # fresh results of one call that may be one buffer
        self.parts: dict[int, list[int]] = {}  # of each base, the values that may be carved from it
        self.bases: dict[int, list[int]] = {}  # what each value may be a part of: to use it is to use these
        self.unfinished: dict[Step, list[int]] = {}  # the values that a task may still use when they end
        self.origins: dict[int, int] = {}  # of the values that the program frees, here or in a callee
        self.escaped: dict[int, Escape] = {}  # not for us to free, or to move
        self._escaping = list(order.function.escaping)
        self._awaited: dict[Step, dict[int, None]] = {}
        self._freed: list[int] = []
        self.disguised: set[int] = set()  # values that may be a buffer without having its address
        for step in order.steps:
            for candidate in step.candidates:
                self._add_possible_call(step, summaries[candidate])
            if step.kind is StepKind.CALL:
                self._add_call(step, summaries)
            elif step.defines or step.edges:
                self._add(step)
            elif step.kind is StepKind.FREE:
                self._freed.append(step.uses[0])
        self._hold_bases()
        if order.function.tasks:
            self._hold_for_tasks()
        self._find_escapes()

    def uses(self, step: Step) -> Sequence[int]:
        """What a step uses. A wait uses the buffers of the tasks that it ends."""
        return [*step.uses, *self._awaited[step]] if step in self._awaited else step.uses

    def upstream(self, values: Iterable[int]) -> Mapping[int, int]:
        """The values, and all that they may be."""
        return spread(dict.fromkeys(values, 0), self.sources)

    def is_replaced(self, step: Step) -> bool:
        """Is it a free that can only meet buffers that we manage?"""
        return step.kind is StepKind.FREE and self.origins[step.uses[0]] == MANAGED

    def freed(self) -> Mapping[int, int]:
        """The values that the program may free, here or in a callee."""
        return self.upstream(self._freed)

    def mixed(self) -> list[int]:
        """The freed values for which only addresses can tell who manages them."""
        return [value for value, origin in self.origins.items() if origin == MIXED]

    def summarize_arguments(self) -> CallSummary:
        arguments = self.positions
        escaping = {(arguments[value], self.escaped[value]) for value in arguments.keys() & self.escaped}
        freed = {arguments[value] for value in arguments.keys() & self.freed()}
        return CallSummary((), frozenset(escaping), frozenset(freed))

    def carved_arguments(self, result: int) -> frozenset[int]:
        """The positions of the arguments that a result may be a part of."""
        return frozenset(self.positions[base] for base in self.bases.get(result, ()) if base in self.positions)

    @cached_property
    def positions(self) -> dict[int, int]:
        """Of the arguments that are buffers."""
        return {value: position for position, value in enumerate(self.order.function.arguments) if value}

    @cached_property
    def receivers(self) -> dict[int, list[int]]:
        return reverse(self.sources)

    def _link(self, value: int, *sources: int) -> None:
        if value:
            self.sources.setdefault(value, []).extend(sources)

    def _carve(self, part: int, base: int) -> None:
        self._link(part, base)
        self.disguised.add(part)
        if base:
            self.parts.setdefault(base, []).append(part)

    def _add(self, step: Step) -> None:
        for edge in step.edges:
            for slot, value in zip(edge.target.defines, edge.values, strict=True):
                self._link(slot, value)
        if step.mirrors:
            for result, slot in zip(step.defines, step.mirrors.defines, strict=True):
                self._link(result, slot)
        elif step.kind is StepKind.ALLOCATE:
            self.fresh[step.defines[0]] = OWNS
        elif step.kind is StepKind.CHOOSE:
            self._link(step.defines[0], *step.uses)
        elif step.kind is StepKind.CARVE:
            self._carve(step.defines[0], step.uses[0])
        elif step.kind in (StepKind.ACCESS, StepKind.OPAQUE):
            self.disguised.update(step.defines if step.uses else ())
            for value in step.defines:
                self._link(value, FOREIGN, *step.uses)

    def _add_possible_call(self, step: Step, summary: CallSummary) -> None:
        """Only for a call do we know which operand becomes which argument."""
        for position, why in (*summary.escaping, *((freed, Escape.INDIRECT_FREE) for freed in summary.freed)):
            passed = [step.uses[position]] if step.kind is StepKind.CALL else step.uses
            self._escaping += ((value, why) for value in passed)

    def _add_call(self, step: Step, summaries: Mapping[BufferFunction, CallSummary]) -> None:
        if step.callee is None:
            self.fresh.update(dict.fromkeys(filter(None, step.defines), OWNS))
            return
        summary = summaries[step.callee]
        self._escaping += ((step.uses[position], why) for position, why in summary.escaping)
        self._freed += (step.uses[position] for position in sorted(summary.freed))
        results = list(zip(step.defines, summary.results, strict=True))
        pairs = [(value, step.defines[result.shares]) for value, result in results if result.shares is not None]
        self.shared += pairs
        sharing = {value for pair in pairs for value in pair}
        for value, other in pairs:
            self._link(value, other)
            self._link(other, value)
        for value, result in results:
            self._link(value, *(step.uses[position] for position in sorted(result.arguments)))
            for position in sorted(result.carved | result.arguments) if result.carved else ():
                self._carve(value, step.uses[position])
            if result.foreign:
                self._link(value, FOREIGN)
            if value and (result.ownership != LACKS or value in sharing):
                self.fresh[value] = result.ownership

    def _hold(self, values: Iterable[int], first: int, last: int) -> tuple[list[int], list[int]]:
        """Find values that can be named from `first` to `last`, and whose use there keeps these buffers alive.

        Also returns the new buffers that no such value holds.
        """
        order, held, lost = self.order, [], []
        pending = list(dict.fromkeys(values))
        seen = {FOREIGN, *pending}
        for value in filter(None, pending):
            defined_at = order.defined_at[value]
            if not defined_at or (defined_at < first and last <= order.scope_end(value)):
                held.append(value)
                continue
            if self.fresh.get(value, 0) & OWNS:
                lost.append(value)
            for source in self.sources.get(value, ()):
                if source not in seen:
                    seen.add(source)
                    pending.append(source)
        return held, lost

    def _hold_bases(self) -> None:
        """A part cannot take over its base, so a new buffer escapes if one of its parts outlives its name."""
        for base, parts in self.parts.items():
            holders = spread(dict.fromkeys(parts, 0), self.receivers)
            positions = [self.order.defined_at[holder] for holder in holders]
            held, lost = self._hold([base], min(positions), max(positions))
            for holder in holders:
                self.bases.setdefault(holder, []).extend(held)
            self._escaping += ((value, Escape.VIEW) for value in lost)

    def _hold_for_tasks(self) -> None:
        for task, completion in find_completions(self.order).items():
            last = self.order.end if completion.is_lost else completion.last
            held, lost = self._hold(task.uses, completion.first, last)
            for wait in completion.waits:
                self._awaited.setdefault(wait, {}).update(dict.fromkeys(held))
            if lost := lost + held * completion.is_lost:
                self.unfinished.setdefault(task.start, []).extend(lost)
                self._escaping += ((value, Escape.TASK) for value in lost)

    def _find_escapes(self) -> None:
        """A free that addresses cannot settle stays as it is, so the buffers that reach it escape."""
        returned = self.upstream(self.order.function.returned_inside)
        self._escaping += ((value, Escape.RETURNED) for value in returned if value in self.fresh)
        while True:
            reasons = dict(sorted(self._escaping))  # the gravest of each value
            self.escaped = spread(reasons, self.sources)
            if not self._freed:
                return
            self.origins = self._find_origins()
            disguised = spread(dict.fromkeys(self.disguised, 0), self.receivers)
            unsettled = [value for value in self.mixed() if value in disguised]
            if not unsettled:
                return
            self._escaping += ((value, Escape.FREED) for value in unsettled)

    def _find_origins(self) -> dict[int, int]:
        roots = {value: value for value in (FOREIGN, *self.order.function.arguments)}
        roots |= {value: MANAGED for value, ownership in self.fresh.items() if ownership & OWNS}
        roots |= dict.fromkeys(self.escaped, FOREIGN)
        lowest, highest = (spread(roots, self.receivers, largest=largest) for largest in (False, True))
        return {v: lowest.get(v, FOREIGN) if lowest.get(v) == highest.get(v) else MIXED for v in self._freed}
