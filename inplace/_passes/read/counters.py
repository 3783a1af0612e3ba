"""Integers that an scf loop carries.

These look at the IR alone, since the end of a loop's body has not been read when its arguments are asked about.
"""

from __future__ import annotations

from inplace._mlir import ir

_MAX_STEPS = 8
_SIGNS = {"arith.addi": 1, "index.add": 1, "arith.subi": -1, "index.sub": -1}
_CONSTANTS = ("arith.constant", "index.constant")


def forwarded(loop: ir.Operation, value: ir.Value) -> ir.Value | None:
    """What the condition of an scf.while gives to `value`, if that is an argument of the second region."""
    if loop.name == "scf.while" and isinstance(value, ir.BlockArgument) and value.owner == loop.regions[1].blocks[0]:
        return _terminator(loop, 0).operands[value.arg_number + 1]
    return None


def counter(loop: ir.Operation, argument: ir.Value) -> tuple[ir.Value, int] | None:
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
            if (value := forwarded(loop, value)) is None:
                return None
            continue
        op = value.owner.operation
        sign = _SIGNS.get(op.name)
        if sign is None or (amount := _literal(op.operands[1])) is None:
            return None
        value, step = op.operands[0], step + sign * amount
    return None


def _terminator(loop: ir.Operation, region: int) -> ir.Operation:
    return ir.InsertionPoint.at_block_terminator(loop.regions[region].blocks[0]).ref_operation


def _literal(value: ir.Value) -> int | None:
    op = None if isinstance(value, ir.BlockArgument) else value.owner.operation
    return int(op.attributes["value"].value) if op is not None and op.name in _CONSTANTS else None
