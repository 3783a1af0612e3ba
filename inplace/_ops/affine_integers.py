"""The integers that affine maps and the affine ops on indices compute."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from inplace._analysis.model.index import Index, Operator
from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.types import DYNAMIC
from inplace._ops.models import integers
from inplace._passes.read.reader import Reader
from inplace._registry import ReadInteger

OPERATORS: dict[str, Operator] = {
    "AffineAddExpr": "add",
    "AffineMulExpr": "mul",
    "AffineModExpr": "mod",
    "AffineFloorDivExpr": "floordiv",
    "AffineCeilDivExpr": "ceildiv",
}


_Expression: TypeAlias = "int | tuple[int] | tuple[Operator, _Expression, _Expression]"  # (k,) is the input k


def _expressions(affine_map: ir.AffineMap) -> list[_Expression]:
    dims: int = affine_map.n_dims

    def parsed(expr: ir.AffineExpr) -> _Expression:
        kind = type(expr).__name__
        if kind in OPERATORS:
            return OPERATORS[kind], parsed(expr.lhs), parsed(expr.rhs)
        return int(expr.value) if kind == "AffineConstantExpr" else (expr.position + dims * (kind != "AffineDimExpr"),)

    return list(map(parsed, affine_map.results))


def map_results(reader: Reader, affine_map: ir.AffineMap, inputs: Sequence[Index]) -> list[Index]:
    def evaluate(expr: _Expression) -> Index:
        if isinstance(expr, int):
            return expr
        if len(expr) == 1:
            return inputs[expr[0]]
        return reader.indices.apply(expr[0], evaluate(expr[1]), evaluate(expr[2]))

    return list(map(evaluate, reader.memo(_expressions, affine_map)))


@integers("affine.apply", "affine.min", "affine.max")
def _apply(reader: Reader, op: ir.Operation, result: ir.Value, read: ReadInteger) -> Index:
    first, *others = map_results(reader, op.attributes["map"].value, list(map(read, operands_of(op))))
    for other in others:
        first = reader.indices.apply("mins" if op.name == "affine.min" else "maxs", first, other)
    return first


@integers("affine.delinearize_index")
def _delinearize(reader: Reader, op: ir.Operation, result: ir.Value, read: ReadInteger) -> Index:
    """The outermost size may be left out, and does not bound its result."""
    (whole, *dynamic), apply = operands_of(op), reader.indices.apply
    basis = _basis(op, dynamic, read)
    inner = len(op.results) - 1 - result.result_number
    index = read(whole)
    for size in basis[len(basis) - inner :]:
        index = apply("floordiv", index, size)
    return apply("mod", index, basis[-1 - inner]) if result.result_number else index


@integers("affine.linearize_index")
def _linearize(reader: Reader, op: ir.Operation, result: ir.Value, read: ReadInteger) -> Index:
    count, operands, apply = op.attributes["operandSegmentSizes"][0], operands_of(op), reader.indices.apply
    total, *others = map(read, operands[:count])
    basis = _basis(op, operands[count:], read)
    for index, size in zip(others, basis[len(basis) - len(others) :], strict=True):
        total = apply("add", apply("mul", total, size), index)
    return total


def _basis(op: ir.Operation, dynamic: list[ir.Value], read: ReadInteger) -> list[Index]:
    remaining = iter(dynamic)
    return [read(next(remaining)) if size == DYNAMIC else size for size in op.attributes["static_basis"]]
