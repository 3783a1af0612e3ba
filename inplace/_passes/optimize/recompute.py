"""Compute a cheap value again where it is needed, instead of holding it through the peak.

square = x * x                       square = x * x
... forward(square)        =>        ... forward(square)
... backward(x, square)              ... backward(x, x * x)

The same op on the same operands gives the same bits. It costs one more pass over memory.
"""

from __future__ import annotations

from collections.abc import Container, Iterator
from functools import cache, partial
from itertools import pairwise

from inplace._analysis.model.program import Control, Function, Op, Operand, Value, viewed, viewed_root
from inplace._analysis.scheduling.gaps import Gap, choose_gaps
from inplace._analysis.scheduling.tasks import Estimate
from inplace._mlir import ir
from inplace._mlir.walk import nested_ops
from inplace._passes.optimize.barriers import only_computes
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import is_empty, is_overwritten, is_view, source_of
from inplace._passes.optimize.read_through import may_read_later

_NOTE = "recompute: it runs again, so that its result is not held through the peak"
_MAX_OPS = 5  # an op, its terminator, and three that compute an element
_MAX_USES = 32
_SMALL = 8  # an input that is this many times smaller may be held in the result's place


def recompute(editor: Editor, functions: Container[Function], estimate: Estimate) -> set[Function]:
    """Gives the functions that changed. The estimate has measured them all."""
    changed = set()
    for block, live in estimate.profiles.items():
        if (function := editor.reader.functions[block.region]) in functions and max(live):
            slots = {op: slot for slot, op in enumerate(block.ops)}
            values = (op.results[0] for op in block.ops if _is_made_anew(op))
            gaps = {gap: value for value in values if (gap := _gap(value, slots, estimate))}
            for gap in choose_gaps(live, list(gaps), cache(partial(_may_run_again, editor, gaps))):
                _make_again(editor, gaps[gap], block.ops[gap.end])
                changed.add(function)
    return changed


def _is_made_anew(op: Op) -> bool:
    """Does it write each element of a new tensor once?"""
    output = source_of(op.results[0]) if len(op.results) == 1 and not op.regions else None
    return (
        output is not None and output.access.lockstep is not None and is_overwritten(output) and is_empty(output.value)
    )


def _may_run_again(editor: Editor, values: dict[Gap, Value], gap: Gap) -> bool:
    """Is the op cheap, and can it read its inputs at the end of the gap?"""
    value = values[gap]
    op, user = value.op, value.block.ops[gap.end]
    assert op is not None
    if value in editor.exposure.fixed or op.model.stays_on_tensors:
        return False
    is_cheap = len(nested_ops(op.handle)) <= _MAX_OPS and only_computes(op.handle)
    inputs = (operand.value for operand in op.operands if not operand.targets)
    return is_cheap and all(may_read_later(editor, each, op, user, user.time, value.size // _SMALL) for each in inputs)


def _gap(value: Value, slots: dict[Op, int], estimate: Estimate) -> Gap | None:
    """Its longest time between two uses, if all just read it."""
    op, reads = value.op, list(_reads(value))
    assert op is not None
    if not 0 < len(reads) <= _MAX_USES or any(
        use.targets or use.op.control is not Control.PLAIN or use.op not in slots for use in reads
    ):
        return None
    times = sorted([slots[op], *(slots[use.op] for use in reads)])
    last, end = max(pairwise(times), key=lambda pair: pair[1] - pair[0])
    inputs = frozenset(viewed_root(operand.value) for operand in op.operands if not operand.targets)
    return Gap(last + 1, end, estimate.size(value), value, inputs) if last + 1 < end else None


def _reads(value: Value) -> Iterator[Operand]:
    pending = list(value.uses)
    while pending:
        if is_view(use := pending.pop()) and use.op.block is value.block:
            pending += use.targets[0].uses
        else:
            yield use


def _make_again(editor: Editor, value: Value, first_user: Op) -> None:
    output = source_of(value)
    assert output is not None
    editor.before(first_user)
    copies = {value: _clone(editor, output, editor.empty(output.value))}
    editor.note(copies[value].owner.operation, _NOTE)
    for use in sorted(_reads(value), key=lambda use: use.op.time):
        if use.op.time >= first_user.time:
            editor.before(use.op)
            for shown in reversed(list(viewed(use.value))):
                if shown not in copies:
                    copies[shown] = _clone(editor, shown.sources[0], copies[shown.sources[0].value])
            editor.redirect(use, copies[use.value], _NOTE)
    editor.discard(value, is_recomputed=True)


def _clone(editor: Editor, operand: Operand, value: ir.Value) -> ir.Value:
    """The operand's op once more, on another tensor."""
    clone = operand.op.handle.clone(ip=editor.build.point).operation
    clone.operands[operand.index] = value
    return clone.result
