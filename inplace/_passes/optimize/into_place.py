"""Compute a value straight into the place where it is going, so that putting it there copies nothing.

    x = f(outs empty)                 =>     x = f(outs extract_slice t[w])
    insert_slice x into t[w]                 insert_slice x into t[w]

Ops are visited last first, and callers before callees, so a destination is in its own place before anything
is computed in it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from inplace._analysis.graph.graphs import components
from inplace._analysis.model.program import Control, Op, Operand, Value
from inplace._analysis.model.windows import Window, are_disjoint
from inplace._mlir import ir
from inplace._mlir.builder import Box, constant_of, operands_of
from inplace._mlir.motion import Position
from inplace._passes.optimize.assemble import Assembler
from inplace._passes.optimize.barriers import TOP, may_trap
from inplace._passes.optimize.chains import NOTE, Chain, Chains, Start
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import (
    Carried,
    carried_by,
    home_of,
    is_assembly,
    is_homecoming,
    is_view,
    reads_of,
    slice_behind,
    source_of,
)
from inplace._passes.optimize.stores import Store, Stores
from inplace._registry import hints_of

_MAX_READERS = 32  # of a destination, looked at to see when it is free


def compute_into_place(editor: Editor, is_chosen: Callable[[Op], bool] = lambda op: True) -> None:
    sinks = [op for op in editor.ops() if _is_sink(op) and is_chosen(op)]
    if sinks:
        calls = {function: [call.callee for call in function.calls if call.callee] for function in editor.functions}
        ranks = {function: rank for rank, group in enumerate(components(calls)) for function in group}
        _Placer(editor).place(sorted(sinks, key=lambda op: ranks[editor.function_of(op)]))


def _is_sink(op: Op) -> bool:
    hints = hints_of(op.name)
    return bool(op.operands) and bool(hints.inserts_at or hints.materializes or hints.stores_to or is_assembly(op))


class _Placer:
    def __init__(self, editor: Editor) -> None:
        self._editor, self._chains, self._stores = editor, Chains(editor), Stores(editor)
        self._assembler = Assembler(editor, self._chains)
        self._first_inserts: dict[Value, Op] = {}  # of each chain of inserts, by the later results
        self._at_home: list[Carried] = []  # the tensors of loops that start in the home of a result

    def place(self, sinks: list[Op]) -> None:
        for op in sinks:
            if op.results and hints_of(op.name).inserts_at:
                self._first_inserts[op.results[0]] = self._first_inserts.get(op.operands[1].value, op)
        for op in reversed(sinks):
            if is_assembly(op):
                self._assembler.assemble(op)
            elif not (chain := self._chains.find(op.operands[0])).starts:
                self._keep_at_home(chain, None)
            elif inserts_at := hints_of(op.name).inserts_at:
                self._insert(chain, inserts_at(op.handle))
            elif op.results:
                self._materialize_in_tensor(chain)
            elif store := self._stores.find(op):
                self._store(chain, store)
        while self._at_home:
            self._carry(self._at_home.pop())
        self._chains.finish()

    def _insert(self, chain: Chain, box: Box) -> None:
        editor, op = self._editor, chain.last.op
        if _may_repeat_elements(box):
            return
        destination = op.operands[1]
        dynamic, floor = operands_of(op.handle, 2), self._floor(destination)
        if may_trap(op.handle):
            floor = max(floor, editor.barriers.last_exit(op.handle))
        starts = self._insert_starts(chain, destination, floor)
        # The window is the same in every version of the destination, so an earlier one will do.
        wholes = op.handle.operands[1], self._first_inserts.get(destination.value, op).handle.operands[1]
        for start, whole in self._reachable(chain, starts, wholes, dynamic):
            build, type_ = editor.before(start.op), chain.last.value.type.mlir
            window = self._slice_in_arms(start, destination) or build.extract_slice(whole, box, type_)
            self._begin(chain, start, window, floor)
            return

    def _insert_starts(self, chain: Chain, destination: Operand, floor: Position) -> list[Start]:
        """A value that is computed in its window already gains only if the inputs of its op move there too."""
        starts, reads = (
            self._chains.starts_after(chain, floor),
            _reads(destination.value, destination.window, destination.op),
        )
        if self._own_slice(chain.last, destination) is None:
            return _after_reads(starts, reads) or starts[-1:]
        first_input = next((k for k, link in enumerate(chain.links) if not isinstance(link, Op)), len(chain.links))
        return _after_reads([start for start in starts if start.links > first_input], reads)

    def _reachable(
        self, chain: Chain, starts: list[Start], wholes: tuple[ir.Value, ...], indices: list[ir.Value]
    ) -> Iterator[tuple[Start, ir.Value]]:
        """The starts before which the window can be known. Failing that, the last op goes down to where it is."""
        editor = self._editor
        yield from ((s, whole) for s in starts for whole in wholes if editor.hoist([whole, *indices], s.op))
        is_last = starts and starts[-1] is chain.starts[-1] and starts[-1].op.control is Control.PLAIN
        if is_last and starts[-1].op is starts[-1].result.op and editor.sink(starts[-1].op, [wholes[0], *indices]):
            yield starts[-1], wholes[0]

    def _own_slice(self, use: Operand, destination: Operand) -> Value | None:
        """The slice in which the value is computed, if that is just the window where it goes."""
        behind = slice_behind(use)
        if behind is None:
            return None
        (view,) = behind.value.sources
        boxes = [operand.window and operand.window.box for operand in (view, destination)]
        is_same = boxes[0] == boxes[1] and self._first_version(view.value) is self._first_version(destination.value)
        return behind.value if is_same else None

    def _first_version(self, value: Value) -> Value:
        first = self._first_inserts.get(value)
        return value if first is None else first.operands[1].value

    def _slice_in_arms(self, start: Start, destination: Operand) -> ir.Value | None:
        """If an arm passes on the old contents of the window, the others work in that very slice."""
        slices = (self._own_slice(arm.last, destination) for arm in start.inner if not start.links and start.op.regions)
        fitting = (s for s in slices if s and s.time < start.op.time and s.type is start.result.type)
        return next((found.handle for found in fitting), None)

    def _materialize_in_tensor(self, chain: Chain) -> None:
        editor, op = self._editor, chain.last.op
        target, floor = op.handle.operands[1], self._floor(op.operands[1])
        if target.type != chain.last.value.type.mlir:
            return
        if not self._is_sure_to_fit(chain):  # the sizes are sure to agree only if the op is reached
            floor = max(floor, editor.barriers.last_exit(op.handle))
        starts = self._chains.starts_after(chain, floor)
        for start in _after_reads(starts, _reads(op.operands[1].value, None, op)) or starts[-1:]:
            if editor.hoist([target], start.op):
                editor.before(start.op)
                self._begin(chain, start, target, floor)
                if start.destination and not any(isinstance(link, Op) for link in chain.links[: start.links]):
                    editor.read_in_step(start.destination, op.operands[1].value, NOTE)
                self._keep_at_home(chain, start)
                return

    def _keep_at_home(self, chain: Chain, start: Start | None) -> None:
        """Note the loops on a chain that starts in a home, or that was given one."""
        if (home := home_of(chain.last)) is not None and (start or chain.values[-1:] == [home]):
            reads = reads_of(home)
            for value in chain.values:
                if (carried := carried_by(value)) and carried.init.op.time > (start.op.time if start else 0):
                    late = [read for read in reads if read.op.time >= carried.init.op.time and read is not chain.last]
                    self._at_home += [carried] if late in ([], [carried.init]) else []

    def _carry(self, carried: Carried) -> None:
        """Compute what a loop yields in the argument that it replaces, once the old contents have been read."""
        _, argument, yielded = carried
        shapes = self._editor.shapes(self._editor.function_of(yielded.op))
        if shapes.key(yielded.value) != shapes.key(argument):
            return
        chain = self._chains.find(yielded)
        plain = [start for start in chain.starts if start.destination and not start.copies]
        if (start := next(iter(_after_reads(plain, reads_of(argument))), None)) is not None:
            self._editor.before(start.op)
            self._begin(chain, start, argument.handle, TOP)
        self._keep_at_home(chain, start)

    def _is_sure_to_fit(self, chain: Chain) -> bool:
        """A caller must size a home by its result. It can if the sizes of the arguments alone tell how."""
        op, value = chain.last.op, chain.last.value
        if value.type.is_static or not is_homecoming(op.operands[1]):
            return bool(value.type.is_static)
        function = self._editor.function_of(op)
        return len(function.returns) == 1 and self._editor.shapes(function).follows_from(value, function.arguments)

    def _store(self, chain: Chain, store: Store) -> None:
        editor, op, load = self._editor, store.op, store.load
        if not self._stores.may_open(store) or not (store.is_alone or _ends_at(chain, op)):
            return
        if load and load.results[0].type is not chain.last.value.type:
            return
        starts = self._chains.starts_after(chain, store.floor)
        for start in _after_reads(starts, _reads(load.results[0], None, op) if load else []):
            if editor.hoist(operands_of(op.handle, 1), start.op):
                editor.before(start.op)
                self._begin(chain, start, self._stores.open(store), store.floor)
                return

    def _floor(self, destination: Operand) -> Position:
        """The position after which the destination may be written."""
        floor, home = self._chains.floor(destination.value), self._editor.exposure.homes.get(destination.value)
        return floor if home is None else max(floor, self._editor.barriers.earliest_write(home, destination.op.handle))

    def _begin(self, chain: Chain, start: Start, target: ir.Value, floor: Position) -> None:
        self._assembler.begin(chain, start, target, floor)
        self._editor.note(chain.last.op.handle, NOTE)


def _may_repeat_elements(box: Box) -> bool:
    """With a stride of 0, the elements of a window are all one, and it cannot hold a value."""
    _, sizes, strides = ([n if isinstance(n, int) else constant_of(n) for n in numbers] for numbers in box)
    return any(not stride and size != 1 for size, stride in zip(sizes, strides, strict=True))


def _ends_at(chain: Chain, store: Op) -> bool:
    """Is nothing that the chain would put in the store's memory used after the store?"""
    sources = [source_of(value) for value in chain.values]
    has_pieces = any(source and source.access.copies is not None for source in sources)
    shown = [*chain.values, *(use.targets[0] for value in chain.values for use in value.uses if is_view(use))]
    is_late = any(use.op.time > store.time for value in shown for use in value.uses)
    return not (is_late or has_pieces or any(start.assembles for start in chain.starts))


