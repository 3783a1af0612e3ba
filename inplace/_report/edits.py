"""Changes that a user could make to the text, made to a copy of its module. Each says what it did."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count

from inplace._analysis.model.program import Function, Op, Value
from inplace._analysis.model.reasons import Conflict
from inplace._errors import file_position
from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.identity import address
from inplace._mlir.live import copy_of
from inplace._mlir.motion import MayMove, Mover
from inplace._mlir.rebuilding import entries, spelled_entries
from inplace._mlir.types import is_memref
from inplace._mlir.walk import nested_ops
from inplace._passes.optimize.barriers import Barriers
from inplace._passes.optimize.exposure import Exposure
from inplace._passes.optimize.move_reads import late_readers, plan_hoist
from inplace._registry import traits_of
from inplace._report.listing import Listing

_MAX_MOVED = 8  # more is no advice that anyone would follow


class _Planner(Mover):
    """It keeps track of where the ops would be, and leaves them where they are."""

    def __init__(self, ops: Sequence[ir.Operation]) -> None:
        super().__init__(ops)
        self.moves: list[tuple[ir.Operation, ir.Operation]] = []

    def move(self, op: ir.Operation, successor: ir.Operation) -> None:
        self.moves.append((op, successor))
        self.adopt([op], successor)

    def plan_hoist(
        self, ops: Iterable[ir.Operation], limit: ir.Operation, may_move: MayMove
    ) -> list[ir.Operation] | None:
        asked = count(1)
        return super().plan_hoist(ops, limit, lambda op: next(asked) <= _MAX_MOVED and may_move(op))


class TextEdits:
    """They are planned on `module`, which is the run's own or one that may be analyzed, and made to a copy of it."""

    def __init__(self, module: ir.Module, listing: Listing) -> None:
        self._module, self._listing = module, listing
        self._is_decided = module is listing.run.module
        self._writable: dict[ir.Operation, list[int]] = {}  # to_tensor ops, and functions with some of their arguments
        self._planner: _Planner | None = None
        self._ops: dict[int, ir.Operation] = {}
        for op in () if self._is_decided else nested_ops(module.operation)[1:]:
            if position := file_position(op.location):
                self._ops.setdefault(listing.offset_at(*position[1:]), op)

    def edited(self) -> ir.Module:
        copy = copy_of(self._module)
        twins = dict(zip(map(address, nested_ops(self._module.operation)), nested_ops(copy.operation), strict=True))
        for op, successor in self._planner.moves if self._planner else ():
            twins[address(op)].move_before(twins[address(successor)])
        for op, positions in self._writable.items():
            _make_writable(twins[address(op)], positions)
        return copy

    def _find(self, part: Op | Function) -> ir.Operation | None:
        op = part.handle if self._is_decided else self._ops.get(self._listing.offset(part))
        return op if op is not None and op.name == part.handle.name else None

    def make_writable(self, value: Value) -> str | None:
        name = self._listing.name_of(value)
        if value.op and _views_memref(value.op) and (op := self._find(value.op)) is not None:
            self._writable[op] = []
            return f"if nothing else uses the buffer of {name}, add `restrict writable` to its to_tensor"
        function = self._listing.function_of(value)
        op = self._find(function) if value in function.arguments else None
        if op is None or "arg_attrs" not in op.attributes:
            return None
        self._writable.setdefault(op, []).append(value.index)
        return f"if callers can spare its contents, mark {name} `bufferization.writable = true`"

    def move_reads(self, conflict: Conflict) -> str | None:
        """Put the late reads of the value before the write, with all that they need, as `--optimize` would."""
        ops = [self._find(op) for op in late_readers(conflict)]
        found = [op for op in ops if op is not None]
        if not found or len(found) < len(ops) or any(op.block != found[0].block for op in found):
            return None
        write, *readers = found
        moved = plan_hoist(self._barriers, write, readers)
        if not moved:
            return None
        for op in moved:
            self._barriers.mover.move(op, write)
        lines = list(dict.fromkeys(str(_line(op)) for op in moved))
        which = f"line {lines[0]}" if len(lines) == 1 else f"lines {', '.join(lines[:-1])} and {lines[-1]}"
        return f"move {which} above line {_line(write)}"

    @cached_property
    def _barriers(self) -> Barriers:
        as_written = self._listing.options.model_copy(update={"optimize": False, "prove": False})
        reader = (self._listing.run if self._is_decided else self._listing.decide(self._module, as_written)).reader
        barriers = Barriers(reader, Exposure(reader))
        barriers.mover = self._planner = _Planner(nested_ops(reader.root))
        return barriers


def _make_writable(op: ir.Operation, arguments: list[int]) -> None:
    if not arguments:
        op.attributes["restrict"] = op.attributes["writable"] = ir.UnitAttr.get()
        return
    given = entries(op, "arg_attrs", 0)
    for index in arguments:
        given[index]["bufferization.writable"] = ir.BoolAttr.get(True)
    op.attributes["arg_attrs"] = spelled_entries(given)


def _views_memref(op: Op) -> bool:
    return traits_of(op.name).is_bridge and any(is_memref(value.type) for value in operands_of(op.handle))


def _line(op: ir.Operation) -> int:
    position = file_position(op.location)
    return position[1] if position else 0
