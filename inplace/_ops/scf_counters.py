"""Integers that an scf loop carries.

These look at the IR alone, since the end of a loop's body has not been read when its arguments are asked about.
"""

from __future__ import annotations

from inplace._analysis.model.index import Index, scale, variable
from inplace._mlir import ir
from inplace._mlir.builder import constant_of
from inplace._mlir.types import width_of
from inplace._mlir.walk import terminator
from inplace._ops.models import integers
from inplace._passes.read.reader import Reader
from inplace._registry import ReadInteger

_MAX_STEPS = 8
_SIGNS = {"arith.addi": 1, "index.add": 1, "arith.subi": -1, "index.sub": -1}


@integers("scf.for", "scf.while")
def _carried(reader: Reader, loop: ir.Operation, argument: ir.Value, read: ReadInteger) -> Index | None:
    """An integer that a loop passes on: unchanged to its second region, or a constant further each trip."""
    if not isinstance(argument, ir.BlockArgument):
        return None
    if (given := _forwarded(loop, argument)) is not None:
        return read(given)
    if width_of(argument) != 64 or (found := _counter(loop, argument)) is None:
        return None
    block, apply = reader.blocks[argument.owner], reader.indices.apply
    assert block is not None
    trip: Index
    if loop.name == "scf.while":
        trip = variable(reader.indices.trips(block).symbol)
    elif width_of(loop.operands[0]) == 64:
        trip = apply("sub", read(block.handle.arguments[0]), read(loop.operands[0]))
        trip = trip if (step := read(loop.operands[2])) == 1 else apply("divu", trip, step)
    else:
        return None
    return apply("add", read(found[0]), scale(trip, found[1]))


def _forwarded(loop: ir.Operation, value: ir.Value) -> ir.Value | None:
    """What the condition of an scf.while gives to `value`, if that is an argument of the second region."""
    if loop.name == "scf.while" and isinstance(value, ir.BlockArgument) and value.owner == loop.regions[1].blocks[0]:
        return _terminator(loop, 0).operands[value.arg_number + 1]
    return None


def _counter(loop: ir.Operation, argument: ir.Value) -> tuple[ir.Value, int] | None:
    """The first value of a loop's argument and what each trip adds to it, if that is a constant."""
    position = argument.arg_number
    if loop.name == "scf.for" and position > 0:
        first, value = loop.operands[position + 2], _terminator(loop, 0).operands[position - 1]
    elif loop.name == "scf.while":
        first, value = loop.operands[position], _terminator(loop, 1).operands[position]
    else:
        return None
    step = 0
    for _ in range(_MAX_STEPS):
        if value == argument:
            return first, step
        if isinstance(value, ir.BlockArgument):
            if (value := _forwarded(loop, value)) is None:
                return None
            continue
        op = value.owner.operation
        sign = _SIGNS.get(op.name)
        if sign is None or (amount := constant_of(op.operands[1])) is None:
            return None
        value, step = op.operands[0], step + sign * amount
    return None


def _terminator(loop: ir.Operation, region: int) -> ir.Operation:
    return terminator(loop.regions[region].blocks[0])