def _reads(whole: Value, window: Window | None, before: Op) -> list[Operand]:
    """Of the old contents of the window."""
    reads = []
    for use in whole.uses[-_MAX_READERS:]:
        if not (use.window and window and are_disjoint(use.window, window)):
            reads += reads_of(use.targets[0]) if is_view(use) else [use]
    return [read for read in reads if read.needs and read.op.time < before.time]


def _after_reads(starts: list[Start], reads: list[Operand]) -> list[Start]:
    """The starts that leave the destination alone while its old contents are read."""
    last = max((read.op.time for read in reads), default=0)
    keys = {read.access.lockstep for read in reads if read.op.time == last}
    return [start for start in starts if start.op.time > last or _is_free(start, reads, last, keys)]


def _is_free(start: Start, reads: list[Operand], last: int, keys: set[object]) -> bool:
    """Does it write each element just as it reads it? The arms of a branch each begin after their own reads."""
    if start.op.regions and start.inner and last < start.op.end:
        for arm in start.inner:
            block = arm.last.op.block
            own = [read for read in reads if block.start <= read.op.time <= block.end]
            arm.starts[:] = _after_reads(arm.starts, own) or arm.starts[-1:]
        return True
    key = start.destination and start.destination.access.lockstep
    return start.op.time == last and key is not None and keys == {key}
