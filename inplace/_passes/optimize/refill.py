"""Fill again instead of copying a tensor whose elements are all one scalar. Likewise, broadcast again.

zero = fill(0, e)                       a = matmul(..., outs fill(0, empty))
a = matmul(..., outs zero)       =>     b = matmul(..., outs fill(0, empty))
b = matmul(..., outs zero)
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

from inplace._analysis.aliasing.placement import reaching_writes
from inplace._analysis.graph.flow import outermost_loop
from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Control, Link, Op, Operand, Pin, Storage, Value, viewed
from inplace._mlir import ir
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import (
    definer_hints,
    is_assembly,
    is_empty,
    is_reshaped_empty,
    is_sink,
    is_view,
    source_of,
)
from inplace._passes.optimize.spreads import only_spreads, run_again
from inplace._registry import hints_of

_NOTE = "refill: it gets a fill of its own instead of a copy"
_MAX_VIEWS = 8  # between a fill and its user


def refill(editor: Editor) -> None:
    """Before any decision, since a shared fill that is not copied still takes up memory all the while."""
    for function in editor.open_functions:
        written = reaching_writes(function)
        consumers = cache(partial(_consumers, written))
        for value in function.values:
            users = [] if value in editor.exposure.fixed else consumers(value)[:]
            if users and (filler := _filler(editor, value)) and not _is_tiled(value, filler, consumers):
                if _can_be_consumed(value, filler, users[-1]):
                    users.pop()
                for use in users:
                    _refill(editor, use, filler)


def refill_if_shared(editor: Editor, use: Operand) -> bool:
    """Tells whether this one use got a fill of its own."""
    is_shared = len(use.value.uses) > 1 or use.value.storage is Storage.READ_ONLY
    filler = _filler(editor, use.value) if use.needs and is_shared else None
    if filler is not None:
        _refill(editor, use, filler)
    return filler is not None


def refill_copied(decisions: Decisions, editor: Editor) -> None:
    """After the decisions, for what only they show, such as a callee that writes its argument."""
    for function in editor.open_functions:
        for operand in filter(decisions.is_copied, function.operands):
            may_move = operand.index >= 0 and operand.value not in editor.exposure.elsewhere
            if may_move and (filler := _filler(editor, operand.value)):
                _refill(editor, operand, filler)


def _filler(editor: Editor, value: Value) -> Op | None:
    """The op that gave all the elements one scalar, or that is as cheap to run again as to copy."""
    if value.shape is None:
        return None
    is_whole = True
    for _ in range(_MAX_VIEWS):
        if value.op is not None and (splat := definer_hints(value).splat):
            return None if splat(value.op.handle) is None else value.op
        source = value.sources[0] if len(value.sources) == 1 else None
        if source is None or not is_view(source):
            return value.op if is_whole and only_spreads(editor, value) else None
        if source.access.link is Link.ANY or source.value.type.element != value.type.element:
            return None
        is_whole &= definer_hints(value).inverse is not None
        value = source.value
    return None


def _is_constant(filler: Op) -> bool:
    return filler.results[0].storage is Storage.READ_ONLY


def _destination(filler: Op) -> Operand | None:
    """A fill has one; a splat or a constant does not."""
    return source_of(filler.results[0])


def _is_tiled(value: Value, filler: Op, consumers: Callable[[Value], list[Operand]]) -> bool:
    """A slice may be updated and inserted back, which is free only while it and its source stay together."""
    if _is_constant(filler):
        return False
    views = (operand for operand in (*value.sources, *value.uses) if hints_of(operand.op.name).slices)
    return any(consumers(view.value) and consumers(view.targets[0]) for view in views)


def _consumers(written: set[Value], value: Value) -> list[Operand]:
    return [use for use in value.uses if _would_consume(use, written)]


def _would_consume(use: Operand, written: set[Value]) -> bool:
    """Would it overwrite the value, or copy it?"""
    op = use.op
    if not use.needs or use.access.pin is not Pin.FREE or use.index < 0 or op.model.stays_on_tensors:
        return False
    if is_assembly(op) or is_sink(use):
        return True
    starts_loop = op.control in (Control.LOOP, Control.PARALLEL) and use.targets[0] in written
    return use.access.writes or starts_loop or (op.control is Control.LOOP and _is_accumulator(use.targets[0]))


def _is_accumulator(argument: Value) -> bool:
    """Could the loop update it elementwise, if it were the loop's own? It passes a new tensor in its place."""
    reader = argument.uses[-1] if argument.uses else None
    if reader is None or reader.access.lockstep is None or any(s.value is argument for s in argument.sources):
        return False
    outputs = (operand for operand in reader.op.operands if operand.targets and is_empty(operand.value))
    return any(output.access.lockstep == reader.access.lockstep for output in outputs)


def _can_be_consumed(value: Value, filler: Op, last: Operand) -> bool:
    """May the last user have the original? It does where that is no waste of memory, or saves a buffer."""
    if _is_constant(filler) or outermost_loop(last.op.block, filler.results[0].time):
        return False
    if value.op is not filler:
        return not hints_of(filler.name).splat and all(len(shown.uses) == 1 for shown in viewed(value))
    if any(operand.access.reads for operand in filler.operands):  # a broadcast is not run again to save memory alone
        return last is value.uses[-1]
    if (destination := _destination(filler)) is None:
        return len(value.uses) == 1 and bool(last.targets)
    target = destination.value
    return len(value.uses) == 1 or not (is_empty(target) or is_reshaped_empty(target))


def _refill(editor: Editor, use: Operand, filler: Op) -> None:
    if not hints_of(filler.name).splat:
        editor.redirect(use, run_again(editor, use, _NOTE), _NOTE)
        return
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
