"""Small questions about one operand or value, which several rewrites ask."""

from __future__ import annotations

from inplace._analysis.model.program import Control, Op, Operand, Pin, Storage, Value
from inplace._registry import Hints, hints_of

_NO_HINTS = Hints()


def definer_hints(value: Value) -> Hints:
    """Of the op that defines the value, unless that op stays on tensors."""
    return _NO_HINTS if value.op is None or value.op.model.stays_on_tensors else hints_of(value.op.name)


def is_view(operand: Operand) -> bool:
    """Does its one target just show the operand's elements?"""
    op = operand.op
    is_plain = op.control is Control.PLAIN and not op.model.stays_on_tensors and not operand.access.writes
    return is_plain and operand.index >= 0 and len(operand.targets) == 1 and len(operand.targets[0].sources) == 1


def is_overwritten(operand: Operand) -> bool:
    """Does the op compute all of it anew, without reading it?"""
    access = operand.access
    is_computed = access.overwrites and access.copies is None and access.pin is Pin.FREE
    return is_computed and operand.window is None and not (access.reads or access.keeps)


def is_empty(value: Value) -> bool:
    return value.storage is Storage.EMPTY and definer_hints(value).is_empty


def is_reshaped_empty(value: Value) -> bool:
    is_reshape = definer_hints(value).inverse is not None
    return is_reshape and value.type.is_static and bool(value.sources) and is_empty(value.sources[0].value)


def concat_axis(op: Op) -> int:
    axis_of = hints_of(op.name).concatenates
    assert axis_of is not None
    return axis_of(op.handle)
