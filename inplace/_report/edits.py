"""Changes that a user could make to the text, made to a module parsed from it. Each says what it did."""

from __future__ import annotations

from functools import cached_property

from inplace._analysis.model.program import Function, Op, Value
from inplace._analysis.model.reasons import Conflict
from inplace._errors import file_position
from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.rebuilding import entries, spelled_entries
from inplace._mlir.types import is_memref
from inplace._mlir.walk import nested_ops
from inplace._passes.optimize.barriers import Barriers
from inplace._passes.optimize.exposure import Exposure
from inplace._passes.optimize.move_reads import late_readers, plan_hoist
from inplace._registry import traits_of
from inplace._report.listing import Listing

_MAX_MOVED = 8  # more is no advice that anyone would follow


class TextEdits:
    def __init__(self, module: ir.Module, listing: Listing) -> None:
        self._module, self._listing = module, listing
        self._ops: dict[int, ir.Operation] = {}
        for op in nested_ops(module.operation)[1:]:
            if position := file_position(op.location):
                self._ops.setdefault(listing.offset_at(*position[1:]), op)

    def _find(self, part: Op | Function) -> ir.Operation | None:
        op = self._ops.get(self._listing.offset(part))
        return op if op is not None and op.name == part.handle.name else None

    def make_writable(self, value: Value) -> str | None:
        name = self._listing.name_of(value)
        if value.op and _views_memref(value.op) and (op := self._find(value.op)) is not None:
            op.attributes["restrict"] = op.attributes["writable"] = ir.UnitAttr.get()
            return f"if nothing else uses the buffer of {name}, add `restrict writable` to its to_tensor"
        function = self._listing.function_of(value)
        op = self._find(function) if value in function.arguments else None
        if op is None or "arg_attrs" not in op.attributes:
            return None
        given = entries(op, "arg_attrs", 0)
        given[value.index]["bufferization.writable"] = ir.BoolAttr.get(True)
        op.attributes["arg_attrs"] = spelled_entries(given)
        return f"if callers can spare its contents, mark {name} `bufferization.writable = true`"

    def move_reads(self, conflict: Conflict) -> str | None:
        """Put the late reads of the value before the write, with all that they need, as `--optimize` would."""
        ops = [self._find(op) for op in late_readers(conflict)]
        found = [op for op in ops if op is not None]
        if not found or len(found) < len(ops) or any(op.block != found[0].block for op in found):
            return None
        write, *readers = found
        moved = plan_hoist(self._barriers, write, readers)
        if not 0 < len(moved) <= _MAX_MOVED:
            return None
        for op in moved:
            self._barriers.mover.move(op, write)
        lines = list(dict.fromkeys(str(_line(op)) for op in moved))
        which = f"line {lines[0]}" if len(lines) == 1 else f"lines {', '.join(lines[:-1])} and {lines[-1]}"
        return f"move {which} above line {_line(write)}"

    @cached_property
    def _barriers(self) -> Barriers:
        as_written = self._listing.options.model_copy(update={"optimize": False, "prove": False})
        reader = self._listing.decide(self._module, as_written).reader
        return Barriers(reader, Exposure(reader))


def _views_memref(op: Op) -> bool:
    return traits_of(op.name).is_bridge and any(is_memref(value.type) for value in operands_of(op.handle))


def _line(op: ir.Operation) -> int:
    position = file_position(op.location)
    return position[1] if position else 0
