"""Integer values of the IR as the engine's linear forms. Read on demand, since few of them matter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from iree.compiler import ir

from analysis.index import Index, Operator, Symbol, add, multiply, scale, variable

if TYPE_CHECKING:
    from inplace._read.reader import Reader

_MAX_DEPTH = 40  # of an expression; what lies deeper is an unknown
_MAX_TERMS = 8
_OPERATORS: dict[str, Operator] = {
    "addi": "add", "add": "add", "subi": "sub", "sub": "sub", "muli": "mul", "mul": "mul",
    "divsi": "divs", "divs": "divs", "divui": "divu", "divu": "divu", "remsi": "rems", "rems": "rems",
    "remui": "remu", "remu": "remu", "floordivsi": "floordiv", "floordivs": "floordiv",
    "ceildivsi": "ceildiv", "ceildivs": "ceildiv", "ceildivui": "ceildivu", "ceildivu": "ceildivu",
    "minsi": "mins", "mins": "mins", "maxsi": "maxs", "maxs": "maxs", "minui": "minu", "minu": "minu",
    "maxui": "maxu", "maxu": "maxu", "andi": "and", "and": "and", "ori": "or", "or": "or", "xori": "xor",
    "xor": "xor", "shli": "shl", "shl": "shl", "shrsi": "shrs", "shrs": "shrs", "shrui": "shru", "shru": "shru",
    "select": "select", "index_cast": "resize", "casts": "resize", "extsi": "resize", "trunci": "resize",
    "index_castui": "zext", "castu": "zext", "extui": "zext",
}  # fmt: skip
_PREDICATES: Sequence[Operator] = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_AFFINE: dict[type, Operator] = {
    ir.AffineAddExpr: "add",
    ir.AffineMulExpr: "mul",
    ir.AffineModExpr: "mod",
    ir.AffineFloorDivExpr: "floordiv",
    ir.AffineCeilDivExpr: "ceildiv",
}


class Indices:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.definers: dict[ir.Value, ir.Operation] = {}  # spares `owner`, which imports a dialect's classes
        self._known: dict[ir.Value, Index] = {}
        self._applied: dict[tuple[object, ...], Index] = {}
        self._depths: dict[Symbol, int] = {}

    def read(self, value: ir.Value, depth: int = 0) -> Index:
        index = self._known.get(value)
        if index is None:
            definer = None if isinstance(value, ir.BlockArgument) else self.definers.get(value) or value.owner.operation
            if definer is not None and depth < _MAX_DEPTH:
                index = self._evaluate(definer, value, lambda operand: self.read(operand, depth + 1))
            if index is None or self._depth(index) > _MAX_DEPTH:
                block = self._reader.blocks.get(value.owner if definer is None else definer.block)
                index = variable(Symbol(block, width=_width(value), handle=value))
            self._known[value] = index
        return index

    def apply(self, operator: Operator, *arguments: Index, width: int = 64, argument_width: int = 64) -> Index:
        """Equal expressions give equal results."""
        linear = _linear(operator, arguments) if width == argument_width == 64 else None
        if linear is not None and (isinstance(linear, int) or len(linear.terms) <= _MAX_TERMS):
            return linear
        key = (operator, arguments, width, argument_width)
        if key not in self._applied:
            symbol = Symbol(None, operator, arguments, width, argument_width)
            self._depths[symbol] = 1 + max(map(self._depth, arguments))
            self._applied[key] = variable(symbol)
        return self._applied[key]

    def _depth(self, index: Index) -> int:
        return 0 if isinstance(index, int) else max(self._depths.get(symbol, 0) for symbol, _ in index.terms)

    def _evaluate(self, op: ir.Operation, result: ir.Value, read: Callable[[ir.Value], Index]) -> Index | None:
        dialect, _, name = op.name.partition(".")
        if dialect in ("arith", "index"):
            if name == "constant":
                return _constant(op.attributes["value"], _width(result))
            operator = _PREDICATES[op.attributes["predicate"].value] if name == "cmpi" else _OPERATORS.get(name)
            if operator is None:
                return None
            width, argument_width = _width(result), _width(op.operands[-1])
            if max(width, argument_width) > 64:
                return None
            return self.apply(operator, *map(read, op.operands), width=width, argument_width=argument_width)
        if dialect == "affine" and name in ("apply", "min", "max"):
            affine_map, inputs = op.attributes["map"].value, list(map(read, op.operands))
            first, *others = (self._affine(expr, inputs, affine_map.n_dims) for expr in affine_map.results)
            for other in others:
                first = self.apply("mins" if name == "min" else "maxs", first, other)
            return first
        if op.name == "tensor.dim":
            source, dim = self._reader.tensor(op.operands[0]), read(op.operands[1])
            if source and source.shape and isinstance(dim, int) and 0 <= dim < len(source.shape):
                return source.shape[dim]
        return None

    def _affine(self, expr: ir.AffineExpr, inputs: list[Index], dims: int) -> Index:
        if isinstance(expr, ir.AffineConstantExpr):
            return int(expr.value)
        if isinstance(expr, ir.AffineDimExpr | ir.AffineSymbolExpr):
            return inputs[int(expr.position) + dims * isinstance(expr, ir.AffineSymbolExpr)]
        left, right = self._affine(expr.lhs, inputs, dims), self._affine(expr.rhs, inputs, dims)
        return self.apply(_AFFINE[type(expr)], left, right)


def _width(value: ir.Value) -> int:
    return int(getattr(value.type, "width", 64))


def _constant(attribute: ir.Attribute, width: int) -> int | None:
    if isinstance(attribute, ir.BoolAttr):
        return -int(attribute.value)
    return int(attribute.value) if isinstance(attribute, ir.IntegerAttr) and width <= 64 else None


def _linear(operator: Operator, arguments: tuple[Index, ...]) -> Index | None:
    a, b = arguments[0], arguments[-1]
    if operator == "add":
        return add(a, b)
    if operator == "sub":
        return add(a, scale(b, -1))
    if operator == "mul":
        return multiply(a, b)
    if operator in ("resize", "zext"):
        return a
    if isinstance(a, int) and isinstance(b, int) and a >= 0 < b:
        if operator in ("divs", "divu", "floordiv"):
            return a // b
        if operator in ("rems", "remu", "mod"):
            return a % b
    return None
