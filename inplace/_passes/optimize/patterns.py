"""Small questions about one operand or value, which several rewrites ask."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from inplace._analysis.model.program import Control, Link, Op, Operand, Pin, Storage, Value
from inplace._mlir.builder import constant_of
from inplace._passes.homes import AT_HOME
from inplace._registry import Hints, Padding, hints_of

_NO_HINTS = Hints()
_MAX_READS = 32  # of one value, looked at to see when it is free
_MAX_STEPS = 64  # back along the ops that work in one buffer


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


def own_source(value: Value) -> Operand | None:
    """The first operand of its own op that it may lie in."""
    for source in (value.tied_argument or value).sources:
        if source.op is value.op:
            return source
    return None


def source_of(value: Value) -> Operand | None:
    """The operand that its op updates or reshapes to make it. For a loop's result that is the init."""
    if value.tied_argument is not None:
        return own_source(value)
    if value.op and value.op.callee and value.index in value.op.callee.homes:
        return next(source for source in value.sources if source.index >= 0)
    if value.op is None or value.op.control is not Control.PLAIN or len(value.sources) != 1:
        return None
    (source,) = value.sources
    is_same = source.access.link is Link.SAME and source.value.type is value.type
    return source if source.index >= 0 and (source.access.writes or is_same or definer_hints(value).inverse) else None


def way_back(use: Operand) -> Iterator[Operand]:
    """This operand, and those through which its value would get its buffer."""
    source: Operand | None = use
    for _ in range(_MAX_STEPS):
        if source is None:
            return
        yield source
        source = source_of(source.value)


def slice_behind(use: Operand) -> Operand | None:
    """The use of the slice in which this operand's value would be computed."""
    return next((earlier for earlier in way_back(use) if definer_hints(earlier.value).slices), None)


def may_write(use: Operand) -> bool:
    """Until the engine has decided, a call may write any of its operands."""
    return use.access.writes or use.op.control is Control.CALL or use.op.model.stays_on_tensors


def is_sink(use: Operand) -> bool:
    """Is the value copied into a place that the op names?"""
    return any(other.access.copies == use.index for other in use.op.operands[:2])


def reads_of(value: Value) -> list[Operand]:
    """The last uses that need its contents, through views too."""
    uses = list(value.uses[-_MAX_READS:])
    for use in uses:
        if is_view(use) and len(uses) < _MAX_READS * 4:
            uses += use.targets[0].uses[-_MAX_READS:]
    return [use for use in uses if use.needs and not is_view(use)]


def is_homecoming(use: Operand) -> bool:
    """Does it name the home in which a result is left? That keeps nothing in the home alive."""
    return use.access.copies is not None and use.access.pin is Pin.ALWAYS and AT_HOME in use.op.handle.attributes


def home_of(use: Operand) -> Value | None:
    """The home in which the op leaves this value, or the argument of a loop that the value is yielded to."""
    op, holder = use.op, use.op.block.region.op
    if op.control is Control.JUMP and holder is not None and holder.control is Control.LOOP:
        if op.block.region is not holder.regions[-1] or not use.targets:
            return None
        return use.targets[0] if len(holder.regions) == 1 else _forwarded(use.targets[0])
    return op.operands[-1].value if use is op.operands[0] and is_homecoming(op.operands[-1]) else None


def _forwarded(argument: Value) -> Value | None:
    """The argument of a while loop's body that its condition passes this one to."""
    passes = [use for use in argument.uses if use.op.control is Control.JUMP and use.op.block is argument.block]
    return passes[0].targets[0] if len(passes) == 1 else None


class Carried(NamedTuple):
    """How a loop comes by one of its results."""

    init: Operand
    argument: Value  # of the body
    yielded: Operand


def carried_by(result: Value) -> Carried | None:
    """A while loop's condition must pass the tensor on as it got it."""
    loop = result.op
    if loop is None or loop.control is not Control.LOOP or loop.model.stays_on_tensors or not result.sources:
        return None
    first = result.tied_argument or result.sources[0].value
    if first.op is not None or first.block.region is not loop.regions[0] or len(first.sources) != 2:
        return None
    argument = result.tied_argument or _forwarded(first)
    init, yielded = sorted(first.sources, key=lambda source: source.op.time)
    return None if argument is None else Carried(init, argument, yielded)


def is_assembly(op: Op) -> bool:
    """Is it a concat or a pad?"""
    hints = hints_of(op.name)
    return bool(hints.concatenates or hints.pads)


def padding_of(op: Op) -> Padding | None:
    pads = hints_of(op.name).pads
    return pads(op.handle) if pads else None


def is_inserts(op: Op) -> bool:
    """Can this concat or pad be written as inserts? The window of an empty piece, or of a crop, would be invalid."""
    if not is_assembly(op):
        return False
    pieces, (result,) = [operand.value for operand in op.operands], op.results
    if any(value.type.encoding is not None or not value.size for value in (result, *pieces)):
        return False
    if hints_of(op.name).concatenates:
        axis = concat_axis(op)
        offset = sum(piece.type.dims[axis] or 0 for piece in pieces[:-1])
        return _is_inside(offset, result.type.dims[axis])
    if (padding := padding_of(op)) is None:
        return False
    low, high = ([n if isinstance(n, int) else constant_of(n) or 0 for n in side] for side in padding[:2])
    return min([*low, *high], default=0) >= 0 and all(map(_is_inside, low, result.type.dims))


def _is_inside(offset: int, extent: int | None) -> bool:
    return extent is None or offset < extent
