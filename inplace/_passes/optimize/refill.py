"""Fill again instead of copying a tensor whose elements are all one scalar.

zero = fill(0, e)                       a = matmul(..., outs fill(0, empty))
a = matmul(..., outs zero)       =>     b = matmul(..., outs fill(0, empty))
b = matmul(..., outs zero)
"""

from __future__ import annotations

from inplace._analysis.aliasing.placement import reaching_writes
from inplace._analysis.graph.flow import outermost_loop
from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Control, Link, Op, Operand, Pin, Storage, Value
from inplace._mlir import ir
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import definer_hints, is_empty, is_reshaped_empty, is_view
from inplace._registry import hints_of

_NOTE = "refill: it gets a fill of its own instead of a copy"
_MAX_VIEWS = 8  # between a fill and its user


def refill(editor: Editor) -> None:
    """Before any decision, since a shared fill that is not copied still takes up memory all the while."""
    for function in editor.open_functions:
        written = reaching_writes(function)
        for value in function.values:
            if (
                value not in editor.exposure.fixed
                and (filler := _filler(value))
                and (_is_constant(filler) or not _is_tiled(value))
            ):
                users = [use for use in value.uses if _would_consume(use, written)]
                if users and _can_be_consumed(value, filler, users[-1]):
                    users.pop()
                for use in users:
                    _refill(editor, use, filler)


def refill_copied(decisions: Decisions, editor: Editor) -> None:
    """After the decisions, for what only they show, such as a callee that writes its argument."""
    for function in editor.open_functions:
        for operand in filter(decisions.is_copied, function.operands):
            if operand.index >= 0 and operand.value not in editor.exposure.elsewhere and (op := _filler(operand.value)):
                _refill(editor, operand, op)


def _filler(value: Value) -> Op | None:
    """The op that gave all the elements one scalar, if there is one."""
    if value.shape is None:
        return None
    for _ in range(_MAX_VIEWS):
        if value.op is not None and (splat := definer_hints(value).splat):
            return None if splat(value.op.handle) is None else value.op
        source = value.sources[0] if len(value.sources) == 1 else None
        if source is None or not is_view(source) or source.access.link is Link.ANY:
            return None
        if source.value.type.element != value.type.element:
            return None
        value = source.value
    return None


def _is_constant(filler: Op) -> bool:
    return filler.results[0].storage is Storage.READ_ONLY


def _destination(filler: Op) -> Operand | None:
    """A fill has one; a splat or a constant does not."""
    return next(iter(filler.results[0].sources), None)


def _is_tiled(value: Value) -> bool:
    """A slice may be updated and inserted back, which is free only while it and its source stay together."""
    return any(hints_of(operand.op.name).is_slice for operand in (*value.sources, *value.uses))


def _would_consume(use: Operand, written: set[Value]) -> bool:
    """Would it overwrite the value, or copy it?"""
    op = use.op
    if not use.needs or use.access.pin is not Pin.FREE or use.index < 0 or op.model.stays_on_tensors:
        return False
    hints = hints_of(op.name)
    if hints.concatenates or hints.pads or any(other.access.copies == use.index for other in op.operands[:2]):
        return True
    starts_loop = op.control in (Control.LOOP, Control.PARALLEL) and use.targets[0] in written
    return use.access.writes or starts_loop


def _can_be_consumed(value: Value, filler: Op, last: Operand) -> bool:
    """May the last user have the original? It does where that is no waste of memory, or saves a buffer."""
    if value.op is not filler or _is_constant(filler) or outermost_loop(last.op.block, value.time):
        return False
    if (destination := _destination(filler)) is None:
        return len(value.uses) == 1 and bool(last.targets)
    target = destination.value
    return len(value.uses) == 1 or not (is_empty(target) or is_reshaped_empty(target))


def _refill(editor: Editor, use: Operand, filler: Op) -> None:
    build, like, destination = editor.before(use.op), use.value, _destination(filler)
    if like.op is filler and destination is not None:
        like = destination.value  # its sizes may be known without keeping the old fill
    target = editor.empty(like)
    if destination is not None:
        fill = filler.handle.clone(ip=build.point).operation
        fill.operands[destination.index] = target
        fill.result.set_type(target.type)
    else:
        splat = hints_of(filler.name).splat
        scalar = splat(filler.handle) if splat else None
        fill = build.fill(build.constant(scalar) if isinstance(scalar, ir.Attribute) else scalar, target)
    editor.note(fill, _NOTE)
    editor.redirect(use, fill.result, _NOTE)
