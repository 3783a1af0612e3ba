"""Unroll an scf.for whose bounds are known."""

from __future__ import annotations

from inplace._mlir import ir
from inplace._mlir.builder import Builder, operands_of
from inplace._mlir.walk import children


def unroll(build: Builder, loop: ir.Operation, lower: int, step: int, factor: int, peeled: int) -> None:
    """The first `peeled` trips go before the loop, where the builder is. `factor` divides the number of the others."""
    model, counter = loop.clone(ip=build.point).operation, loop.regions[0].blocks[0].arguments[0]

    def number(value: int) -> ir.Value:
        return build.constant(ir.IntegerAttr.get(counter.type, value))

    carried = operands_of(loop, 3)
    for trip in range(peeled):
        carried = _one_trip(model, loop, [number(lower + trip * step), *carried])
    bounds = [number(lower + peeled * step), loop.operands[1], number(factor * step)]
    for position, value in enumerate((*bounds, *carried)):
        loop.operands[position] = value
    end = children(loop)[-1]
    for trip in range(1, factor):
        later = build.before(end).value("arith.addi", [counter, number(trip * step)], counter.type)
        for position, value in enumerate(_one_trip(model, end, [later, *operands_of(end)])):
            end.operands[position] = value
    model.erase()


def _one_trip(loop: ir.Operation, successor: ir.Operation, arguments: list[ir.Value]) -> list[ir.Value]:
    """Put a copy of the loop's body before an op. Gives what that yields."""
    copy = loop.clone(ip=ir.InsertionPoint(successor)).operation
    for argument, value in zip(copy.regions[0].blocks[0].arguments, arguments, strict=True):
        argument.replace_all_uses_with(value)
    *body, end = children(copy)
    for op in body:
        op.move_before(successor)
    yielded = operands_of(end)
    copy.erase()
    return yielded
