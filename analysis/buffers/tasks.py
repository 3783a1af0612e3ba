"""Find the waits at which each asynchronous task is sure to have ended."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from inplace._analysis.buffers.numbering import StepOrder
from inplace._analysis.buffers.program import AsyncTask, Step, StepEdge, StepKind

Tokens: TypeAlias = frozenset[Hashable]


@dataclass(slots=True)
class Completion:
    """Every path from the task's start comes to one of the waits, or leaves the function."""

    first: int  # the task runs within these positions
    last: int
    waits: list[Step] = field(default_factory=list)
    is_lost: bool = False  # on some path we find no wait for it, and the caller gets no token to wait for


def find_completions(order: StepOrder) -> dict[AsyncTask, Completion]:
    tasks = order.function.tasks
    found = _complete_transfers(order, [task for task in tasks if task.tag is not None])
    waits = Counter(token for step in order.steps for token in step.awaits)
    later: dict[Step, Completion] = {}
    for task in reversed(tasks):
        if task.tag is None:
            is_chained = all(waits[token] <= 1 for token in task.tokens)
            found[task] = later[task.start] = _TokenSearch(order, task, later if is_chained else {}).run()
    return found


class _TokenSearch:
    """Follows one run of a task, with the tokens that stand for it: its own, its groups, those of its dependents."""

    def __init__(self, order: StepOrder, task: AsyncTask, later: dict[Step, Completion]) -> None:
        self._order = order
        self._later = later  # a task ends before those that depend on it, so a long chain is followed only once
        self._found = Completion(task.start.position, task.start.end)
        self._tokens_after: dict[Step, Tokens] = {}
        self._pending = [(task.start, frozenset(task.tokens))]

    def run(self) -> Completion:
        while self._pending:
            self._follow(*self._pending.pop())
        return self._found

    def _cover(self, first: int, last: int) -> None:
        self._found.first, self._found.last = min(self._found.first, first), max(self._found.last, last)

    def _follow(self, start: Step, tokens: Tokens) -> None:
        """Go on after a step, to a wait or to where control forks."""
        steps = self._order.block_of[start].steps
        for index in range(bisect_right(steps, start.position, key=lambda step: step.position), len(steps)):
            step = steps[index]
            self._cover(step.position, step.end)
            if step.kind is StepKind.BRANCH:
                for region in step.regions:
                    self._arrive(region[0].entry, tokens)
                return
            if step.kind in (StepKind.JUMP, StepKind.LOOP):
                self._found.is_lost |= not step.edges
                for edge in step.edges:
                    self._cross(edge, tokens)
                return
            if tokens.isdisjoint(step.awaits):
                tokens = tokens.difference(step.gives) if step.gives else tokens
            elif not step.gives:
                self._found.waits.append(step)
                return
            elif (dependent := self._later.get(step)) and not dependent.is_lost:
                self._cover(dependent.first, dependent.last)
                self._found.waits += dependent.waits
                return
            else:
                tokens = tokens.union(step.gives)

    def _cross(self, edge: StepEdge, tokens: Tokens) -> None:
        target = edge.target
        if target is self._order.function.exit:
            self._cover(self._order.end, self._order.end)
            self._found.is_lost |= tokens.isdisjoint(edge.tokens)
        elif target not in self._order.block_of:
            self._found.is_lost = True
        else:
            tokens = _passed(tokens, edge.tokens, target.gives)
            self._arrive(target, tokens)
            loop = self._order.block_of[target].parent
            if loop and loop.mirrors is target:
                self._arrive(loop, _passed(tokens, target.gives, loop.gives))

    def _arrive(self, step: Step, tokens: Tokens) -> None:
        """Where paths meet, only the tokens that all of them bring stand for the task."""
        known = self._tokens_after.get(step)
        if known is None or not known <= tokens:
            self._tokens_after[step] = tokens = tokens if known is None else known & tokens
            self._cover(step.end, step.end)
            self._pending.append((step, tokens))


def _passed(tokens: Tokens, sources: Sequence[Hashable], targets: Sequence[Hashable]) -> Tokens:
    passed = (target for source, target in zip(sources, targets, strict=False) if source in tokens)
    return tokens.difference(targets).union(passed)


def _complete_transfers(order: StepOrder, transfers: list[AsyncTask]) -> dict[AsyncTask, Completion]:
    """A DMA has a place in a tag buffer instead of a token. Several may share one, and each wait ends one of them."""
    events: dict[Hashable, list[AsyncTask | Step]] = {}
    starts = {task.start: task for task in transfers}
    for step in order.steps if transfers else ():
        if task := starts.get(step):
            events.setdefault(task.tokens[0], []).append(task)
        elif step in order.function.tag_waits:
            events.setdefault(step.awaits[0], []).append(step)
    found = {task: completion for run in events.values() for task, completion in _pair_up(order, run)}
    return found | {task: _any_later_wait(order, task) for task in transfers if task not in found}


def _pair_up(order: StepOrder, events: list[AsyncTask | Step]) -> Iterator[tuple[AsyncTask, Completion]]:
    """The transfers on one place have ended once their block has had as many waits on it as starts."""
    running: list[AsyncTask] = []
    waits: list[Step] = []
    for event in events:
        if isinstance(event, AsyncTask):
            running.append(event)
            continue
        waits.append(event)
        if len(waits) > len(running):
            return
        if len(waits) == len(running):
            if len({order.block_of[step] for step in (*waits, *(task.start for task in running))}) > 1:
                return
            yield from ((task, Completion(task.start.position, event.position, [event])) for task in running)
            running, waits = [], []


def _any_later_wait(order: StepOrder, task: AsyncTask) -> Completion:
    """As with `tag[i % 2]`, any DMA wait that can follow may be the one, and any call may hold it."""
    function, here = order.function, task.start.position
    first = here
    for start, end in sorted(order.repeats, reverse=True):
        if start <= first <= end:
            first = start
    later = order.steps[bisect_right(order.steps, first - 1, key=lambda step: step.position) :]
    waits = [step for step in later if step in function.tag_waits or step.kind is StepKind.CALL]
    on_tag = [step for step in waits if task.tag in step.uses]
    # The caller may be the one who waits on a tag that it gave us.
    is_lost = not (on_tag if task.tag and task.tag in function.arguments else waits)
    return Completion(first, max([here, *(step.position for step in waits)]), waits, is_lost)
