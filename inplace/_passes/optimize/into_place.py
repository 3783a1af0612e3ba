"""Compute a value straight into the place where it is going, so that putting it there copies nothing.

    x = f(outs empty)                 =>     x = f(outs extract_slice t[w])
    insert_slice x into t[w]                 insert_slice x into t[w]

Ops are visited last first, so a destination is in its own place before anything is computed in it.
"""

from __future__ import annotations

from inplace._analysis.model.program import Op, Operand, Value
from inplace._analysis.model.windows import are_disjoint
from inplace._mlir import ir
from inplace._mlir.builder import Box, constant_of, operands_of
from inplace._mlir.motion import Position
from inplace._passes.optimize.assemble import Assembler
from inplace._passes.optimize.barriers import may_trap
from inplace._passes.optimize.chains import NOTE, Chain, Chains, Start, is_assembly
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import is_view
from inplace._registry import hints_of

_MAX_READERS = 32  # of a destination, looked at to see when it is free


def compute_into_place(editor: Editor) -> None:
    sinks = [
        op for op in editor.ops() if (hints := hints_of(op.name)).inserts_at or hints.materializes or is_assembly(op)
    ]
    if sinks:
        _Placer(editor).place(sinks)


class _Placer:
    def __init__(self, editor: Editor) -> None:
        self._editor, self._chains = editor, Chains(editor)
        self._assembler = Assembler(editor, self._chains)

    def place(self, sinks: list[Op]) -> None:
        first_inserts: dict[Value, Op] = {}  # of each chain of inserts, by the later results
        for op in sinks:
            if op.results and hints_of(op.name).inserts_at:
                first_inserts[op.results[0]] = first_inserts.get(op.operands[1].value, op)
        for op in reversed(sinks):
            if is_assembly(op):
                self._assembler.assemble(op)
                continue
            chain = self._chains.find(op.operands[0])
            if not chain.starts or not self._assembler.can_begin(chain.starts[-1]):
                continue
            if inserts_at := hints_of(op.name).inserts_at:
                self._insert(chain, inserts_at(op.handle), first_inserts.get(op.operands[1].value, op))
            elif op.results:
                self._materialize_in_tensor(chain)
            else:
                self._materialize_in_memref(chain)

    def _insert(self, chain: Chain, box: Box, first_insert: Op) -> None:
        editor, op = self._editor, chain.last.op
        if _may_repeat_elements(box):
            return
        dynamic, floor = operands_of(op.handle, 2), self._floor(op.operands[1])
        if may_trap(op.handle):
            floor = max(floor, editor.barriers.last_exit(op.handle))
        for start in _after_reads(self._chains.starts_after(chain, floor), op.operands[1]):
            # The window is the same in every version of the destination, so an earlier one will do.
            for whole in (op.handle.operands[1], first_insert.handle.operands[1]):
                if editor.hoist([whole, *dynamic], start.op):
                    window = editor.before(start.op).extract_slice(whole, box, chain.last.value.type.mlir)
                    self._begin(chain, start, window, floor)
                    return

    def _materialize_in_tensor(self, chain: Chain) -> None:
        editor, op = self._editor, chain.last.op
        target, floor = op.handle.operands[1], self._floor(op.operands[1])
        if target.type != chain.last.value.type.mlir:
            return
        if not chain.last.value.type.is_static:  # the sizes are sure to agree only if the op is reached
            floor = max(floor, editor.barriers.last_exit(op.handle))
        for start in _after_reads(self._chains.starts_after(chain, floor), op.operands[1]):
            if editor.hoist([target], start.op):
                editor.before(start.op)
                self._begin(chain, start, target, floor)
                return

    def _materialize_in_memref(self, chain: Chain) -> None:
        op, type_ = chain.last.op, chain.last.value.type.mlir
        target = op.handle.operands[1]
        if not _is_only_use_of_argument(op, target) or not target.type.has_rank or target.type.shape != type_.shape:
            return
        floor = self._editor.barriers.earliest_write(target, op.handle)
        if start := next(iter(self._chains.starts_after(chain, floor)), None):
            # The op's `restrict` still tells the engine that other tensors lie elsewhere. But with the new tensor it
            # is no longer true to the letter, so it must not stay in tensor IR that is given back.
            if (options := self._editor.options).emit == "tensor" or options.test_analysis_only:
                del op.handle.attributes["restrict"]
            self._begin(chain, start, self._editor.before(start.op).writable_tensor(target, type_), floor)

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


def _is_only_use_of_argument(op: Op, memref: ir.Value) -> bool:
    """Then `restrict` can go to a to_tensor, which runs once and gives the only tensor in that memory."""
    is_argument = isinstance(memref, ir.BlockArgument) and op.block.region.op is None and not op.block.loops
    return is_argument and "restrict" in op.handle.attributes and len(list(memref.uses)) == 1


def _after_reads(starts: list[Start], destination: Operand) -> list[Start]:
    """The starts that leave the destination alone while its old contents are read; failing that, the last."""
    reads = []
    for use in destination.value.uses[-_MAX_READERS:]:
        if not (use.window and destination.window and are_disjoint(use.window, destination.window)):
            reads += use.targets[0].uses[-_MAX_READERS:] if is_view(use) else [use]
    reads = [read for read in reads if read.needs and read.op.time < destination.op.time]
    last = max((read.op.time for read in reads), default=0)
    keys = {read.access.lockstep for read in reads if read.op.time == last}
    free = [start for start in starts if start.op.time > last or (start.op.time == last and _in_lockstep(start, keys))]
    return free or starts[-1:]


def _in_lockstep(start: Start, keys: set[object]) -> bool:
    """Does it write each element just as it reads it?"""
    key = start.destination and start.destination.access.lockstep
    return key is not None and keys == {key}
