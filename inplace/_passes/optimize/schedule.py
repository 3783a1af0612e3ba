"""Order the ops of each block so that few bytes are live at once.

a = widen(x)                 a = widen(x)
b = widen(y)        =>       c = narrow(a)
c = narrow(a)                b = widen(y)
d = narrow(b)                d = narrow(b)

Ops with effects keep their order. The others move around them, as far as `barriers.py` allows.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Set
from functools import cached_property
from itertools import accumulate

from inplace._analysis.graph.graphs import components
from inplace._analysis.model.program import Block, Control, Function, Op
from inplace._analysis.scheduling.graph import Graph, Task
from inplace._analysis.scheduling.orders import best_order, better_orders
from inplace._analysis.scheduling.tasks import Estimate, Tasks
from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.identity import address
from inplace._mlir.walk import children, nested_ops
from inplace._passes.homes import AT_HOME
from inplace._passes.optimize.barriers import has_effect, has_memrefs, may_trap
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.recompute import recompute
from inplace._registry import Role, traits_of

STRETCHES = (1, 16)  # a dynamic size is taken to be 16, and 256. Orders are chosen for the last

_NOTE = "schedule: it has changed places with other ops, so that fewer bytes are live at once"


class Schedule:
    """Which functions may be reordered, and which were. They go by their positions in the module."""

    def __init__(self, tries: int = 2, kept: Set[int] = frozenset()) -> None:
        self._tries, self._kept = tries, kept
        self.reordered: set[int] = set()
        self._estimate: Estimate | None = None  # from `reorder` to `recompute`, if no op has moved

    def without(self, blamed: Set[int]) -> Schedule:
        """For another try. After the last, every function keeps its order."""
        return Schedule(self._tries - 1 if blamed & self.reordered else 0, self._kept | blamed)

    def reorder(self, editor: Editor) -> None:
        if positions := self._open(editor):
            estimate = Estimate(STRETCHES[-1])
            self.reordered.update(map(positions.__getitem__, _Scheduler(editor, positions, estimate).run()))
            self._estimate = None if editor.is_stale else estimate

    def recompute(self, editor: Editor) -> None:
        """It trades time for bytes, so it is for those who must set a workspace aside."""
        estimate, self._estimate = self._estimate, None
        if editor.options.workspace and (positions := self._open(editor)):
            if estimate is None:
                (estimate := Estimate(STRETCHES[-1])).measure(editor.functions)
            self.reordered.update(map(positions.__getitem__, recompute(editor, positions, estimate)))

    def _open(self, editor: Editor) -> dict[Function, int]:
        functions = enumerate(editor.functions if self._tries else ())
        return {function: k for k, function in functions if k not in self._kept and function in editor.open_functions}


class _Scheduler:
    def __init__(self, editor: Editor, functions: Container[Function], estimate: Estimate) -> None:
        self._editor, self._functions, self._estimate = editor, functions, estimate
        self._children: dict[int, dict[ir.Block, list[ir.Operation]]] = {}
        self._reordered: set[Function] = set()

    def run(self) -> set[Function]:
        self._estimate.measure(self._editor.functions, self._improve)
        return self._reordered

    def _improve(self, block: Block, graph: Graph, peak: int) -> int:
        """The model lacks the scalars and the effects, so it allows more orders. If none gains, the IR is spared."""
        if not (peak and self._may_reorder(block) and any(better_orders(graph, peak))):
            return peak
        handles = self._ops_in(block)
        groups = _groups(block, handles)
        graph = Tasks(self._estimate, block, groups).graph
        self._add_dependences(handles, graph.tasks)
        order = best_order(graph)
        if order is not None:
            self._reorder(handles, groups, order)
            self._reordered.add(self._editor.reader.functions[block.region])
        return graph.peak(order)

    def _may_reorder(self, block: Block) -> bool:
        """Nothing is known of how other ops run their regions."""
        function, holder = self._editor.reader.functions[block.region], block.region.op
        if function not in self._functions or traits_of(function.handle.name).role is not Role.FUNCTION:
            return False
        return holder is None or (holder.control is not Control.PLAIN and not holder.model.stays_on_tensors)

    def _ops_in(self, block: Block) -> list[ir.Operation]:
        holder = block.handle.owner.operation
        if (key := address(holder)) not in self._children:
            self._children[key] = {}
            for op in children(holder):
                self._children[key].setdefault(op.block, []).append(op)
        return self._children[key][block.handle]

    def _reorder(self, handles: list[ir.Operation], groups: list[list[Op]], order: list[int]) -> None:
        earlier = accumulate(order, max, initial=-1)
        later = list(accumulate(reversed(order), min))[-2::-1]
        for index, last_before, first_after in zip(order[:-1], earlier, later, strict=False):
            self._editor.move(handles[index], handles[-1])
            if groups[index] and not last_before < index < first_after:
                self._editor.note(handles[index], _NOTE)

    # What must stay in order

    def _add_dependences(self, handles: list[ir.Operation], tasks: list[Task]) -> None:
        """An op whose tensors others can reach stays between the ops that may touch memory: the fences."""
        barriers, exposure = self._editor.barriers, self._editor.exposure
        positions = list(map(barriers.mover.position, handles))
        definers: dict[ir.Value, int] = {}
        users: dict[ir.Value, list[int]] = defaultdict(list)
        last_effect, last_fence, exposed = list[int](), list[int](), list[int]()
        for index, (handle, task) in enumerate(zip(handles, tasks, strict=True)):
            inner = nested_ops(handle)
            used = [value for op in inner for value in operands_of(op)]
            task.after.update(definers[value] for value in used if value in definers)
            definers.update(dict.fromkeys(handle.results, index))
            if AT_HOME in handle.attributes:  # it cannot get a new buffer, so the old contents must be taken first
                task.after.update(users[used[1]])
            for value in used:
                users[value].append(index)
            tensors = [t for t in map(self._editor.reader.values.get, (*used, *handle.results)) if t is not None]
            if any(tensor in exposure.homes or tensor in exposure.pinned for tensor in tensors):
                task.after.update(last_fence)
                exposed.append(index)
            if not all(map(self._is_quiet, inner)):
                task.after.update(last_effect)
                last_effect = [index]
                if len(inner) > 1 or traits_of(handle.name).role is not Role.MENTION:
                    task.after.update(other for other in exposed if other != index)
                    last_fence, exposed = [index], []
            elif (exit_ := barriers.last_exit(handle)) >= positions[0] and self._is_risky(handle, inner):
                task.after.add(bisect_right(positions, exit_) - 1)

    def _is_risky(self, handle: ir.Operation, inner: list[ir.Operation]) -> bool:
        homes = self._editor.exposure.homes
        return any(map(may_trap, inner)) or any(value in homes for value in self._editor.barriers.written(handle))

    def _is_quiet(self, op: ir.Operation) -> bool:
        return not has_effect(op) or (traits_of(op.name).role is Role.CALL and address(op) in self._quiet_calls)

    @cached_property
    def _quiet_calls(self) -> set[int]:
        """By address, the calls of functions that only compute their results. A recursive one may not return."""
        callers, found = self._editor.exposure.callers, set[int]()
        calls: dict[Function, list[Function]] = {f: [c.callee for c in f.calls if c.callee] for f in callers}
        for function in (function for group in components(calls) for function in group):
            body = nested_ops(function.handle)[1:-1]
            if len(function.body.blocks) == 1 and all(not has_effect(op) or address(op) in found for op in body):
                found.update(address(call.handle) for call in callers[function] if not has_memrefs(call.handle))
        return found


def _groups(block: Block, handles: list[ir.Operation]) -> list[list[Op]]:
    """The ops of the model that each op of the IR is, or holds as the terminator of a parallel loop does."""
    groups: dict[int, list[Op]] = {address(handle): [] for handle in handles}
    for op in block.ops:
        handle = op.handle
        while (key := address(handle)) not in groups:
            handle = handle.parent
        groups[key].append(op)
    return list(groups.values())
