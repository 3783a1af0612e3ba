"""Turn the blocks of a function into graphs of tasks, inner blocks first.

Values that would share a buffer count as one. Its writes keep their order with all its other accesses, so what
could be done in place in the given order can be in any. This is an estimate: safety is left to the engine.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from inplace._analysis.graph.graphs import components
from inplace._analysis.model.program import Block, Control, Function, Link, Op, Operand, Pin, Storage, Value
from inplace._analysis.scheduling.graph import Graph, Made, Task

Improver: TypeAlias = Callable[[Block, Graph, int], int]  # it may reorder a block of this peak, and gives the new one


class Footprint(NamedTuple):
    """Of a block, as the op that holds it sees it."""

    peak: int
    outer: dict[Value, bool]  # the values from outside that it uses, and whether it writes them


class Estimate:
    """`stretch` multiplies each dynamic size. Without decisions, elementwise ops are taken to reuse dying inputs."""

    def __init__(self, stretch: int, out_of_place: Container[Operand] | None = None) -> None:
        self._stretch, self.out_of_place = stretch, out_of_place
        self.footprints: dict[Block, Footprint] = {}
        self.profiles: dict[Block, list[int]] = {}  # the bytes that are live at each op, in the given order
        self.peaks: dict[Function, int] = {}

    def measure(self, functions: Sequence[Function], improve: Improver | None = None) -> list[int]:
        """The peak of each function, with its callees."""
        calls = {function: [call.callee for call in function.calls if call.callee] for function in functions}
        for function in (function for group in components(calls) for function in group):
            inner = [block for op in reversed(function.ops) for region in op.regions for block in region.blocks]
            for block in (*inner, *function.body.blocks):
                tasks = Tasks(self, block, _one_by_one(block))
                profile = self.profiles[block] = tasks.graph.profile()
                peak = improve(block, tasks.graph, max(profile)) if improve else max(profile)
                self.footprints[block] = Footprint(peak, tasks.outer)
            self.peaks[function] = max((self.footprints[block].peak for block in function.body.blocks), default=0)
        return [self.peaks[function] for function in functions]

    def size(self, value: Value) -> int:
        dynamic = len([size for size in value.shape or () if type(size) is not int])
        stretched: int = value.size * self._stretch**dynamic
        return stretched


class Tasks:
    """A task for each group of ops. An empty one stands for an op that the model lacks; the caller orders it."""

    def __init__(self, estimate: Estimate, block: Block, groups: Sequence[Sequence[Op]]) -> None:
        self._estimate, self._block = estimate, block
        self.graph = Graph()
        self._buffers: dict[Value, int] = {}
        self._definers: dict[Value, int] = {}
        self._makers: dict[int, int] = {}  # of each buffer that holds something, the task that began it
        self._slots: dict[int, int] = {}  # and its place among what that task makes
        self._parts: set[Value] = set()  # they show only some of their buffers
        self._last_write: dict[int, int] = {}
        self._reads: dict[int, list[int]] = defaultdict(list)  # since the last write
        self._foreign: dict[int, Value] = {}
        self._candidates: dict[object, tuple[int, ...]] = {}  # the outputs of one op share them
        for index, group in enumerate(groups):
            self.graph.tasks.append(Task())
            for op in group:
                self._add(op, index)
        if block.successors:
            self._keep_for_other_blocks()
        self.outer = {value: buffer in self._last_write for buffer, value in self._foreign.items()}

    def _add(self, op: Op, index: int) -> None:
        task, definers = self.graph.tasks[index], self._definers
        inner = [self._estimate.footprints[block] for region in op.regions for block in region.blocks]
        task.scratch = max([footprint.peak for footprint in inner]) if inner else 0
        if op.callee is not None:
            task.scratch = self._estimate.peaks.get(op.callee, 0)
        for operand in op.operands:
            if operand.value in definers:
                task.after.add(definers[operand.value])
            if operand.access.copies is not None and (piece := operand.copy_source):
                self._place(piece.value, operand.value, is_whole=operand.window is None)
            elif op.control is Control.JUMP:
                for argument in (target for target in operand.targets if self._is_carried(target)):
                    self._place(operand.value, argument, is_whole=False)
        for value, writes in self._accesses(op, inner):
            self._access(index, value, writes)
        for result in op.results:
            self._define(result, op, index)
        task.after.discard(index)
        if task.scratch and op.control in (Control.BRANCH, Control.CALL):  # its new results were counted inside
            task.scratch = max(task.scratch - sum(self.graph.sizes[made.buffer] for made in task.makes), 0)

    def _accesses(self, op: Op, inner: list[Footprint]) -> Iterator[tuple[Value, bool]]:
        for operand in op.operands:
            is_updated = operand.access.writes or (bool(operand.targets) and bool(op.regions))
            may_be_written = op.control is Control.CALL and self._estimate.out_of_place is None
            if may_be_written or (is_updated and self._is_in_place(operand)):
                yield operand.value, True
            elif operand.needs if self._is_moved(operand) else not _only_names(operand):
                yield operand.value, False
        for footprint in inner:
            yield from footprint.outer.items()

    def _access(self, index: int, value: Value, writes: bool) -> None:
        task, buffer = self.graph.tasks[index], self._buffer(value)
        if value in self._definers:
            task.after.add(self._definers[value])
        if buffer not in self._makers and buffer not in self._foreign and value.op is not None:
            self._make(index, buffer)  # an empty tensor takes no memory until it is used
        elif self._makers.get(buffer) != index:
            task.uses.add(buffer)
        if buffer in self._last_write:
            task.after.add(self._last_write[buffer])
        if writes:
            task.after.update(self._reads.pop(buffer, ()))
            self._last_write[buffer] = index
        else:
            self._reads[buffer].append(index)

    def _buffer(self, value: Value) -> int:
        if value not in self._buffers:
            buffer = self._buffers[value] = self.graph.add_buffer(0)
            if value.block is not self._block:
                self._foreign[buffer] = value
            else:
                self._makers[buffer] = -1
        return self._buffers[value]

    def _define(self, result: Value, op: Op, index: int) -> None:
        self._definers[result] = index
        sources = [source for source in (result.tied_argument or result).sources if source.op is op]
        if len(sources) == 1 and self._is_in_place(source := sources[0]):
            self._buffers[result] = self._buffer(source.value)
            if source.access.link in (Link.WINDOW, Link.ANY) or source.value in self._parts:
                self._parts.add(result)
            return
        is_own = result.storage in (Storage.DERIVED, Storage.FRESH, Storage.EMPTY)
        buffer = self._buffers[result] = self.graph.add_buffer(self._estimate.size(result) * is_own)
        if result.storage is not Storage.EMPTY:
            self._make(index, buffer, self._reusable(sources[0]) if len(sources) == 1 else ())

    def _make(self, index: int, buffer: int, over: tuple[int, ...] = ()) -> None:
        self._makers[buffer] = self._last_write[buffer] = index
        makes = self.graph.tasks[index].makes
        self._slots[buffer] = len(makes)
        makes.append(Made(buffer, over))

    def _is_moved(self, operand: Operand) -> bool:
        return bool(operand.targets) and not self._is_in_place(operand)

    def _is_in_place(self, operand: Operand) -> bool:
        """A destination whose contents do not matter counts as new, since the rewrites choose that buffer."""
        if (out_of_place := self._estimate.out_of_place) is not None:
            return operand not in out_of_place
        if not (operand.access.writes or operand.op.regions) or operand.access.pin is not Pin.FREE:
            return operand.op.control is not Control.CALL
        last = operand.value.uses[-1].op
        is_last = last.time <= operand.op.end or operand.window is not None
        return operand.needs and is_last and operand.value.storage is not Storage.READ_ONLY

    def _reusable(self, output: Operand) -> tuple[int, ...]:
        """The buffers that an elementwise op could write over."""
        if self._estimate.out_of_place is not None or output.access.lockstep is None:
            return ()
        key = output.op, output.access.lockstep, output.value.type
        if key not in self._candidates:
            self._candidates[key] = self._find_reusable(output)
        return self._candidates[key]

    def _find_reusable(self, output: Operand) -> tuple[int, ...]:
        fits: dict[int, bool] = {}
        for operand in output.op.operands:
            value, buffer = operand.value, self._buffer(operand.value)
            is_alike = operand.access.lockstep == output.access.lockstep and value.type is output.value.type
            is_whole = value not in self._parts and (self.graph.sizes[buffer] > 0 or self._is_carried(value))
            fits[buffer] = fits.get(buffer, True) and is_alike and is_whole and not operand.targets
        return tuple(buffer for buffer, does_fit in fits.items() if does_fit)

    def _is_carried(self, value: Value) -> bool:
        """Is it an argument of a loop, or one that a result will replace?"""
        is_home = bool(value.uses) and value.uses[-1].access.pin is Pin.ALWAYS
        return value.op is None and value.block is self._block and (is_home or self._block.region.op is not None)

    def _place(self, piece: Value, destination: Value, is_whole: bool) -> None:
        """The piece can be computed in its destination only after the accesses to that which it now follows."""
        buffer, whole = self._buffer(piece), self._buffer(destination)
        maker = self._makers.get(buffer, -1)
        if maker < 0 or buffer == whole or self._estimate.out_of_place is not None:
            return
        task = self.graph.tasks[maker]
        earlier = [self._last_write.get(whole, -1), *self._reads[whole]]
        task.after.update(other for other in earlier if 0 <= other < maker)
        is_elsewhere = is_whole and not self.graph.sizes[whole]
        if is_elsewhere and max(earlier) <= maker and piece not in self._parts:
            self.graph.sizes[buffer] = 0
            task.makes[self._slots[buffer]] = Made(buffer)

    def _keep_for_other_blocks(self) -> None:
        kept = (value for value in self._definers if any(use.op.time > self._block.end for use in value.uses))
        self.graph.tasks[-1].uses.update(buffer for value in kept if (buffer := self._buffers[value]) in self._makers)


def _one_by_one(block: Block) -> list[list[Op]]:
    """The model lacks a terminator that passes no tensor."""
    groups = [[op] for op in block.ops]
    return groups if groups and block.ops[-1].control in (Control.JUMP, Control.RETURN) else [*groups, []]


def _only_names(operand: Operand) -> bool:
    """Does its op make a view of it, or ask for its sizes?"""
    return operand.op.control is Control.PLAIN and not (operand.access.reads or operand.access.escapes)
