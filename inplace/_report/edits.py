"""Changes that a user could make to the text, made to a module parsed from it. Each says what it did."""

from __future__ import annotations

from collections.abc import Iterator

from inplace._analysis.model.program import Function, Op, Value
from inplace._analysis.model.reasons import Conflict
from inplace._errors import file_position
from inplace._mlir import ir
from inplace._mlir.walk import nested_ops
from inplace._report.listing import Listing

_PURE = ("arith.", "math.", "index.", "complex.", "tensor.", "linalg.", "vector.", "affine.apply", "affine.m", "scf.")
_IMPURE = ("vector.print", "scf.while")  # a loop that never ends has an effect too
_MAX_MOVED = 8  # more is no advice that anyone would follow


class Editor:
    def __init__(self, module: ir.Module, listing: Listing) -> None:
        self._listing = listing
        self._ops: dict[int, ir.Operation] = {}
        for op in nested_ops(module.operation)[1:]:
            if position := file_position(op.location):
                self._ops.setdefault(listing.offset_at(*position[1:]), op)

    def _find(self, part: Op | Function) -> ir.Operation | None:
        op = self._ops.get(self._listing.offset(part))
        return op if op is not None and op.name == part.handle.name else None

    def make_writable(self, value: Value) -> str | None:
        name = self._listing.name_of(value)
        if value.op and value.op.name == "bufferization.to_tensor" and (op := self._find(value.op)) is not None:
            op.attributes["restrict"] = op.attributes["writable"] = ir.UnitAttr.get()
            return f"if nothing else uses the buffer of {name}, add `restrict writable` to its to_tensor"
        function = self._listing.function_of(value)
        op = self._find(function) if value in function.arguments else None
        if op is None or "arg_attrs" not in op.attributes:
            return None
        entries = [{named.name: named.attr for named in entry} for entry in op.attributes["arg_attrs"]]
        entries[value.index]["bufferization.writable"] = ir.BoolAttr.get(True)
        op.attributes["arg_attrs"] = ir.ArrayAttr.get(list(map(ir.DictAttr.get, entries)))
        return f"if callers can spare its contents, mark {name} `bufferization.writable = true`"

    def move_reads(self, conflict: Conflict) -> str | None:
        """Put the read, and the value's other late reads, before the write, with all that they need."""
        write, read = self._find(conflict.write.op), self._find(conflict.read.op)
        uses = conflict.read.value.uses
        if write is None or read is None or len(uses) > _MAX_MOVED * _MAX_MOVED:
            return None
        anchor = next((op for op in _ancestors(write) if _within(op.block, read) is not None), None)
        if anchor is None:
            return None
        # A view reads nothing itself: the ops that use it must move too.
        readers: list[ir.Operation | None] = []
        pending = [use for use in uses if use.needs and use is not conflict.write]
        while pending and len(readers) <= _MAX_MOVED * _MAX_MOVED:
            use = pending.pop()
            readers.append(self._find(use.op))
            if not use.access.writes and use.op.results and conflict.write.value not in use.targets:
                pending += [later for target in use.targets for later in target.uses if later.needs]
        moved = _with_needs([op for op in readers if op is not None], anchor)
        if not moved:
            return None
        for op in moved:
            op.move_before(anchor)
        lines = list(dict.fromkeys(str(_line(op)) for op in moved))
        which = f"line {lines[0]}" if len(lines) == 1 else f"lines {', '.join(lines[:-1])} and {lines[-1]}"
        return f"move {which} above line {_line(anchor)}"


def _with_needs(readers: list[ir.Operation], anchor: ir.Operation) -> list[ir.Operation] | None:
    """The ops after `anchor` that must move for the readers to, in order; None if one of them cannot."""
    block, moved = anchor.block, list[ir.Operation]()
    pending = [op for op in (_within(block, reader) for reader in readers) if op is not None and op != anchor]
    while pending:
        op = pending.pop()
        if op in moved or op.is_before_in_block(anchor):
            continue
        inside = nested_ops(op)
        if op == anchor or len(moved) == _MAX_MOVED or not len(op.results) or not all(map(_is_pure, inside)):
            return None
        moved.append(op)
        for value in (value for user in inside for value in user.operands):
            if isinstance(value, ir.OpResult) and value.owner.operation.block == block:
                pending.append(value.owner.operation)
    return sorted(moved, key=lambda op: sum(other != op and other.is_before_in_block(op) for other in moved))


def _is_pure(op: ir.Operation) -> bool:
    on_buffers = any(isinstance(value.type, ir.MemRefType | ir.UnrankedMemRefType) for value in op.operands)
    return op.name.startswith(_PURE) and op.name not in _IMPURE and not on_buffers


def _ancestors(op: ir.Operation) -> Iterator[ir.Operation]:
    while op.parent is not None:
        yield op
        op = op.parent


def _within(block: ir.Block, op: ir.Operation) -> ir.Operation | None:
    """The op of `block` that is or holds `op`."""
    return next((ancestor for ancestor in _ancestors(op) if ancestor.block == block), None)


def _line(op: ir.Operation) -> int:
    position = file_position(op.location)
    return position[1] if position else 0
