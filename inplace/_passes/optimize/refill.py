"""Fill again instead of copying a tensor whose elements are all one scalar.

zero = fill(0, e)                       a = matmul(..., outs fill(0, empty))
a = matmul(..., outs zero)       =>     b = matmul(..., outs fill(0, empty))
b = matmul(..., outs zero)
"""

from __future__ import annotations

from inplace._analysis.graph.flow import outermost_loop
from inplace._analysis.liveness.contents import reaching_writes
from inplace._analysis.model.program import Control, Op, Operand, Pin, Value
from inplace._mlir import ir
from inplace._ops import unknown
from inplace._passes.bufferize.globals import contents_of
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.lifetimes import is_empty, is_reshaped_empty, is_view

_NOTE = "refill: it gets a fill of its own instead of a copy"
_COPY_THEIR_SOURCE = ("tensor.concat", "tensor.pad")


def refill(editor: Editor) -> None:
    """Before any decision, since a shared fill that is not copied still takes up memory all the while."""
    for function in editor.functions:
        written = reaching_writes(function)
        for value in function.values:
            if (filler := _filler(value)) and (filler.name == "arith.constant" or not _is_tiled(value)):
                users = [use for use in value.uses if _would_consume(use, written)]
                if users and _can_be_consumed(value, filler, users[-1]):
                    users.pop()
                for use in users:
                    _refill(editor, use, filler)


def refill_copied(editor: Editor) -> None:
    """After the decisions, for what only they show, such as a callee that writes its argument."""
    for function in editor.functions:
        for operand in function.operands:
            if operand.is_copied and operand.index >= 0 and (filler := _filler(operand.value)):
                _refill(editor, operand, filler)


def _filler(value: Value) -> Op | None:
    """The op that gave all the elements one scalar, if there is one."""
    if value.shape is None:
        return None
    for _ in range(8):
        op = value.op
        if op is None or op.model is unknown.MODEL:
            return None
        if op.name == "linalg.fill":
            return op
        if op.name in ("tensor.splat", "arith.constant"):
            constant = contents_of(op.handle) if op.name == "arith.constant" else None
            is_splat = constant is None or (isinstance(constant, ir.DenseElementsAttr) and constant.is_splat)
            return (
                op
                if is_splat and isinstance(value.type.element, ir.IntegerType | ir.FloatType | ir.IndexType)
                else None
            )
        if not (op.name.startswith("tensor.") and len(value.sources) == 1 and is_view(value.sources[0])):
            return None
        value = value.sources[0].value
    return None


def _is_tiled(value: Value) -> bool:
    """A slice may be updated and inserted back, which is free only while it and its source stay together."""
    return any(operand.op.name == "tensor.extract_slice" for operand in (*value.sources, *value.uses))


def _would_consume(use: Operand, written: set[Value]) -> bool:
    """Would it overwrite the value, or copy it?"""
    op = use.op
    if not use.needs or use.access.pin is not Pin.FREE or use.index < 0 or op.model is unknown.MODEL:
        return False
    if op.name in _COPY_THEIR_SOURCE or any(other.access.copies == use.index for other in op.operands[:2]):
        return True
    starts_loop = op.control in (Control.LOOP, Control.PARALLEL) and use.targets[0] in written
    return use.access.writes or starts_loop


def _can_be_consumed(value: Value, filler: Op, last: Operand) -> bool:
    """May the last user have the original? It does where that is no waste of memory, or saves a buffer."""
    if value.op is not filler or filler.name == "arith.constant" or outermost_loop(last.op.block, value.time):
        return False
    if filler.name == "tensor.splat":
        return len(value.uses) == 1 and bool(last.targets)
    target = filler.operands[-1].value
    return len(value.uses) == 1 or not (is_empty(target) or is_reshaped_empty(target))


def _refill(editor: Editor, use: Operand, filler: Op) -> None:
    build, like = editor.before(use.op), use.value
    if like.op is filler and filler.name == "linalg.fill":
        like = filler.operands[-1].value  # its sizes may be known without keeping the old fill
    target = editor.empty(like)
    if filler.name == "linalg.fill":
        fill = filler.handle.clone(ip=build.point).operation
        fill.operands[1] = target
        fill.result.set_type(target.type)
    elif filler.name == "tensor.splat":
        fill = build.fill(filler.handle.operands[0], target)
    else:
        scalar = filler.handle.attributes["value"].get_splat_value()
        fill = build.fill(build.value("arith.constant", [], like.type.element, {"value": scalar}), target)
    editor.note(fill, _NOTE)
    editor.redirect(use, fill.result, _NOTE)
